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

func TestRunEndsWithOneSentenceOfRemedy(t *testing.T) {
	t.Parallel()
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

func TestARefusedReplyEndsVisiblyAndIsNotRetried(t *testing.T) {
	r := newRig(t)
	r.Set("", "AGENT_STREAM=false") // On a slow machine, the first post would be a draft.
	r.Start()
	refusal := r.Discord.Inject(sandbox.Fault{Method: "POST", Contains: "a rude word", Answer: sandbox.AutoMod()})
	r.Agents.Answer("stella", rig.Say("@Bob a rude word"))
	m := r.Say("@Stella go")
	r.WantNotice("Stella", "could not be posted", "AutoMod")
	assert.Equal(t, "attempts", refusal.Hits(), 1)
	r.WantWoken("stella")
	assert.Contains(t, r.Postern("why", m.ID), "undelivered")
}

func TestAMessageOnSeveralConnectionsIsOneMessage(t *testing.T) {
	r := newRig(t)
	r.GiveBot("Star", "stella")
	r.GiveBot("Builder", "bob")
	r.Agents.Answer("kimmy", rig.Say("@Stella yours", "Done."))
	r.Agents.Answer("stella", rig.Say("@Bob yours", "Bob says 4."))
	r.Agents.Answer("bob", rig.Say("4"))
	r.Start()
	r.Say("@Kimmy go")
	r.Hear("Kimmy", r.General, "Done.")
	r.Kill()
	r.Start().WantLines(r.General,
		"you: @Kimmy go", "Kimmy: @Stella yours", "Star: @Bob yours", "Builder: 4", "Star: Bob says 4.", "Kimmy: Done.")
	r.WantWoken("kimmy", "stella", "bob", "stella", "kimmy")
	assert.Equal(t, "chains", r.Count("chains"), 1)
}

func TestADirectConversationIsCaughtUpOnAndCanBeHalted(t *testing.T) {
	r := newRig(t)
	bot := r.GiveBot("Builder", "bob")
	r.Agents.Answer("bob", rig.Say("First.", "Second."))
	direct := r.Start().SendDirect(r.You, bot, "one")
	r.Settle()
	r.Kill()
	r.Discord.Post(r.You, direct, "two")
	r.Start().Hear("Builder", direct, "Second.")

	agent, began := rig.Hang()
	r.Agents.Answer("bob", agent)
	r.SendDirect(r.You, bot, "three")
	turn := rig.Await(t, "the turn", began)
	r.SendDirect(r.You, bot, "HALT")
	rig.Await(t, "the turn to be cancelled", turn.Context.Done())
	r.WantWoken("bob", "bob", "bob")
}
