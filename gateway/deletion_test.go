package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestDeletingAMessageStopsItsTurnAndWithdrawsTheDraft(t *testing.T) {
	r := harness.NewParallel(t)
	r.Dictate("bob") <- "Dropping the"
	m := r.Start().Say("@Bob drop the table")
	r.Hear("Bob", r.General, "Dropping the")
	r.Discord.Delete(m.ID)
	wantCancelled(t, r.Agents.Turns("bob")[0])
	r.WantNotice("Stopped **Bob**", "deleted")
	assert.Equal(t, "his posts", len(r.By("Bob", r.General)), 0)
}

func TestDeletingARequestStopsWhoeverItWasHandedTo(t *testing.T) {
	r := harness.NewParallel(t)
	hang, began := harness.Hang()
	r.Agents.Answer("stella", harness.Say("@Bob drop the table"))
	r.Agents.Answer("bob", hang)
	m := r.Start().Say("@Stella have the table dropped")
	turn := harness.Await(t, "Bob's turn", began)
	r.Discord.Delete(m.ID)
	wantCancelled(t, turn)
	r.WantWoken("stella", "bob")
}

func TestDeletingAMessageDropsItsUnsentReply(t *testing.T) {
	r := harness.NewParallel(t).Start()
	failing := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Answer: sandbox.Status(500)})
	r.Agents.Answer("bob", harness.Say("Dropped."))
	m := r.Say("@Bob drop the table")
	r.Wait("the first attempt", func() bool { return failing.Hits() > 0 })
	r.Discord.Delete(m.ID)
	r.Hear("Postern", r.General, "Stopped")
	failing.Clear()
	r.Settle()
	assert.Equal(t, "his posts", len(r.By("Bob", r.General)), 0)
}

func TestDeletingSomeOfAMergedTurnsMessagesLeavesTheRestAnswered(t *testing.T) {
	t.Parallel()
	for _, deleted := range [][]int{{0}, {1}, {0, 2}} {
		t.Run(fmt.Sprint(deleted), func(t *testing.T) {
			r := harness.NewParallel(t).Start()
			r.Stop()
			asked := []sandbox.Message{r.Say("@Bob request 0"), r.Say("@Bob request 1"), r.Say("@Bob request 2")}
			hang, began := harness.Hang()
			r.Agents.Answer("bob", func(turn harness.Turn) string {
				if strings.Count(turn.New, "to you") > len(asked)-len(deleted) {
					return hang(turn)
				}
				return "Answering: " + strings.ReplaceAll(turn.New, "@", "")
			})
			r.Start()
			first := harness.Await(t, "the merged turn", began)
			var ids []string
			for _, i := range deleted {
				ids = append(ids, `"`+asked[i].ID+`"`)
			}
			r.Discord.Dispatch("MESSAGE_DELETE_BULK", fmt.Sprintf(`{"ids":[%s],"channel_id":%q,"guild_id":%q}`, strings.Join(ids, ","), r.General, r.Discord.Guild()))
			wantCancelled(t, first)
			answer := r.Hear("Bob", r.General, "Answering").Content
			assert.Equal(t, "requests answered", strings.Count(answer, "request"), len(asked)-len(deleted))
			for _, i := range deleted {
				assert.NotContains(t, answer, fmt.Sprint("request ", i))
			}
		})
	}
}

func TestDeletingAMessageStopsTheRunThatItBegan(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddPipeline(harness.GatedRun)
	m := r.Start().Say("@Pipeline run octo/site fix the cart")
	r.AwaitJournal("start 1")
	thread := r.RunThread(r.General, 1)
	r.Discord.Delete(m.ID)
	r.Hear("Postern", thread, "deleted")
	r.Settle()
	assert.Equal(t, "stopped turns", r.Count("turns WHERE state = 'stopped'"), 1)
}
