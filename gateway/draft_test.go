package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestAReplyGrowsByEditsAndIsRoutedOnceWhenWhole(t *testing.T) {
	r := withoutReports(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	stella <- "@Bob please check"
	draft := r.Hear("Stella", r.General, "please check")
	stella <- " the totals"
	assert.Equal(t, "the edited message", r.Hear("Stella", r.General, "the totals").ID, draft.ID)
	assert.Equal(t, "Bob's turns so far", len(r.Agents.Turns("bob")), 0)

	stella <- " for May."
	close(stella)
	r.WantLines(r.General, "you: @Stella go", "Stella: @Bob please check the totals for May.")
	assert.Equal(t, "the final message", r.By("Stella", r.General)[0].ID, draft.ID)
	r.WantWoken("stella", "bob")
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "@Bob please check the totals for May.")
}

func TestASilenceTokenNeverShowsWhileItIsStreamed(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella, bob := r.Dictate("stella"), r.Dictate("bob")
	elsewhere := r.Discord.AddChannel(r.Discord.Guild(), "elsewhere")
	r.Say("@Stella go")
	stella <- "NO_RE"
	// Bob's drafts are the clock: by his second, Stella's was long due.
	r.Discord.Post(r.You, elsewhere, "@Bob go")
	for _, piece := range []string{"one", " two"} {
		bob <- piece
		r.Hear("Bob", elsewhere, piece)
	}
	assert.Equal(t, "Stella's messages", len(r.By("Stella", r.General)), 0)
	stella <- "PLY"
	close(stella)
	close(bob)
	r.WantLines(r.General, "you: @Stella go")
}

func TestADraftIsWithdrawnWhenItsTurnIsHalted(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	stella <- "@Bob half a thought"
	r.Hear("Stella", r.General, "half a thought")
	r.Say("HALT")
	r.WantNotice("Halted")
	assert.Equal(t, "Stella's messages", len(r.By("Stella", r.General)), 0)
	r.WantWoken("stella")
}

func TestADraftIsWithdrawnWhenItsAgentFails(t *testing.T) {
	r := harness.NewParallel(t)
	r.Script("bob", "echo half a thought; until [ -e fail ]; do sleep 0.02; done; echo broken >&2; exit 1")
	r.Start().Say("@Bob go")
	r.Hear("Bob", r.General, "half a thought")
	r.Write("profiles/bob/fail", "")
	r.WantNotice("broken")
	assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 0)
}

func TestAReplyIsPostedAnewIfItsDraftWasDeleted(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	stella <- "all done"
	r.Discord.Delete(r.Hear("Stella", r.General, "all done").ID)
	close(stella)
	r.WantLines(r.General, "you: @Stella go", "Stella: all done")
}

func TestADraftWhoseReceiptIsLostIsNotDoubled(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	r.Sync()
	r.Discord.LoseEvents("MESSAGE_CREATE", 1)
	r.Discord.Inject(sandbox.Fault{Method: "POST", Contains: "all done", Times: 1, Apply: true, Answer: sandbox.Status(http.StatusBadGateway)})
	stella <- "all done"
	r.Hear("Stella", r.General, "all done")
	close(stella)
	r.WantLines(r.General, "you: @Stella go", "Stella: all done")
}

func TestAStreamedReplyStillNotifiesWhomItMentions(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	stella <- "<@" + r.You.ID + "> it is ready"
	draft := r.Hear("Stella", r.General, "it is ready")
	assert.Equal(t, "the draft is quiet", draft.Pings.None(), true)
	close(stella)
	r.Settle()
	final := r.By("Stella", r.General)
	if len(final) != 1 || final[0].ID == draft.ID || len(final[0].Pings.Users) != 1 {
		t.Errorf("want one new message that pings, got %+v", final)
	}
}

func TestALongStreamedReplyEndsInOrderedParts(t *testing.T) {
	r := harness.NewParallel(t).Start()
	stella := r.Dictate("stella")
	text := "first " + strings.Repeat("word ", 900) + "last"
	r.Say("@Stella go")
	stella <- text
	r.Hear("Stella", r.General, "last")
	close(stella)
	r.Settle()
	var parts []string
	for _, m := range r.By("Stella", r.General) {
		parts = append(parts, m.Content)
	}
	assert.Equal(t, "the parts", strings.Join(parts, " "), text)
}

func TestAReplyThatBecomesAFileStillNotifiesWhomItMentions(t *testing.T) {
	r := harness.NewParallel(t).Start()
	text := strings.Repeat("A line of the report.\n", 2000) + "<@" + r.You.ID + "> please read it"
	r.Agents.Answer("stella", harness.Say(text))
	r.Say("@Stella go")
	lead := r.Hear("Stella", r.General, "The whole reply is in the file")
	assert.Equal(t, "the file is the reply", string(lead.Files[0].Data) == text, true)
	assert.Equal(t, "people notified", len(lead.Pings.Users), 1)
}
