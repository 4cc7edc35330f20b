package gateway_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestSilencePostsNothingAndWakesNobody(t *testing.T) {
	r := withoutReports(t).Start()
	tokens := []string{"NO_REPLY", "[SILENT]", "*(silent)*", "."}
	r.Agents.Answer("stella", func(harness.Turn) string { return "@Bob anything to add?" })
	r.Agents.Answer("bob", harness.Say(tokens...))
	for range tokens {
		r.Say("@Stella ask around")
		r.Settle()
	}
	r.WantWoken(slices.Repeat([]string{"stella", "bob"}, len(tokens))...)
	assert.Equal(t, "posts", len(r.By("Bob", r.General))+len(r.By("Postern", r.General)), 0)
}

func TestAFailedTurnIsOneNoticeWithItsCause(t *testing.T) {
	t.Parallel()
	hang, _ := harness.Hang()
	for name, c := range map[string]struct {
		agent      harness.Agent
		env, cause string
	}{
		"an empty reply": {harness.Say(""), "", "returned nothing"},
		"a server error": {func(t harness.Turn) string {
			http.Error(t.Response, `{"error": {"message": "out of memory, ask @Kimmy"}}`, http.StatusInternalServerError)
			return harness.Handled
		}, "", "out of memory"},
		"no server":       {nil, "AGENT_URL=http://127.0.0.1:1/v1", "refused"},
		"a time-out":      {hang, "AGENT_TIMEOUT=1s", "time-out after 1s"},
		"too much output": {harness.Say(strings.Repeat("x", 1<<20+1)), "", "1 MiB"},
		"a command":       {nil, "AGENT_ADAPTER=exec\nAGENT_COMMAND=sh -c 'echo not logged in >&2; exit 3'", "not logged in"},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("bob", c.env)
			r.Start()
			r.Agents.Answer("stella", harness.Say("@Bob take over"))
			r.Agents.Answer("bob", c.agent)
			r.Say("@Stella go")
			r.WantNotice("Bob", c.cause)
			r.Settle()
			assert.Equal(t, "turns of the others", len(r.Agents.Turns("stella"))+len(r.Agents.Turns("kimmy")), 2)
			assert.Contains(t, r.Agents.Turns("stella")[1].New, "Bob could not answer", c.cause)
			assert.Equal(t, "failures", r.Metric(`postern_turns_total{outcome="failed",profile="bob"}`), 1)
		})
	}
}

func TestAnAgentPingsPeopleButNoRoleAndNotEveryone(t *testing.T) {
	r := harness.NewParallel(t)
	role := sandbox.RoleMention(r.Discord.AddRole(r.Discord.Guild(), "staff"))
	r.Start()
	r.Agents.Answer("bob", harness.Say("@everyone @here "+role+" and "+r.You.Mention()))
	r.Say("@Bob shout")
	r.Settle()
	pings := r.Hear("Bob", r.General, "@everyone").Pings
	if pings.Everyone || len(pings.Roles) > 0 || !slices.Equal(pings.Users, []string{r.You.ID}) {
		t.Errorf("pings: %+v, want only the person", pings)
	}
}

func TestALongCodeBlockKeepsItsFences(t *testing.T) {
	r := harness.NewParallel(t).Start()
	const line = "fmt.Println(\"a line of code\")\n"
	r.Agents.Answer("bob", harness.Say("```go\n"+strings.Repeat(line, 200)+"```"))
	r.Say("@Bob write it")
	r.Settle()
	lines := 0
	for _, part := range r.By("Bob", r.General) {
		if text := part.Content; len(text) > 2000 || !strings.HasPrefix(text, "```go\n") || !strings.HasSuffix(text, "\n```") {
			t.Errorf("a part is not a whole block:\n%s", text)
		}
		lines += strings.Count(part.Content, line)
	}
	assert.Equal(t, "lines", lines, 200)
}

func TestAVeryLongReplyBecomesAFile(t *testing.T) {
	r := harness.NewParallel(t).Start()
	long := "The findings. " + strings.Repeat("More of them. ", 3000) + "The end."
	r.Agents.Answer("bob", harness.Say(long))
	r.Say("@Bob report")
	r.Settle()
	posts := r.By("Bob", r.General)
	if len(posts) != 1 || len(posts[0].Files) != 1 || string(posts[0].Files[0].Data) != long {
		t.Fatalf("got %d posts, want one with the whole reply attached", len(posts))
	}
	assert.Contains(t, posts[0].Content, "The findings.")
}

func TestAnEventThatArrivesTwiceIsOneTurn(t *testing.T) {
	r := harness.NewParallel(t).Start()
	m := r.Say("@Bob hi")
	r.Discord.Redeliver(m.ID)
	r.WantWoken("bob")
	r.Discord.Redeliver(m.ID)
	r.WantWoken("bob")
}

func TestTwoProfilesShareTheThreadThatIsMade(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_AUTO_THREAD=true")
	r.Start()
	r.Agents.Answer("bob", harness.Say("Yes."))
	r.Agents.Answer("kimmy", harness.Say("No."))
	r.Say("@Bob @Kimmy shall we?")
	r.Settle()
	threads := r.Discord.Threads(r.General)
	if len(threads) != 1 {
		t.Fatalf("there are %d threads, want 1", len(threads))
	}
	assert.Equal(t, "answers", strings.Join(slices.Sorted(slices.Values(r.Lines(threads[0].ID))), " "), "Bob: Yes. Kimmy: No.")
}

func TestAForumPostIsAnsweredInIt(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("bob", harness.Say("Good idea."))
	post := r.Discord.PostToForum(r.You, r.Discord.Channel("ideas"), "An idea", "@Bob thoughts?")
	r.WantLines(post.ChannelID, "you: @Bob thoughts?", "Bob: Good idea.")
}

func TestTypingShowsWhileATurnRuns(t *testing.T) {
	r := harness.NewParallel(t).Start()
	hang, _ := harness.Hang()
	r.Agents.Answer("bob", hang)
	r.Say("@Bob think")
	r.Wait("typing", func() bool { return r.Discord.Counters().Typing > 0 })
}

func TestWithoutWebhooksAProfilePostsAsTheBot(t *testing.T) {
	r := harness.NewParallel(t)
	r.Discord.Deny(r.Discord.Guild(), sandbox.ManageWebhooks|sandbox.ManageRoles)
	r.Start()
	r.Agents.Answer("stella", harness.Say("@Bob the numbers?", "It is 42."))
	r.Agents.Answer("bob", harness.Say("42"))
	r.Say("@Stella go")
	r.WantWoken("stella", "bob", "stella")
	assert.Contains(t, r.Hear("Postern", r.General, "It is 42.").Content, "Stella")
}

func TestADeletedWebhookIsMadeAgain(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("bob", harness.Say("One.", "Two."))
	r.Say("@Bob first")
	r.Settle()
	r.Discord.LoseEvents("WEBHOOKS_UPDATE", 1)
	r.Discord.DeleteWebhook(r.Discord.Webhooks(r.General)[0].ID)
	r.Say("@Bob second")
	r.WantLines(r.General, "you: @Bob first", "Bob: One.", "you: @Bob second", "Bob: Two.")
}

func TestAReplyToADeletedChannelHasAnOutcome(t *testing.T) {
	r := harness.NewParallel(t).Start()
	doomed := r.Discord.AddChannel(r.Discord.Guild(), "doomed")
	r.Agents.Answer("bob", func(harness.Turn) string { r.Discord.DeleteChannel(doomed); return "Hello?" })
	m := r.Discord.Post(r.You, doomed, "@Bob hi")
	r.Settle()
	assert.Contains(t, r.Why(m.ID), "undelivered")
	assert.Contains(t, r.Log(), "a post is undelivered")
}
