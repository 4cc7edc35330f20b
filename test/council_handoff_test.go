package test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestTheButtonQueuesARunOfTheSynthesisOnce(t *testing.T) {
	c := newChamber(t)
	c.AddBuilder()
	c.Set("council", "DISCORD_ALLOWED_USERS=*")
	c.Set("spare", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=../builder/run.sh", "PIPELINE_REPOS=Acme/Shop", "PIPELINE_POLL=off")
	result := c.Conclude("Should the shop cache?")
	assert.Equal(t, "offers", harness.OfferedRepos(result), "acme/shop")
	assert.Contains(t, c.Press(c.Guest, result, "Plan and build in acme/shop"), "Builder does not take this")
	c.WantBuilt("")

	c.Stop()
	c.Start()
	assert.Contains(t, c.Press(c.You, result, "Plan and build in acme/shop"), "Handed to the pipeline")
	id := strings.TrimPrefix(c.Git(c.Remote, "log", "-1", "--format=%(trailers)", c.Hub.Only(t).Head), "Deliberation: ")
	assert.Contains(t, c.Postern("deliberate", "--build", id, "--repo", "acme/api"), "handed off already")
	c.WantBuilt("acme/shop: The synthesis.")
	assert.Equal(t, "threads", len(c.Discord.Threads(c.General)), 2)
}

func TestWhenACouncilHandsOff(t *testing.T) {
	for name, want := range map[string]struct{ council, builder, question, text, offers, built string }{
		"auto":            {council: "COUNCIL_HANDOFF=auto", question: "Cache acme/api?", text: "Handed to the pipeline", built: "acme/api: The synthesis."},
		"several matches": {council: "COUNCIL_HANDOFF=auto", question: "Cache the API?", text: "Which repository", offers: "acme/api octo/api"},
		"no match":        {council: "COUNCIL_HANDOFF=auto", question: "Cache?", text: "Which repository", offers: "acme/shop acme/api octo/api"},
		"a deaf pipeline": {council: "COUNCIL_HANDOFF=auto", builder: "DISCORD_ALLOW_BOTS=none", question: "Cache the shop?", text: "DISCORD_ALLOW_BOTS", offers: "acme/shop"},
		"unreviewed":      {council: "COUNCIL_HANDOFF=auto\nCOUNCIL_CRITICS=nobody", question: "Cache the shop?", text: "It is not handed off."},
		"off":             {council: "COUNCIL_HANDOFF=off", question: "Cache the shop?"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChamber(t)
			c.AddBuilder(want.builder)
			c.Set("council", want.council)
			result := c.Conclude(want.question)
			assert.Contains(t, result.Content, want.text)
			assert.Equal(t, "offers", harness.OfferedRepos(result), want.offers)
			c.WantBuilt(want.built)
			assert.Equal(t, "chains", c.Count("(SELECT DISTINCT chain FROM turns)"), 1)
			assert.Equal(t, "the council's messages in #general", len(c.By("Council", c.General)), 1)
		})
	}
}

func TestTheCommandHandsOffWithoutAGateway(t *testing.T) {
	c := newChamber(t)
	c.AddBuilder()
	asked := c.begin("Cache the shop?").wantExit(t, 0)
	assert.Contains(t, asked.stderr.String(), "postern deliberate --build "+asked.id()+" --repo acme/shop")
	assert.Contains(t, c.begin("", "--build", asked.id(), "--repo", "acme/other").wantExit(t, 1).stderr.String(), "PIPELINE_REPOS")

	c.Set("council", "COUNCIL_HANDOFF=auto")
	assert.Contains(t, c.begin("Cache acme/api?").wantExit(t, 0).stderr.String(), "the run starts when it does")
	c.Start()
	c.WantBuilt("acme/api: The synthesis.")
}
