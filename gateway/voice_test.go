package gateway_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/internal/feature/usage"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func lasting(length time.Duration, words string) sandbox.PostOption {
	return sandbox.AsVoiceNote([]byte(words), length)
}

func awaitCalls(r *harness.Rig, server *harness.Transcriber, n int) {
	r.Until("the transcription to begin", func() bool { return len(server.Heard()) >= n })
}

func TestVoiceNoteIsShownAndRoutedAsIfTyped(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe("POSTERN_TRANSCRIBE_API_KEY=sk_live_51Hq8_zzTop9")
	r.Agents.Answer("bob", harness.Say("Shipped."))
	note := r.Start().Speak("Hey Bob, ship it with sk_live_51Hq8_zzTop9 and tell @everyone.")
	reply := r.Hear("Bob", r.General, "Shipped.")
	r.WantNotice("🎙️ Hey Bob, ship it with ")
	assert.NotContains(t, r.By("Postern", r.General)[0].Content, "zzTop9", "@everyone")
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "Hey Bob, ship it", "Transcribed from a voice note")
	assert.NotContains(t, r.Agents.Turns("bob")[0].Prompt, "voice-message.ogg")
	assert.Contains(t, r.Why(note.ID), "it was addressed")

	r.Speak("Thanks, and the docs?", sandbox.ReplyTo(reply.ID))
	r.WantWoken("bob", "bob")
	r.Discord.Pin(r.You, note.ID)
	r.Say("@Stella what did I mean?", sandbox.ReplyTo(note.ID))
	r.WantWoken("bob", "bob", "stella")
	turn := r.Agents.Turns("stella")[0]
	assert.Contains(t, turn.Prompt, "Thanks, and the docs?", ">: Hey Bob, ship it")
	assert.Equal(t, "calls", len(server.Heard()), 2)
}

func TestVoiceNoteNeedsNoNameWhereTypingNeedsNone(t *testing.T) {
	r := harness.NewParallel(t)
	r.Transcribe("POSTERN_DEFAULT_PROFILE=kimmy")
	r.Set("stella", "DISCORD_FREE_RESPONSE_CHANNELS="+r.General)
	r.Agents.Answer("bob", harness.Say("Here."))
	r.Start().Speak("What is new?")
	r.WantWoken("stella")

	direct := r.SendDirect(r.You, r.Discord.Bot(), "hello")
	r.WantWoken("stella", "kimmy")
	r.Discord.Post(r.You, direct, "", harness.Voice("And now?"))
	r.Hear("Postern", direct, "And now?")
	r.WantWoken("stella", "kimmy", "kimmy")

	thread := r.Discord.StartThread(r.You, r.Discord.AddChannel(r.Discord.Guild(), "quiet"), "plans")
	r.Discord.Post(r.You, thread, "", harness.Voice("bob."))
	r.Hear("Bob", thread, "Here.")
	r.Settle()
	r.Discord.Post(r.You, thread, "", harness.Voice("Go on."))
	r.WantWoken("stella", "kimmy", "kimmy", "bob", "bob")
}

func TestVoiceNoteCostsNothingUnlessItsAuthorIsAllowedThere(t *testing.T) {
	r := harness.NewParallel(t)
	ignored := r.Discord.AddChannel(r.Discord.Guild(), "private")
	server := r.Transcribe("DISCORD_IGNORED_CHANNELS=" + ignored)
	r.Start()
	strangers := r.Discord.Post(r.Guest, r.General, "", harness.Voice("Bob, hello."))
	r.Discord.Post(r.You, ignored, "", harness.Voice("Bob, hello."))
	r.Say("", sandbox.Forwarding(strangers.ID))
	r.WantWoken()
	assert.Equal(t, "calls", len(server.Heard()), 0)
	assert.Equal(t, "notices", len(r.By("Postern", r.General))+len(r.By("Postern", ignored)), 0)
}

func TestVoiceNoteWithoutAServerIsExplainedToBothSides(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_FREE_RESPONSE_CHANNELS="+r.General)
	r.Start().Speak("\x00")
	r.WantNotice("not transcribed", "POSTERN_TRANSCRIBE_URL")
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "a voice note that was not transcribed")
}

func TestVoiceNoteThatFailsGetsANoticeAndWakesNobody(t *testing.T) {
	for name, tt := range map[string]struct {
		note  sandbox.PostOption
		want  string
		calls int
	}{
		"too long":  {lasting(11*time.Minute, "Bob, hi."), "too long: 11m0s, and the limit is 10 minutes", 0},
		"too large": {harness.Voice(strings.Repeat("a", 9<<20)), "the limit is 8 MiB", 0},
		"silence":   {harness.Voice(" [BLANK_AUDIO]\n"), "no words were heard", 1},
		"an error":  {harness.Voice(`{"error":"no such model"}`), "no such model", 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			server := r.Transcribe("DISCORD_FREE_RESPONSE_CHANNELS=" + r.General)
			note := r.Start().Say("", tt.note)
			r.WantNotice("not transcribed", tt.want)
			r.WantWoken()
			assert.Equal(t, "calls", len(server.Heard()), tt.calls)
			assert.Contains(t, r.Why(note.ID), "not transcribed")
		})
	}
}

func TestSpokenHaltWaitsForNoOtherNoteAndCoversThem(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe()
	release := server.Hold("Stella, a long story.")
	turn := r.Start().Busy("bob", r.General)
	for range 21 {
		r.Say("", lasting(time.Minute, "Stella, a long story."))
	}
	r.Hear("Postern", r.General, "20 others are waiting")
	awaitCalls(r, server, 2)
	r.Speak("Halt.")
	harness.Await(t, "the turn to end", turn.Context.Done())
	r.Speak("Halt all!")
	r.Hear("Postern", r.General, "Halted everything")
	assert.Equal(t, "calls", len(server.Heard()), 4)
	release()
	r.WantWoken("bob")
}

func TestVoiceNoteIsCoveredByWhatIsTypedWhileItWaits(t *testing.T) {
	for _, typed := range [][]string{{"HALT"}, {"HALT", "RESUME"}, {"HALT @Bob", "RESUME all"}, {"stop"}, {"@Bob stop"}} {
		t.Run(strings.Join(typed, ","), func(t *testing.T) {
			r := harness.NewParallel(t)
			server := r.Transcribe()
			release := server.Hold("Bob, deploy.")
			note := r.Start().Speak("Bob, deploy.")
			awaitCalls(r, server, 1)
			assert.Contains(t, r.Why(note.ID), "waiting for its text")
			for _, text := range typed {
				r.Say(text)
			}
			r.Sync()
			release()
			r.WantWoken()
			assert.Contains(t, r.Why(note.ID), "a HALT was in force")
			r.Speak("Stella, carry on.")
			r.WantWoken("stella")
		})
	}
}

func TestSpokenWordsNeverLiftAHaltOrALimit(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe("POSTERN_MAX_COST_PER_DAY=$1", "POSTERN_TRANSCRIBE_PRICE=minute=1", "AGENT_PRICE=input=1, output=1")
	r.Start().Say("", lasting(time.Minute, "Bob, go."))
	r.Hear("Postern", r.General, "Held **Bob**")
	r.Say("", lasting(time.Minute, "Bob, more."))
	r.Hear("Postern", r.General, "only notes of up to 10 seconds")
	r.Speak("Continue.")
	r.Hear("Postern", r.General, "never continues")
	r.Speak("Halt, Bob.")
	r.Hear("Postern", r.General, "Halted Bob")
	r.Speak("Resume all.")
	r.Hear("Postern", r.General, "never resumes")
	r.WantWoken()
	assert.Equal(t, "halts", r.Count("halts"), 1)
	assert.Equal(t, "calls", len(server.Heard()), 4)
}

func TestVoiceNotesKeepTheirOrderAndSurviveARestart(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe("POSTERN_DRAIN=off")
	release := server.Hold("Bob, first.")
	r.Start().Speak("Bob, first.")
	r.Speak("Stella, second.")
	awaitCalls(r, server, 2)
	r.Until("the second text", func() bool { return r.Count("voice_notes WHERE note LIKE '%second%'") == 1 })
	r.Say("@Kimmy typed words do not wait")
	r.Until("Kimmy's turn", func() bool { return r.Count("turns WHERE NOT open") == 1 })
	r.Stop()
	release()
	r.Start().Settle()
	r.Restart()
	r.Settle()
	notices := r.By("Postern", r.General)
	assert.Equal(t, "notices", len(notices), 2)
	assert.Contains(t, notices[0].Content, "first")
	assert.Equal(t, "turns", len(r.Agents.Woken()), 3)
	assert.Equal(t, "calls, with the one that was cut off", len(server.Heard()), 3)
	assert.Equal(t, "rows", r.Count("ledger WHERE kind = 'voice'"), 3)
}

func TestMissedVoiceNoteIsPaidForOnlyIfItIsRecent(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe()
	r.Start().Settle()
	r.Stop()
	r.Speak("Bob, are you there?")
	r.Start().WantWoken("bob")
	r.Stop()
	old := r.Speak("Stella, are you there?")
	r.Set("", "POSTERN_CATCH_UP=off")
	r.Start().Reacted(old, "⌛")
	r.Speak("Kimmy, now.")
	r.WantWoken("bob", "kimmy")
	assert.Equal(t, "calls", len(server.Heard()), 2)
}

func TestDeletedVoiceNoteIsDropped(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe()
	server.Hold("Bob, oops.")
	note := r.Start().Speak("Bob, oops.")
	awaitCalls(r, server, 1)
	r.Discord.Delete(note.ID)
	r.WantWoken()
	assert.Equal(t, "notices", len(r.By("Postern", r.General)), 0)
}

func TestDamagedVoiceNoteStopsNoOtherWork(t *testing.T) {
	r := harness.NewParallel(t)
	r.Transcribe()
	r.Start().Stop()
	r.Exec("INSERT INTO voice_notes VALUES (1, '{}')")
	r.Start().Speak("Bob, hello.")
	r.WantWoken("bob")
}

func TestVoiceNoteIsInTheLedger(t *testing.T) {
	for _, tt := range []struct{ price, usage, row, shown string }{
		{"minute=0.6", `{"cost":0.002}`, "cost = 2000 AND source = 'reported'", "reported"},
		{"minute=0.6", `{}`, "cost = 30000", "POSTERN_TRANSCRIBE_PRICE"},
		{"minute=0.6", `{"type":"duration","seconds":4}`, "cost = 40000", "$0.04"},
		{"input=6, output=10", `{"type":"tokens","input_tokens":100,"output_tokens":10}`, "cost = 700 AND fresh = 100", "100"},
		{"input=6, output=10", `{}`, "cost IS NULL", "unknown"},
		{"", `{}`, "cost IS NULL", "To price voice notes"},
	} {
		t.Run(tt.price+tt.usage, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Transcribe("POSTERN_TRANSCRIBE_PRICE=" + tt.price)
			note := r.Start().Speak(`{"text":"Hello.","usage":` + tt.usage + `}`)
			r.Settle()
			assert.Equal(t, "rows", r.Count(fmt.Sprintf("ledger WHERE kind = 'voice' AND model = 'whisper-1' AND chain = '%s' AND %s", note.ID, tt.row)), 1)
			report := harness.Call(r, usage.Ask, usage.Request{}).String()
			assert.Contains(t, report, "voice notes", tt.shown)
			assert.NotContains(t, report, "AGENT_PRICE")
		})
	}
}

func TestTranscriptionKeyReachesNoChildProcess(t *testing.T) {
	r := harness.NewParallel(t)
	r.Transcribe("POSTERN_TRANSCRIBE_API_KEY=sk-0123456789abcdef", "POSTERN_SHARED_KEYS=POSTERN_TRANSCRIBE_API_KEY")
	r.Script("bob", `echo "key ${POSTERN_TRANSCRIBE_API_KEY:-absent}"`)
	r.Start().Speak("Bob, what do you have?")
	r.Hear("Bob", r.General, "key absent")
}

func TestAMissedSpokenHaltComesBeforeTheWorkThatItFollowed(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe()
	release := server.Hold("Halt.")
	r.Start().Stop()
	r.Say("@Bob deploy")
	r.Speak("Halt.")
	r.Start()
	awaitCalls(r, server, 1)
	r.Say("@Stella typed later")
	r.Until("Stella's turn", func() bool { return r.Count("turns WHERE profile = 'stella' AND NOT open") == 1 })
	release()
	r.WantWoken("stella")
}

func TestASpokenHaltThatIsHeardAfterItsResumeLeavesNoHalt(t *testing.T) {
	r := harness.NewParallel(t)
	server := r.Transcribe()
	release := server.Hold("Halt.")
	turn := r.Start().Busy("bob", r.General)
	r.Speak("Halt.")
	r.Say("RESUME")
	r.Sync()
	release()
	harness.Await(t, "the turn to end", turn.Context.Done())
	r.Settle()
	assert.Equal(t, "halts", r.Count("halts"), 0)
}
