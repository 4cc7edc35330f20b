package gateway_test

import (
	"testing"

	"postern/internal/chat"
	"postern/internal/harness/assert"
)

func TestADeletedMessageIsInNoLaterPrompt(t *testing.T) {
	for _, origin := range []string{"backfill", "the store"} {
		t.Run("from "+origin, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				secret := chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: "hunter2"}
				f.start()
				if origin == "backfill" {
					f.locked(func() { f.earlier = []chat.Message{secret} })
				} else {
					f.deliver(secret)
				}
				reply := chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: "oops"}
				reply.ReplyTo = &chat.Quote{ID: secret.ID, Author: operator, Text: secret.Text}
				f.deliver(reply)
				f.say("@ann hello")
				assert.Contains(t, f.lastPrompt(), "new: hunter2", "hunter2)\noops")

				f.locked(func() { f.earlier = nil })
				f.deliver(chat.Message{ID: secret.ID, Channel: channels[0], Author: chat.Author{Kind: chat.System}, Deleted: true})
				f.say("@ann again")
				assert.Contains(t, f.lastPrompt(), "oops")
				assert.NotContains(t, f.lastPrompt(), "hunter2")
			})
		})
	}
}
