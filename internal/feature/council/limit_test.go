package council_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// newPaidRig returns a council in which each answer costs a dollar.
func newPaidRig(t *testing.T) *councilRig {
	c := newCouncilRig(t)
	c.Set("", harness.DollarPrice)
	for _, member := range []string{"stella", "bob", "kimmy", "sage"} {
		c.Agents.Answer(member, harness.Using(1000, func(harness.Turn) string { return member + " has spoken." }))
	}
	return c
}

func TestADeliberationThatMeetsALimitGoesOnAfterContinue(t *testing.T) {
	for name, s := range map[string]struct{ profile, setting string }{
		"everyone's":        {"", "POSTERN_MAX_COST_PER_DAY=3"},
		"the chain's":       {"", "LOOP_MAX_COST=3"},
		"a member's, chain": {"sage", "LOOP_MAX_COST=3"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newPaidRig(t)
			c.Set(s.profile, s.setting)
			c.Start().Say("@Council deliberate: Should we cache orders?")
			thread := c.Thread()
			held := c.Hear("Postern", thread, "Held")
			assert.Contains(t, held.Content, "limit is $3.00")

			c.Restart()
			assert.Contains(t, c.Press(c.You, held, "Continue"), "Continuing")
			c.Hear("Sage", thread, "sage has spoken.")
			c.Hear("Council", thread, "Reviewed: 2 of 2 critics answered.")
			assert.Equal(t, "answers paid for", len(c.Agents.Turns("")), 4)
			assert.Equal(t, "the analyst's posts", len(c.By("Stella", thread)), 1)
		})
	}
}

func TestADeliberationDoesWithoutACriticThatIsAtItsOwnLimit(t *testing.T) {
	c := newPaidRig(t)
	c.Set("bob", "AGENT_MAX_COST_PER_DAY=1")
	c.Start().Say("@Bob work")
	c.Settle()
	c.Say("@Council deliberate: Should we cache orders?")
	assert.Contains(t, c.Hear("Council", c.Thread(), "Reviewed: 1 of 2 critics answered.").Content, "Bob has used $1.00")
}
