package jobs_test

import (
	"net/http"
	"testing"

	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestAJobAtALimitFailsWithTheFiguresAndContinueRenewsTheLimit(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", harness.DollarPrice, "AGENT_MAX_COST_PER_DAY=1")
	r.Agents.Answer("stella", harness.Using(1000, harness.Say("One.", "Two.")))
	r.WriteJob("schedule: manual", "deliver: discord:general")
	runJob(t, r.Start(), succeeds)
	assert.Contains(t, runJob(t, r, fails), "Stella has used $1.00 today", "AGENT_MAX_COST_PER_DAY")
	assert.Contains(t, r.Press(r.You, r.Hear("Postern", r.General, "Held"), "Continue"), "The limit has room again")
	runJob(t, r, succeeds)
	assert.Equal(t, "rows", r.Count("ledger WHERE kind = 'job' AND cost = 1000000"), 2)
}

func TestAMeteredProfilesScriptCallsItsModelThroughTheMeter(t *testing.T) {
	r := harness.NewParallel(t)
	r.Script("stella", "echo unused")
	r.Meter("stella")
	writeScriptOnlyJob(r, "discord:general", harness.ShowGrant+"\nuntil test -e go; do sleep 0.05; done; echo news")
	r.Start()
	harness.Call(r, jobs.Start, harness.JobName)
	assert.Equal(t, "a call", r.CallModel(), http.StatusOK)
	r.Write("profiles/stella/go", "")
	r.Hear("Stella", r.General, "news")
	r.Until("the row", func() bool { return r.Count("ledger WHERE kind = 'job' AND cost = 1000000") == 1 })
}
