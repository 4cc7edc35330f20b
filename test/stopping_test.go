package test

import (
	"strings"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

// Every way to give an order has the same effect in each scope, and outlasts the process.
func TestHaltAndResume(t *testing.T) {
	t.Parallel()
	type order func(r *rig.Rig, verb, scope string)
	for way, give := range map[string]order{
		"typed": func(r *rig.Rig, verb, scope string) {
			r.Say(strings.ToUpper(verb) + map[string]string{"profile": " @Bob", "all": " all"}[scope])
		},
		"slash command": func(r *rig.Rig, verb, scope string) {
			r.Slash(r.You, verb, map[string]sandbox.Args{"profile": {"scope": "bob"}, "all": {"scope": "all"}}[scope])
		},
		"command line": func(r *rig.Rig, verb, scope string) {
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
				r := newRig(t)
				r.Set("stella", noReports)
				r.Start()
				turn := r.Busy("bob", r.Discord.StartThread(r.You, r.General, "a thread"))
				give(r, "halt", scope)
				harness.Await(t, "Bob's request to be cancelled", turn.Context.Done())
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

				give(r, "resume", scope)
				r.WantWoken(woken...)
				r.Say("@Stella ask Bob")
				r.WantWoken(append(woken, "stella", "bob")...)
			})
		}
	}
}

// How fast it does so is for `make bench` to say. Here it must not wait for the queue or for Discord.
func TestHaltKillsAProcessTreePastALongQueueAndRateLimits(t *testing.T) {
	r := newRig(t)
	r.Script("bob", harness.Stubborn)
	r.Start().Say("@Bob work hard")
	pids := r.StubbornPIDs("profiles/bob")
	r.Discord.Inject(sandbox.Fault{Answer: sandbox.GloballyLimited(time.Hour)})
	// Postern's queues hold 1,536. It would read any more from history, which the rate limit forbids.
	for range 1500 {
		r.Say("@Bob and this")
	}
	r.Say("HALT all")
	r.Until("the processes to die", func() bool { return !harness.AnyAlive(pids) })
	r.Sync()
	assert.Equal(t, "open turns", r.Count("turns WHERE open"), 0)
	assert.Equal(t, "turns begun", r.Count("turns WHERE attempts > 0"), 1)
}

func TestTheCountGoesOn(t *testing.T) {
	t.Parallel()
	for name, disturb := range map[string]func(*rig.Rig, string){
		"across a restart": func(r *rig.Rig, _ string) { r.Kill(); r.Start() },
		"while people chat, pin and rename": func(r *rig.Rig, thread string) {
			r.Discord.Pin(r.You, r.Discord.Post(r.Guest, thread, "lunch, anyone?").ID)
			r.Discord.Post(r.You, thread, r.Guest.Mention()+" at noon")
			r.Discord.Rename(thread, "renamed")
			r.Sync()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Set("", "LOOP_MAX_TURNS=6")
			r.Start()
			midway, goOn := make(chan bool, 1), make(chan bool)
			r.Agents.Answer("stella", harness.Work("@Bob", 100))
			r.Agents.Answer("bob", func(turn rig.Turn) string {
				if turn.Number == 1 {
					midway <- true
					<-goOn
				}
				return harness.Work("@Stella", 100)(turn)
			})
			thread := r.Discord.StartThread(r.You, r.General, "migration")
			r.Discord.Post(r.You, thread, "@Stella migrate every table")
			rig.Await(t, "the middle of the chain", midway)
			disturb(r, thread)
			close(goOn)
			r.Hear("Postern", thread, "after 6 turns")
			assert.Equal(t, "replies", len(r.By("Stella", thread))+len(r.By("Bob", thread)), 7)
		})
	}
}
