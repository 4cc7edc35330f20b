package council_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestDeletingTheQuestionStopsTheDeliberation(t *testing.T) {
	c := newCouncilRig(t)
	hang, began := harness.Hang()
	c.Agents.Answer("stella", hang)
	question := c.Start().Say("@Council deliberate Cache acme/api?")
	analyst := harness.Await(t, "the analyst", began)
	c.Discord.Delete(question.ID)
	harness.Await(t, "the end of the analyst's call", analyst.Context.Done())
	c.Hear("Postern", c.Thread(), "deleted")
	c.Hear("Postern", c.Thread(), "--retry")
	c.WantWoken("stella")
	assert.Equal(t, "branches", c.Branches(), "")
}

func TestRemovingAMemberEndsItsCallAndTheRestGoOn(t *testing.T) {
	c := newCouncilRig(t)
	hang, began := harness.Hang()
	c.Agents.Answer("kimmy", hang)
	c.Start().Say("@Council deliberate Cache acme/api?")
	critic := harness.Await(t, "the critic", began)
	assert.NoError(t, os.RemoveAll(filepath.Join(c.Home, "profiles", "kimmy")))
	harness.Await(t, "the end of the critic's call", critic.Context.Done())
	result := c.Hear("Council", c.Thread(), "1 of 2 critics").Content
	assert.Contains(t, result, "Kimmy", "its profile has been removed")
}

func TestAHaltedDeliberationGoesOnAtItsButton(t *testing.T) {
	c := newCouncilRig(t)
	hang, began := harness.Hang()
	c.Agents.Answer("kimmy", hang)
	c.Start().Say("@Council deliberate Cache acme/api?")
	notices := func(channel, text string) []sandbox.Message {
		return slices.DeleteFunc(c.By("Postern", channel), func(m sandbox.Message) bool { return !strings.Contains(m.Content, text) })
	}
	stopped := func() []sandbox.Message { return notices(c.Thread(), "is stopped") }
	for halts := 1; halts <= 2; halts++ {
		harness.Await(t, "the critic", began)
		assert.Contains(t, c.Slash(c.You, "status", nil), "**Kimmy**: up; 1 running")
		c.Say("HALT")
		c.Say("RESUME")
		c.Until("the notices", func() bool { return len(stopped()) == halts && len(notices(c.General, "Resumed")) == halts })
		if halts == 2 {
			c.Agents.Answer("kimmy", func(harness.Turn) string { return "A critique." })
		}
		answer, err := c.Discord.Press(t.Context(), c.You, stopped()[halts-1].ID, "Go on")
		assert.NoError(t, err)
		assert.Contains(t, answer.Content, "is stopped") // The notice, updated, and no refusal.
	}
	assert.Contains(t, c.Hear("Council", c.Thread(), "of 2 critics").Content, "2 of 2")
	assert.Equal(t, "the analyst's calls", len(c.Agents.Turns("stella")), 1)
}
