package gateway_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestALostSessionIsCaughtUpOn(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Discord.ForgetSessions()
	r.Say("@Bob unheard")
	r.Discord.Interrupt(sandbox.Drop())
	r.WantWoken("bob")
}

func TestAQuietSocketIsResumed(t *testing.T) {
	t.Parallel()
	r := harness.New(t, func(o *sandbox.Options) { o.Heartbeat = time.Second }).Start()
	r.Discord.Interrupt(sandbox.Silence())
	r.Say("@Bob into the void")
	r.WantWoken("bob")
	c := r.Discord.Counters()
	if c.Identifies != 1 || c.Resumes == 0 {
		t.Errorf("%d identifies and %d resumes, want the first session resumed", c.Identifies, c.Resumes)
	}
}

func TestAReplyIsPostedOnceWhateverDiscordDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault  sandbox.Fault
		noEcho bool
	}{
		"it fails for a while":                {sandbox.Fault{Times: 2, Answer: sandbox.Status(http.StatusServiceUnavailable)}, false},
		"it limits the rate":                  {sandbox.Fault{Times: 2, Answer: sandbox.RateLimited(200 * time.Millisecond)}, false},
		"it loses the response":               {sandbox.Fault{Times: 1, Apply: true, Answer: sandbox.HangUp()}, false},
		"it posts, fails and sends no echo":   {sandbox.Fault{Times: 1, Apply: true, Answer: sandbox.Status(http.StatusBadGateway)}, true},
		"it loses the request and hangs up":   {sandbox.Fault{Times: 1, Answer: sandbox.HangUp()}, false},
		"it fails in the middle of the reply": {sandbox.Fault{Times: 1, Contains: "Two.", Answer: sandbox.Status(http.StatusBadGateway)}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := withoutReports(t).Start()
			parts := []string{"@Bob One." + strings.Repeat("1", 1500), "Two." + strings.Repeat("2", 1500), "Three." + strings.Repeat("3", 1500)}
			r.Agents.Answer("stella", func(harness.Turn) string {
				if c.noEcho {
					r.Discord.LoseEvents("MESSAGE_CREATE", 1)
				}
				return strings.Join(parts, "\n\n")
			})
			c.fault.Method, c.fault.Path = "POST", "/webhooks/*/*"
			r.Discord.Inject(c.fault)
			r.Say("@Stella go")
			r.Hear("Stella", r.General, "Three.")
			r.WantLines(r.General, "you: @Stella go", "Stella: "+parts[0], "Stella: "+parts[1], "Stella: "+parts[2])
			r.WantWoken("stella", "bob")
		})
	}
}

func TestAReplyOutlastsAnOutageOfAllOfDiscord(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("stella", harness.Say("One.", "Two."))
	r.Say("@Stella go")
	r.Settle()
	// History fails too, which must not pass for "Discord cannot tell".
	outage := r.Discord.Inject(sandbox.Fault{Answer: sandbox.Status(http.StatusServiceUnavailable)})
	r.Say("@Stella again")
	r.Wait("the send and two looks for it", func() bool { return outage.Hits() >= 3 })
	r.Discord.Interrupt(sandbox.InvalidSession(false))
	r.Wait("more failures", func() bool { return outage.Hits() >= 4 })
	outage.Clear()
	r.WantLines(r.General, "you: @Stella go", "Stella: One.", "you: @Stella again", "Stella: Two.")
	r.WantWoken("stella", "stella")
}

func TestWhereDiscordCannotTellAReplyIsUncertainAndNotSentAgain(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Discord.Deny(r.General, sandbox.ReadHistory)
	r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Times: 1, Answer: sandbox.HangUp()})
	r.Agents.Answer("bob", harness.Say("Hello."))
	r.Say("@Bob hi")
	r.WantNotice("may or may not have been posted")
	assert.Equal(t, "posts", len(r.By("Bob", r.General)), 0)
}
