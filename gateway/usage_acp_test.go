package gateway_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestAnAgentsRunningCostIsChargedInDifferencesAcrossARestart(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob")
	r.Order("bob", "watch & say Done.; spent 9 0.05")
	ask(r.Start(), 1, "@Bob obey")
	r.BetweenTurns("bob", "say Later.; spent 9 0.07")
	r.Hear("Bob", r.General, "Later.")
	r.Settle()
	r.Restart()
	r.Order("bob", "say Again.; spent 9 0.10")
	ask(r, 1, "@Bob obey")
	assert.Equal(t, "rows", r.Count("ledger"), 3)
	assert.Equal(t, "differences", r.Count("(SELECT DISTINCT cost FROM ledger WHERE source = 'reported' AND cost IN (50000, 20000, 30000))"), 3)
}

func TestARunawayThatTimesOutIsInTheLedger(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob", "AGENT_TIMEOUT=6s") // A busy machine must have started the process and read its calls by then.
	r.Order("bob", "for n in $(seq 10); do call 89450; done; sleep 600")
	ask(r.Start(), 1, "@Bob obey")
	r.WantNotice("time-out")
	assert.Equal(t, "estimates", r.Count("ledger WHERE estimated AND fresh + cached + output = 895000"), 1)
}

func TestALimitStopsARunawayWithoutTheMeter(t *testing.T) {
	for _, c := range []struct{ key, limit, script, row string }{
		{"AGENT_MAX_TOKENS_PER_DAY", "150k", "call 89450; call 89450", "estimated AND fresh + cached + output = 179000"},
		{"AGENT_MAX_COST_PER_DAY", "0.50", "spent 9 0.3; call 9; spent 9 0.6; call 9", "source = 'reported' AND cost = 600000"},
	} {
		t.Run(c.key, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.AddACP("bob", c.key+"="+c.limit)
			r.Order("bob", c.script+"; sleep 600")
			r.Start().Say("@Bob obey")
			assert.Contains(t, r.Hear("Postern", r.General, "Stopped").Content, c.key)
			r.AwaitEnd("bob")
			r.Settle()
			assert.Equal(t, "rows", r.Count("ledger WHERE "+c.row), 1)
		})
	}
}
