package ledger

import (
	"testing"

	"postern/internal/cost"
	"postern/internal/harness/assert"
)

func TestAnEstimateThatIsWithdrawnLeavesNoRow(t *testing.T) {
	b := openBooks(t, "AGENT_PRICE=input=1, output=1", "AGENT_MAX_COST_PER_DAY=1")
	wantNothing := func(when string) {
		t.Helper()
		total, err := b.Total(t.Context(), bob.Chain, "")
		assert.NoError(t, err)
		assert.Equal(t, "the total "+when, total, cost.Total{})
		assert.NoError(t, b.Exhausted("bob"))
	}
	c := b.charge(cost.Usage{Input: 2_000_000, Estimated: true})
	c.Final = false
	b.Record(t.Context(), c)
	assert.Equal(t, "the estimate reaches the limit", b.Exhausted("bob") != nil, true)

	c.Final, c.Withdrawn = true, true
	b.Note(c)
	wantNothing("at once")
	b.Record(t.Context(), c)
	wantNothing("once stored")
	b.restart()
	wantNothing("after a restart")
}
