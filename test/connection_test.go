package test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

func TestAMentionWhileDownIsAnsweredOnce(t *testing.T) {
	r := newRig(t).Start()
	r.Agents.Answer("bob", func(rig.Turn) string { return "Back." })
	r.Kill()
	r.Say("@Bob are you there?")
	thread := r.Discord.StartThread(r.You, r.General, "made meanwhile")
	r.Discord.Post(r.You, thread, "@Bob and here?")
	r.Start().Settle()
	r.Kill()
	r.Start().WantLines(r.General, "you: @Bob are you there?", "Bob: Back.")
	r.WantLines(thread, "you: @Bob and here?", "Bob: Back.")
}

func TestTheVeryFirstStartAnswersNothingOld(t *testing.T) {
	r := newRig(t)
	r.Say("@Bob from before", sandbox.At(time.Now().Add(-10*time.Second)))
	r.Start().Kill()
	r.Start().WantWoken()
}

func TestAMissedHaltStopsAReplyThatWasWaitingToBeSent(t *testing.T) {
	r := newRig(t).Start()
	down := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Answer: sandbox.Status(http.StatusServiceUnavailable)})
	r.Agents.Answer("stella", rig.Say("@Bob too late"))
	m := r.Say("@Stella go")
	r.Wait("the send", func() bool { return down.Hits() > 0 })
	r.Kill()
	down.Clear()
	r.Say("HALT")
	r.Start().WantWoken("stella")
	assert.Equal(t, "Stella's posts", len(r.By("Stella", r.General)), 0)
	assert.Contains(t, r.Postern("why", m.ID), "halted")
}

func TestAMentionMissedForTooLongGetsAReactionButAnOldHaltHolds(t *testing.T) {
	r := newRig(t)
	r.Set("", "POSTERN_CATCH_UP=off")
	r.Start().Kill()
	m := r.Say("@Bob are you there?")
	r.Say("HALT @Kimmy")
	r.Start().WantWoken()
	r.Reacted(m, "⌛")
	assert.Equal(t, "halts", r.Metric(`postern_halted{scope="profile"}`), 1)
}

func TestMissedOrdersApplyInOrderBeforeAnyTurn(t *testing.T) {
	r := newRig(t).Start()
	research := r.Discord.Channel("research")
	r.Busy("stella", r.General)
	r.Kill()
	r.Say("@Bob before the halt")
	r.Discord.Post(r.You, research, "HALT all")
	r.Say("@Bob during the halt")
	r.Discord.Post(r.You, research, "RESUME all")
	r.Say("@Kimmy after it")
	r.Start().WantWoken("stella", "kimmy")
}

func TestALostSessionIsCaughtUpOn(t *testing.T) {
	r := newRig(t).Start()
	r.Discord.ForgetSessions()
	r.Say("@Bob unheard")
	r.Discord.Interrupt(sandbox.Drop())
	r.WantWoken("bob")
}

func TestAQuietSocketIsResumed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, func(o *sandbox.Options) { o.Heartbeat = time.Second }).Start()
	r.Discord.Interrupt(sandbox.Silence())
	r.Say("@Bob into the void")
	r.WantWoken("bob")
	c := r.Discord.Counters()
	if c.Identifies != 1 || c.Resumes == 0 {
		t.Errorf("%d identifies and %d resumes, want the first session resumed", c.Identifies, c.Resumes)
	}
}

func TestARestartLoopCannotUseUpTheDaysSessions(t *testing.T) {
	r := newRig(t)
	for range 3 {
		r.Start().Kill()
	}
	assert.Equal(t, "sessions remembered", r.Count("identifies"), 3)
	// The next 330 turns of the loop, which would take hours.
	db := r.DB()
	defer db.Close()
	_, err := db.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 110)
		INSERT INTO identifies (bot, at) SELECT bot, at FROM identifies, n`)
	if err != nil {
		t.Fatal(err)
	}
	for life := 1; life <= 5; life++ {
		r.Launch()
		r.Until("Postern to hold back", func() bool { return strings.Count(r.Log(), "waiting to connect") == life })
		r.Kill()
	}
	assert.Equal(t, "sessions begun", r.Discord.Counters().Identifies, 3)
	assert.Equal(t, "sessions remembered", r.Count("identifies"), 333)

	if _, err := db.Exec("UPDATE identifies SET at = at - ?", (10 * time.Minute).Milliseconds()); err != nil {
		t.Fatal(err)
	}
	r.Start()
	assert.Equal(t, "sessions begun ten minutes on", r.Discord.Counters().Identifies, 4)
}

func TestAReplyIsPostedOnceWhateverDiscordDoes(t *testing.T) {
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
			r := newRig(t).Start()
			parts := []string{"@Bob One." + strings.Repeat("1", 1500), "Two." + strings.Repeat("2", 1500), "Three." + strings.Repeat("3", 1500)}
			r.Agents.Answer("stella", func(rig.Turn) string {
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
	r := newRig(t).Start()
	r.Agents.Answer("stella", rig.Say("One.", "Two."))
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
	r := newRig(t).Start()
	r.Discord.Deny(r.General, sandbox.ReadHistory)
	r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Times: 1, Answer: sandbox.HangUp()})
	r.Agents.Answer("bob", rig.Say("Hello."))
	r.Say("@Bob hi")
	r.WantNotice("may or may not have been posted")
	assert.Equal(t, "posts", len(r.By("Bob", r.General)), 0)
}

func TestRunEndsWithOneSentenceOfRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*rig.Rig)
		remedy string
	}{
		"no token":         {func(r *rig.Rig) { r.Set("", "DISCORD_BOT_TOKEN=") }, "DISCORD_BOT_TOKEN is not set"},
		"a rejected token": {func(r *rig.Rig) { r.Set("", "DISCORD_BOT_TOKEN=wrong") }, "Reset Token"},
		"no intent":        {func(r *rig.Rig) { r.Discord.SetMessageContent(r.Discord.Bot(), false) }, "turn on Message Content Intent"},
		"a second process": {func(r *rig.Rig) { r.Start() }, "another Postern is running on this home"},
		"a huge .env":      {func(r *rig.Rig) { r.Set("", "# "+strings.Repeat("x", 1<<20)) }, "1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c.spoil(r)
			out, err := r.Command("run").CombinedOutput()
			if err == nil {
				t.Fatal("run succeeded")
			}
			lines := strings.Split(strings.TrimSpace(string(out)), "\n")
			assert.Contains(t, lines[len(lines)-1], "postern: ", c.remedy)
		})
	}
}

func TestATokenRevokedLaterEndsRun(t *testing.T) {
	r := newRig(t).Start()
	r.Discord.RevokeToken(r.Discord.Bot())
	assert.Equal(t, "exit code", r.Exit(), 1)
	assert.Contains(t, r.Log(), "Reset Token")
}
