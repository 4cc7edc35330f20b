package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// These are conversations on a Discord that hides channels, rewrites text and sits behind Cloudflare.

func TestAChannelIsIgnoredByNameWhicheverBotItIsHiddenFrom(t *testing.T) {
	for _, from := range []string{"Postern", "Builder"} {
		t.Run(from, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.GiveBot("Builder", "bob")
			r.Set("", "DISCORD_IGNORED_CHANNELS=research")
			research := r.Discord.Channel("research")
			thread := r.Discord.StartThread(r.You, research, "aside")
			r.Discord.Hide(research, r.Discord.User(from))
			r.Start().AwaitConnections(2)
			for _, in := range []string{research, thread} {
				m := r.Discord.Post(r.You, in, "@Bob @Stella hello")
				r.Until("the message to be stored", func() bool { return r.Count("messages WHERE id = "+m.ID) == 1 })
			}
			r.WantWoken()
		})
	}
}

func TestAChannelThatCannotBeNamedCountsAsIgnored(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_IGNORED_CHANNELS=research")
	research := r.Discord.Channel("research")
	r.Discord.Deny(research, sandbox.ViewChannel)
	r.Start()
	r.Discord.Deny(research, 0) // No event tells of it.
	r.Discord.Inject(sandbox.Fault{Path: "/channels/" + research, Answer: sandbox.Forbidden()})
	r.Discord.Post(r.You, research, "@Stella hello")
	r.WantWoken()
}

func TestAChannelIsServedOnceItIsNoLongerHidden(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_ALLOWED_CHANNELS=research")
	r.Agents.Answer("bob", harness.Say("Here."))
	research := r.Discord.Channel("research")
	thread := r.Discord.StartThread(r.You, research, "aside")
	r.Discord.Hide(research, r.Discord.Bot())
	r.Start()
	r.Discord.Show(research, r.Discord.Bot())
	r.Discord.Post(r.You, thread, "@Bob hello")
	r.Hear("Bob", thread, "Here.")
}

func TestARewrittenReplyIsPostedOnceThoughItsResponseIsLost(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", harness.Say("Hi <:wave:123456789012345678> a\u202eb <a:spin:123456789012345679>"))
	r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Times: 1, Apply: true, Answer: sandbox.Status(http.StatusBadGateway)})
	r.Start().Say("@Bob go")
	r.Until("the reply to be settled", func() bool { return r.Count("turns WHERE state = 'replied'") == 1 })
	r.WantLines(r.General, "you: @Bob go", "Bob: Hi :wave: ab :spin:")
}

func TestAReplyOutlastsCloudflaresBlock(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", harness.Say("Here."))
	r.Start()
	r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Times: 5, Answer: sandbox.CloudflareBlock()})
	r.Say("@Bob go")
	r.Hear("Bob", r.General, "Here.")
	r.WantLines(r.General, "you: @Bob go", "Bob: Here.")
}

func TestStatusShowsAnAddressBan(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", harness.Say("Here."))
	r.Start()
	ban := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Answer: sandbox.AddressBan()})
	r.Say("@Bob go")
	r.Until("status to show the ban", func() bool { return strings.Contains(r.Status(), "is not ready: this machine's address is blocked") })
	ban.Clear()
	r.Hear("Bob", r.General, "Here.")
	r.Until("status to show its end", func() bool { return strings.Contains(r.Status(), "connected and routing") })
}

func TestHistoryLooksUpOnlyThePeopleWhoseRolesMatter(t *testing.T) {
	for policy, lookups := range map[string]int{"DISCORD_ALLOWED_USERS=*": 0, "DISCORD_ALLOWED_ROLES=%s": 25} {
		t.Run(policy, func(t *testing.T) {
			r := harness.NewParallel(t)
			staff := r.Discord.AddRole(r.Discord.Guild(), "staff")
			r.Set("bob", strings.ReplaceAll(policy, "%s", staff))
			for i := range 25 {
				r.Discord.Post(r.Discord.AddPerson(fmt.Sprint("person", i), staff), r.General, fmt.Sprint("remark ", i), sandbox.At(time.Now().Add(-time.Hour)))
			}
			r.Agents.Answer("bob", harness.Say("Here."))
			r.Start().Say("@Bob go")
			r.Hear("Bob", r.General, "Here.")
			assert.Contains(t, r.Agents.Turns("bob")[0].Prompt, "remark 24")
			assert.Equal(t, "lookups", len(r.Discord.Requests("GET", "/guilds/*/members/*")), lookups)
		})
	}
}

func TestHistoryThatFailedIsAskedForAgain(t *testing.T) {
	r := harness.NewParallel(t)
	r.Discord.Post(r.You, r.General, "an old remark", sandbox.At(time.Now().Add(-time.Hour)))
	r.Agents.Answer("bob", harness.Say("One."))
	r.Agents.Answer("stella", harness.Say("Two."))
	r.Start()
	r.Discord.Inject(sandbox.Fault{Method: "GET", Path: "/channels/*/messages", Times: 1, Answer: sandbox.Status(http.StatusBadGateway)})
	r.Say("@Bob go")
	r.Hear("Bob", r.General, "One.")
	r.Say("@Stella go")
	r.Hear("Stella", r.General, "Two.")
	assert.Contains(t, r.Agents.Turns("stella")[0].Prompt, "an old remark")
}
