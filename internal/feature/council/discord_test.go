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

// A councilRig is a rig with a council.
type councilRig struct {
	*harness.Rig
	*harness.Council
}

func newCouncilRig(t *testing.T) *councilRig {
	t.Helper()
	r := harness.NewParallel(t)
	return &councilRig{r, r.AddCouncil()}
}

func TestAConfinedMemberReadsACheckoutThatItWouldNotOtherwiseSee(t *testing.T) {
	harness.NeedConfinement(t)
	c := newCouncilRig(t)                                                                                  // Its checkout is in the temporary directory.
	c.Script("stella", `cat "$(sed -n 's/.* git checkout at \(.*\)\.$/\1/p')/README.md" || echo Nothing.`) // Its health check names no checkout.
	c.Set("stella", "AGENT_CONFINE=on")
	c.Start().Say("@Council deliberate: Should we cache orders?")
	c.Hear("Stella", c.Thread(), "The shop.")
}

func TestACouncilDeliberatesInAThread(t *testing.T) {
	c := newCouncilRig(t)
	// Neither critic answers before the other has been asked.
	asked := map[string]chan struct{}{"bob": make(chan struct{}), "kimmy": make(chan struct{})}
	for critic, other := range map[string]string{"bob": "kimmy", "kimmy": "bob"} {
		c.Agents.Answer(critic, func(turn harness.Turn) string {
			close(asked[critic])
			select {
			case <-asked[other]:
			case <-turn.Context.Done():
			}
			return critic + " objects. @Stella?"
		})
	}
	c.Start().Say(sandbox.RoleMention(c.role("Council"))+" deliberate: Should we cache orders?", sandbox.WithFile("brief.md", []byte("\xff\xfeS\x00l\x00o\x00w\x00")))
	thread := c.Thread()
	result := c.Hear("Council", thread, "Reviewed: 2 of 2 critics answered.")
	c.Settle()

	assert.Equal(t, "turns", len(c.Agents.Turns("")), 4)
	for author, text := range map[string]string{"Stella": "The case.", "Bob": "bob objects.", "Kimmy": "kimmy objects.", "Sage": "The synthesis."} {
		c.Hear(author, thread, text)
	}
	assert.Contains(t, c.Agents.Turns("stella")[0].Prompt, "Should we cache orders?", "Slow", c.Checkout)
	assert.Contains(t, c.Agents.Turns("bob")[0].Prompt, "The case.")
	assert.NotContains(t, c.Agents.Turns("bob")[0].Prompt, "kimmy objects")
	assert.Contains(t, c.Agents.Turns("sage")[0].Prompt, "The case.", "bob objects.", "kimmy objects.")

	pull := c.Hub.Only(t)
	assert.Equal(t, "branches", c.Branches(), "should-we-cache-orders")
	assert.Equal(t, "pull request", pull, harness.PullRequest{
		Repo: "acme/shop", Title: "Deliberation: Should we cache orders?", Body: pull.Body, Head: pull.Head, Base: "trunk", Draft: true,
	})
	assert.Contains(t, c.Transcript(pull), "> Slow", "## Round 2: Kimmy (critic)\n\n> kimmy objects.", "> The synthesis.")
	assert.Contains(t, result.Content, c.Hub.URL+"/pull/1")
	assert.Equal(t, "attached", strings.TrimSpace(string(result.Files[0].Data)), c.Transcript(pull))
	assert.Equal(t, "pinged", slices.Contains(result.Pings.Users, c.You.ID), true)
}

func (c *councilRig) role(name string) string {
	c.Wait("the role", func() bool { return c.Discord.Role(name) != "" })
	return c.Discord.Role(name)
}

func TestThreeCriticsFailEachWithItsOwnCause(t *testing.T) {
	c := newCouncilRig(t)
	question, causes := c.BreakCritics()
	proceed := make(chan struct{})
	c.Agents.Answer("stella", func(turn harness.Turn) string {
		select {
		case <-proceed:
		case <-turn.Context.Done():
		}
		return "The case."
	})
	c.Start().Say("@Council deliberate", sandbox.WithFile("message.txt", []byte(question)))
	thread := c.Thread()
	// The health check has told of two before the analyst answers.
	assert.Contains(t, c.Hear("Council", thread, "Kimmy (critic) did not answer").Content, causes[1])
	assert.Contains(t, c.Hear("Council", thread, "Dora (critic) did not answer").Content, causes[2])
	close(proceed)
	assert.Contains(t, c.Hear("Council", thread, "Bob (critic) did not answer").Content, causes[0])

	result := c.Hear("Council", thread, "Unreviewed: 0 of 3 critics answered, and the quorum is 1.")
	assert.Equal(t, "buttons", len(result.Buttons), 0)
	pull := c.Hub.Only(t)
	for _, text := range []string{c.Agents.Turns("sage")[0].Prompt, c.Transcript(pull), pull.Body} {
		assert.Contains(t, text, causes...)
	}
	assert.Contains(t, c.Transcript(pull), "**Unreviewed")
	assert.Equal(t, "branches", c.Branches(), "shard")
}

func TestSmallTalkStartsNoDeliberation(t *testing.T) {
	c := newCouncilRig(t)
	c.Set("council", "DISCORD_FREE_RESPONSE_CHANNELS=general")
	c.Start().Say("deliberate over lunch, anyone?")
	c.WantLines(c.General, "you: deliberate over lunch, anyone?")
	c.Say("@Council thanks, that was deliberate")
	c.Hear("Council", c.General, "Nothing was started.")
	c.Say("@Council deliberate on this", sandbox.WithFile("plan.pdf", []byte("%PDF\x00\xff")))
	c.Hear("Postern", c.General, "plan.pdf: it is not UTF-8 text")
	c.WantWoken()
	assert.Equal(t, "threads", len(c.Discord.Threads(c.General)), 0)
}

func TestTheSlashCommandAsksOnlyMembersThatAllowTheUser(t *testing.T) {
	c := newCouncilRig(t)
	c.Set("", "DISCORD_ALLOWED_USERS=*")
	c.Set("bob", "DISCORD_ALLOWED_USERS=")
	c.Script("bob", "echo yes >asked; echo OK")
	c.Start()
	c.Wait("the command", func() bool { return slices.Contains(c.Discord.Commands(c.Discord.Guild()), "deliberate") })
	if _, err := c.Discord.Command(t.Context(), c.Guest, c.General, "deliberate", sandbox.Args{"question": "Shard?"}); err != nil {
		t.Fatal(err)
	}
	assert.Contains(t, c.Hear("Council", c.Thread(), "Reviewed: 1 of 2").Content, "Bob does not allow guest")
	assert.Contains(t, c.Transcript(c.Hub.Only(t)), "Asked by guest")
	assert.Equal(t, "Bob's turns", c.Read("profiles/bob/asked"), "")
}

func TestTheSynthesisReturnsToTheAgentThatAsked(t *testing.T) {
	c := newCouncilRig(t)
	c.Add("dora")
	c.Agents.Answer("dora", harness.Say("I will ask. @Council deliberate whether to shard", "The council has decided."))
	c.Start().Say("@Dora should we shard?")
	c.Hear("Dora", c.General, "The council has decided.")
	assert.Contains(t, c.Agents.Turns("dora")[1].New, "Reviewed: 2 of 2", "The synthesis.")
	assert.Equal(t, "chains", c.Count("(SELECT DISTINCT chain FROM turns)"), 1)
}

func TestACouncilsResultIsGatheredWithAnAgentsAnswer(t *testing.T) {
	c := newCouncilRig(t)
	c.Add("dora", "AGENT_TOOLS=delegate")
	c.Add("emil")
	c.Agents.Answer("emil", harness.Say("120 tables"))
	c.Agents.Answer("dora", func(turn harness.Turn) string {
		if turn.Number > 0 {
			return "Both are in."
		}
		turn.CallTool("delegate", `{"tasks": [{"agent": "Council", "task": "deliberate whether to shard"}, {"agent": "Emil", "task": "count"}]}`)
		return "NO_REPLY"
	})
	c.Start().Say("@Dora should we shard?")
	c.Hear("Dora", c.General, "Both are in.")
	c.Settle()
	turns := c.Agents.Turns("dora")
	assert.Equal(t, "Dora's turns", len(turns), 2)
	assert.Contains(t, turns[1].New, "The synthesis.", "120 tables")
}

func TestAFailedPushKeepsTheTranscriptAndCanBeRetried(t *testing.T) {
	c := newCouncilRig(t)
	hook := c.Put(filepath.Join(c.Remote, "hooks", "pre-receive"), "#!/bin/sh\necho closed for the day >&2\nexit 1\n")
	c.Start().Say("@Council deliberate Shard?")
	thread := c.Thread()
	result := c.Hear("Council", thread, "stored and attached, but not published")
	assert.Contains(t, string(result.Files[0].Data), "The synthesis.")
	failure := c.Hear("Council", thread, "closed for the day")

	c.Stop()
	if err := os.Remove(hook); err != nil {
		t.Fatal(err)
	}
	c.Start()
	c.Press(c.You, failure, "Retry")
	c.Hear("Council", thread, c.Hub.URL+"/pull/1")
	assert.Equal(t, "branches", c.Branches(), "shard")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 4)
}

func TestWhenACouncilHandsOff(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct{ council, builder, question, text, offers, built string }{
		"auto":            {council: "COUNCIL_HANDOFF=auto", question: "Cache acme/api?", text: "Handed to the pipeline", built: "acme/api: The synthesis."},
		"several matches": {council: "COUNCIL_HANDOFF=auto", question: "Cache the API?", text: "Which repository", offers: "acme/api octo/api"},
		"no match":        {council: "COUNCIL_HANDOFF=auto", question: "Cache?", text: "Which repository", offers: "acme/shop acme/api octo/api"},
		"a deaf pipeline": {council: "COUNCIL_HANDOFF=auto", builder: "DISCORD_ALLOW_BOTS=none", question: "Cache the shop?", text: "DISCORD_ALLOW_BOTS", offers: "acme/shop"},
		"unreviewed":      {council: "COUNCIL_HANDOFF=auto\nCOUNCIL_CRITICS=nobody", question: "Cache the shop?", text: "It is not handed off."},
		"off":             {council: "COUNCIL_HANDOFF=off", question: "Cache the shop?"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCouncilRig(t)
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

func TestAPassingFailureDoesNotCostADeliberationItsThread(t *testing.T) {
	for name, fault := range map[string]sandbox.Fault{
		"an error":      {Answer: sandbox.Status(500)},
		"a lost answer": {Apply: true, Answer: sandbox.HangUp()},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCouncilRig(t)
			fault.Path, fault.Times = "/channels/*/messages/*/threads", 1
			c.Discord.Inject(fault)
			c.Start().Say("@Council deliberate Shard?")
			c.Settle()
			assert.Equal(t, "the council's posts outside the thread", len(c.By("Council", c.General)), 1)
			c.Hear("Council", c.Thread(), "2 of 2 critics answered")
		})
	}
}
