package gateway_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestReasoningIsNeitherPostedNorHeardFromAnyAdapter(t *testing.T) {
	t.Parallel()
	const output = "<Thinking>Ask @Kimmy? No.</Thinking>It is 4."
	for adapter, set := range map[string]func(*harness.Rig){
		"openai": func(r *harness.Rig) { r.Agents.Answer("bob", harness.Say(output)) },
		"exec":   func(r *harness.Rig) { r.Script("bob", "echo '"+output+"'") },
		"acp":    func(r *harness.Rig) { r.AddACP("bob"); r.Order("bob", "say '"+output+"'") },
		"script": func(r *harness.Rig) { r.Set("bob", "AGENT_ADAPTER=script"); r.Write("profiles/bob/script.txt", output) },
	} {
		t.Run(adapter, func(t *testing.T) {
			r := harness.NewParallel(t)
			set(r)
			r.Start().Say("@Bob obey")
			r.WantLines(r.General, "you: @Bob obey", "Bob: It is 4.")
			assert.Equal(t, "Kimmy's turns", len(r.Agents.Turns("kimmy")), 0)
		})
	}
}

func TestReasoningIsLeftOutOfALateTurn(t *testing.T) {
	r := watching(t)
	r.BetweenTurns("bob", "say 'Ask @Kimmy?</think>The tests pass.'; done_for_now")
	assert.Equal(t, "the post", r.Hear("Bob", r.General, "The tests pass.").Content, "The tests pass.")
	r.WantWoken()
}

func TestReasoningWithoutAnOpeningTagIsReplacedOnceAndThenHeldBack(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	stella <- "Ask @Kimmy?"
	draft := r.Hear("Stella", r.General, "Ask @Kimmy?")
	stella <- "</think>"
	r.Wait("the draft to be emptied", func() bool { return r.Discord.Message(draft.ID).Content == "-# Writing…" })
	stella <- "It is 4."
	close(stella)
	r.WantLines(r.General, "you: @Stella go", "Stella: It is 4.")

	stella, bob := r.Dictate("stella"), r.Dictate("bob")
	r.Say("@Stella again")
	stella <- "Ask @Kimmy?"
	// Bob's drafts are the clock: by his second, Stella's was long due.
	elsewhere := r.Discord.AddChannel(r.Discord.Guild(), "elsewhere")
	r.Discord.Post(r.You, elsewhere, "@Bob go")
	for _, piece := range []string{"one", " two"} {
		bob <- piece
		r.Hear("Bob", elsewhere, piece)
	}
	assert.Equal(t, "Stella's messages", len(r.By("Stella", r.General)), 1)
	close(bob)
	stella <- "</think>It is 5."
	close(stella)
	r.Hear("Stella", r.General, "It is 5.")
}

func TestTextBesideASilenceTokenIsPostedAndWakesNobody(t *testing.T) {
	r := withoutReports(t).Start()
	r.Agents.Answer("stella", harness.Say("@Bob any news?"))
	r.Agents.Answer("bob", harness.Say("Nothing new, @Kimmy and <@"+r.You.ID+">.\nNO_REPLY"))
	r.Say("@Stella go")
	r.WantWoken("stella", "bob")
	post := r.Hear("Bob", r.General, "Nothing new")
	assert.NotContains(t, post.Content, "NO_REPLY")
	assert.Equal(t, "nobody is notified", post.Pings.None(), true)
	assert.Contains(t, r.Why(post.ID), "NO_REPLY")
}

func TestSilenceGetsAReactionOnlyIfAPersonAskedDirectly(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("kimmy", "DISCORD_FREE_RESPONSE_CHANNELS=general")
	r.Agents.Answer("stella", harness.Say("@Bob thanks"))
	remark := r.Start().Say("nice day")
	r.WantWoken("kimmy")
	r.Say("@Stella go")
	r.WantWoken("kimmy", "stella", "bob", "stella")
	r.Reacted(r.Say("@Bob is it done?"), "🤐")
	for _, id := range []string{remark.ID, r.Hear("Stella", r.General, "thanks").ID} {
		assert.Equal(t, "reactions", len(r.Discord.Message(id).Reactions), 0)
	}
}

func TestAReplyWithNoAnswerInItGivesANotice(t *testing.T) {
	t.Parallel()
	for output, cause := range map[string]string{
		`<tool_call>{"name": "ask", "arguments": {"whom": "@Kimmy"}}</tool_call>`: "did not run the model's tool call",
		"<thinking>Ask @Kimmy": "only reasoning",
	} {
		t.Run(cause, func(t *testing.T) {
			r := harness.NewParallel(t).Start()
			r.Agents.Answer("bob", harness.Say(output))
			r.Say("@Bob go")
			r.WantNotice("could not answer", cause)
			assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 0)
			r.WantWoken("bob")
		})
	}
}

func TestAMediaLineAttachesOnlyAFileOfTheProfiles(t *testing.T) {
	r := harness.NewParallel(t)
	r.Script("stella", `echo 1,2 > a.csv; echo 3 > "$POSTERN_OUTBOX/b.csv"
		printf '%s\n' Here. "MEDIA:$PWD/a.csv" "MEDIA:$POSTERN_OUTBOX/b.csv" MEDIA:../bob/.env`)
	r.Start().Say("@Stella go")
	r.WantNotice(`".env" was not attached`, "not in the profile's folder")
	post := r.Hear("Stella", r.General, "Here.")
	if post.Content != "Here." || len(post.Files) != 2 || post.Files[1].Name != "a.csv" || string(post.Files[1].Data) != "1,2\n" {
		t.Errorf("posted %+v", post)
	}
}

func TestAMentionInATableStillWakesAndNotifies(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("stella", harness.Say("| Task | Who |\n|---|---|\n| Test | @Bob |\n| Read | <@"+r.You.ID+"> |\n| Rest | `@Kimmy` |"))
	r.Say("@Stella go")
	r.WantWoken("stella", "bob", "stella")
	post := r.Hear("Stella", r.General, "**Task:** Test")
	assert.NotContains(t, post.Content, "|")
	assert.Equal(t, "people notified", len(post.Pings.Users), 1)
}

func TestAThreadsTitleNamesChannelsAndEmoji(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	r.Agents.Answer("bob", harness.Say("Done."))
	asked := r.Start().Say("@Bob <a:wave:12> see <#" + r.General + "> and <#34>")
	r.Settle()
	r.Hear("Bob", asked.ID, "Done.")
	assert.Equal(t, "threads so named", r.Count("turns WHERE channel LIKE '%@Bob :wave: see #general and #unknown%'"), 1)
}
