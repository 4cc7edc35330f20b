package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

func wantCancelled(t *testing.T, turn rig.Turn) {
	t.Helper()
	rig.Await(t, turn.Profile+"'s request to be cancelled", turn.Context.Done())
}

func TestHaltCancelsTheTurnAndDropsThoseWaiting(t *testing.T) {
	r := newRig(t)
	r.Set("", "DISCORD_ALLOWED_USERS=*")
	turn := r.Start().Busy("bob", r.General)
	for i := range 5 {
		r.Discord.Post(r.Discord.AddPerson(fmt.Sprint("person", i)), r.General, "@Bob me too")
	}
	r.Discord.Post(r.Guest, r.General, "halt")
	wantCancelled(t, turn)
	r.WantNotice("Halted #general")
	r.Say("RESUME")
	r.WantWoken("bob")
	assert.Equal(t, "late posts", len(r.By("Bob", r.General)), 0)
}

// Every way to give an order has the same effect in each scope, and outlasts the process.
func TestHaltAndResume(t *testing.T) {
	type order func(t *testing.T, r *rig.Rig, verb, scope string)
	for way, give := range map[string]order{
		"typed": func(_ *testing.T, r *rig.Rig, verb, scope string) {
			r.Say(strings.ToUpper(verb) + map[string]string{"profile": " @Bob", "all": " all"}[scope])
		},
		"slash command": func(t *testing.T, r *rig.Rig, verb, scope string) {
			r.Slash(r.You, verb, map[string]sandbox.Args{"profile": {"scope": "bob"}, "all": {"scope": "all"}}[scope])
		},
		"command line": func(_ *testing.T, r *rig.Rig, verb, scope string) {
			r.Postern(append([]string{verb}, map[string][]string{"profile": {"bob"}, "channel": {"--channel", "general"}}[scope]...)...)
		},
	} {
		// Whom a person then wakes by asking Stella, who asks Bob, in #general and in #research.
		for scope, woken := range map[string][]string{
			"channel": {"stella", "stella", "bob"},
			"profile": {"stella", "stella"},
			"all":     {},
		} {
			t.Run(way+"/"+scope, func(t *testing.T) {
				r := newRig(t).Start()
				turn := r.Busy("bob", r.Discord.StartThread(r.You, r.General, "a thread"))
				give(t, r, "halt", scope)
				wantCancelled(t, turn)
				r.Settle()
				r.Kill()
				assert.Equal(t, "halts", r.Start().Metric(`postern_halted{scope="`+scope+`"}`), 1)

				r.Agents.Answer("stella", func(rig.Turn) string { return "@Bob over to you" })
				for _, channel := range []string{"general", "research"} {
					r.Discord.Post(r.You, r.Discord.Channel(channel), "@Stella ask Bob")
					r.Settle()
				}
				woken := append([]string{"bob"}, woken...)
				r.WantWoken(woken...)

				give(t, r, "resume", scope)
				r.WantWoken(woken...)
				r.Say("@Stella ask Bob")
				r.WantWoken(append(woken, "stella", "bob")...)
			})
		}
	}
}

func TestAMessageRefusedByAHaltGetsAReaction(t *testing.T) {
	r := newRig(t).Start()
	r.Say("@Bob HALT")
	r.Reacted(r.Say("@Bob are you there?"), "⏸️")
	r.WantWoken()
}

func TestWhoMayHaltAndResume(t *testing.T) {
	r := newRig(t)
	member := r.Discord.AddPerson("member")
	r.Set("", "DISCORD_ALLOWED_USERS="+member.ID)
	r.Start()
	halts := func() int { r.Settle(); return r.Count("halts") }

	r.Discord.Post(r.Guest, r.General, "HALT")
	r.Discord.Post(member, r.General, "HALT all")
	r.Discord.Post(member, r.General, "HALT @Bob")
	assert.Contains(t, r.Slash(r.Guest, "halt", nil), "takes orders from you")
	assert.Equal(t, "halts without the right", halts(), 0)

	r.Discord.Post(member, r.General, "!halt")
	r.Discord.Post(member, r.General, "RESUME")
	assert.Contains(t, r.Slash(member, "resume", nil), "Only an operator")
	r.Discord.Edit(r.Say("hello").ID, "RESUME")
	assert.Equal(t, "halts after vain attempts to resume", halts(), 1)
	assert.Contains(t, r.Slash(member, "status", nil), "HALTED: #general")
}

func TestAHaltDeliveredAgainDoesNotUndoItsResume(t *testing.T) {
	r := newRig(t).Start()
	halt := r.Say("HALT all")
	r.Say("RESUME all")
	turn := r.Busy("bob", r.General)
	r.Discord.Redeliver(halt.ID)
	r.Sync()
	assert.Equal(t, "halts", r.Count("halts"), 0)
	assert.Equal(t, "the turn's end", turn.Context.Err(), nil)
}

func TestAPlainStopEndsTheChainAndLeavesNoHalt(t *testing.T) {
	for _, text := range []string{"stop", "@Bob stop!", "@Bob you are in a loop, stop"} {
		t.Run(text, func(t *testing.T) {
			r := newRig(t).Start()
			turn := r.Busy("bob", r.General)
			r.Say(text)
			wantCancelled(t, turn)
			r.WantNotice("Stopped")
			r.Agents.Answer("stella", rig.Say("@Bob something else"))
			r.Say("@Stella go")
			r.WantWoken("bob", "stella", "bob")
		})
	}
}

func TestOrdinarySentencesStopNothing(t *testing.T) {
	r := newRig(t).Start()
	turn := r.Busy("bob", r.General)
	for _, text := range []string{"how do I stop nginx?", "don't stop", "the halting problem", "halt the deploy if tests fail"} {
		r.Say(text)
		r.Say("@Bob " + text)
	}
	r.Sync()
	assert.Equal(t, "the turn's end", turn.Context.Err(), nil)
	assert.Equal(t, "waiting turns", r.Count("turns WHERE state = 'waiting'"), 4)
}

func TestAnAgentsHaltEndsItsOwnChainOnly(t *testing.T) {
	r := newRig(t).Start()
	other := r.Busy("kimmy", r.General)
	r.Agents.Answer("stella", rig.Say("@Bob go on"))
	r.Agents.Answer("bob", rig.Say("HALT"))
	r.Say("@Stella go")
	r.Hear("Bob", r.General, "HALT")
	r.Sync()
	assert.Equal(t, "turns", r.Count("turns"), 3)
	assert.Equal(t, "halts", r.Count("halts"), 0)
	assert.Equal(t, "the other turn's end", other.Context.Err(), nil)
}

func TestHaltDropsTheRestOfAReply(t *testing.T) {
	r := newRig(t).Start()
	onTheWire := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Hold: true})
	r.Agents.Answer("stella", rig.Say("@Bob "+strings.Repeat("Much to say. ", 400)))
	r.Say("@Stella go")
	r.Wait("the first part", func() bool { return onTheWire.Hits() == 1 })
	r.Say("HALT")
	r.Hear("Postern", r.General, "Halted")
	onTheWire.Clear()
	r.WantWoken("stella")
	if n := len(r.By("Stella", r.General)); n > 1 {
		t.Errorf("%d parts were posted, want at most the one that was on the wire", n)
	}
}

// How fast it does so is for `make bench` to say. Here it must not wait for the queue or for Discord.
func TestHaltKillsAProcessTreePastALongQueueAndRateLimits(t *testing.T) {
	r := newRig(t)
	r.Script("bob", harness.Stubborn)
	r.Start().Say("@Bob work hard")
	pids := r.StubbornPIDs("profiles/bob")
	r.Discord.Inject(sandbox.Fault{Answer: sandbox.GloballyLimited(time.Hour)})
	for range 2000 {
		r.Say("@Bob and this")
	}
	r.Say("HALT all")
	r.Until("the processes to die", func() bool { return !harness.AnyAlive(pids) })
	r.Sync()
	assert.Equal(t, "open turns", r.Count("turns WHERE open"), 0)
	assert.Equal(t, "turns begun", r.Count("turns WHERE attempts > 0"), 1)
}

func TestASlowAgentDelaysNoOther(t *testing.T) {
	r := newRig(t).Start()
	r.Busy("bob", r.General)
	r.Agents.Answer("kimmy", rig.Say("Right here."))
	r.Say("@Kimmy are you free?")
	r.Hear("Kimmy", r.General, "Right here.")
}

func TestDeletingAWaitingMessageDropsItsTurn(t *testing.T) {
	r := newRig(t).Start()
	r.Busy("bob", r.General)
	m := r.Say("@Bob drop the database")
	r.Discord.Delete(m.ID)
	r.Sync()
	assert.Contains(t, r.Postern("why", m.ID), "its message was deleted")
}
