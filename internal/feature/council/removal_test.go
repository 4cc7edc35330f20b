package council_test

import (
	"os"
	"path/filepath"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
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
