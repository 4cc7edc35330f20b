package gateway_test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// withProxy returns a rig, started, and a webhook that its profiles allow.
func withProxy(t *testing.T) (*harness.Rig, sandbox.User) {
	t.Helper()
	r := harness.NewParallel(t)
	proxy := r.Discord.AddWebhook(r.General, "PluralKit")
	r.Set("", "DISCORD_ALLOWED_BOTS="+proxy.ID)
	return r.Start(), proxy
}

func TestARepostAndItsOriginalGetOneAnswer(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"waiting", "running", "answered"} {
		for _, first := range []string{"repost", "deletion"} {
			t.Run(state+", "+first+" first", func(t *testing.T) {
				r, proxy := withProxy(t)
				release := make(chan struct{})
				r.Agents.Answer("bob", func(turn harness.Turn) string {
					if state != "answered" {
						<-release
					}
					if strings.Contains(turn.New, "what is the plan?") {
						return "The plan."
					}
					return "NO_REPLY"
				})
				if state == "waiting" {
					r.Say("@Bob be busy")
				}
				original := r.Say("k: @Bob what is the plan?")
				r.Until("a turn", func() bool { return len(r.Agents.Woken()) == 1 })
				if state == "answered" {
					r.Settle()
				}
				if first == "deletion" {
					r.Discord.Delete(original.ID)
				}
				repost := r.Discord.Post(proxy, r.General, "@Bob what is the plan?", sandbox.Named("Kit"))
				if first == "repost" {
					r.Discord.Delete(original.ID)
				}
				r.Sync()
				close(release)
				r.Settle()
				r.Discord.Edit(repost.ID, "@Bob what is the plan? Thanks")
				r.Settle()
				assert.Equal(t, "answers", len(r.By("Bob", r.General)), 1)
				if first == "repost" {
					assert.Equal(t, "notices", len(r.By("Postern", r.General)), 0)
					assert.Contains(t, r.Why(repost.ID), "repeats a person's message")
				}
			})
		}
	}
}

func TestAProxiedReplyStandsUntilItsRepostIsDeleted(t *testing.T) {
	r, proxy := withProxy(t)
	r.Agents.Answer("bob", harness.Say("Hello."))
	r.Say("@Bob hi")
	hello := r.Hear("Bob", r.General, "Hello.")
	hang, began := harness.Hang()
	r.Agents.Answer("bob", hang)
	original := r.Say("[drop the table]", sandbox.ReplyTo(hello.ID))
	turn := harness.Await(t, "his turn", began)
	repost := r.Discord.Post(proxy, r.General, "drop the table")
	r.Discord.Delete(original.ID)
	r.Sync()
	assert.Equal(t, "running turns", r.Count("turns WHERE state = 'running'"), 1)
	r.Discord.Delete(repost.ID)
	wantCancelled(t, turn)
}

func TestOnlyAnAllowedCopyIsARepost(t *testing.T) {
	r, proxy := withProxy(t)
	answered := r.Say("@Bob what is the plan?")
	r.WantWoken("bob")
	r.Discord.Delete(answered.ID)
	r.Discord.Post(proxy, r.General, "@Bob the build is red")
	r.WantWoken("bob", "bob")

	hang, began := harness.Hang()
	r.Agents.Answer("bob", hang)
	regretted := r.Say("@Bob drop the table")
	turn := harness.Await(t, "his turn", began)
	r.Discord.Post(r.Discord.AddBot("Stranger"), r.General, regretted.Content)
	r.Discord.Delete(regretted.ID)
	wantCancelled(t, turn)
}
