package test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestTheButtonQueuesARunOfTheSynthesisOnce(t *testing.T) {
	c := newCouncilRig(t)
	c.AddBuilder()
	c.Set("council", "DISCORD_ALLOWED_USERS=*")
	c.Set("spare", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=../builder/run.sh", "PIPELINE_REPOS=Acme/Shop", "PIPELINE_POLL=off")
	result := c.Conclude("Should the shop cache?")
	assert.Equal(t, "offers", harness.OfferedRepos(result), "acme/shop")
	assert.Contains(t, c.Press(c.Guest, result, "Plan and build in acme/shop"), "Builder does not take this")
	c.WantBuilt("")

	c.Stop()
	c.Start()
	assert.Equal(t, "the private answer", c.Press(c.You, result, "Plan and build in acme/shop"), "Done.")
	c.Hear("Postern", result.ChannelID, "Handed to the pipeline")
	id := strings.TrimPrefix(c.Git(c.Remote, "log", "-1", "--format=%(trailers)", c.Hub.Only(t).Head), "Deliberation: ")
	assert.Contains(t, c.Postern("deliberate", "--build", id, "--repo", "acme/api"), "handed off already")
	c.WantBuilt("acme/shop: The synthesis.")
	assert.Equal(t, "threads", len(c.Discord.Threads(c.General)), 2)
}

func TestTheCommandHandsOffWithoutAGateway(t *testing.T) {
	c := newCouncilRig(t)
	c.AddBuilder()
	asked := c.begin("Cache the shop?").wantExit(t, 0)
	assert.Contains(t, asked.stderr.String(), "postern deliberate --build "+asked.id()+" --repo acme/shop")
	assert.Contains(t, c.begin("", "--build", asked.id(), "--repo", "acme/other").wantExit(t, 1).stderr.String(), "PIPELINE_REPOS")

	c.Set("council", "COUNCIL_HANDOFF=auto")
	assert.Contains(t, c.begin("Cache acme/api?").wantExit(t, 0).stderr.String(), "the run starts when it does")
	c.Start()
	c.WantBuilt("acme/api: The synthesis.")
}
