//go:build bench

package bench

import (
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

const (
	halts   = 5
	waiting = 2000 // For each of two profiles.
)

func (r *results) measureHalt(b *testing.B) {
	for range halts {
		request, tree := timeHalt(b)
		r.request, r.tree = append(r.request, request), append(r.tree, tree)
	}
}

// timeHalt types HALT at the worst moment, and returns how long a request and a process tree outlive it.
func timeHalt(b *testing.B) (request, tree time.Duration) {
	r := rig.New(b, withoutSpecCheck)
	hang, began := rig.Hang()
	r.Agents.Answer("stella", hang)
	r.Agents.Answer("kimmy", rig.Say("This reply meets a rate limit."))
	r.Script("bob", harness.Stubborn)
	r.Start().Say("@Stella @Bob work hard")
	defer r.Kill()
	turn := rig.Await(b, "the request", began)
	pids := r.StubbornPIDs("profiles/bob")

	limit := r.Discord.Inject(sandbox.Fault{Answer: sandbox.GloballyLimited(time.Minute)})
	r.Say("@Kimmy hello")
	r.Wait("the rate limit", func() bool { return limit.Hits() > 0 })
	for range waiting {
		r.Say("@Stella @Bob and another thing")
	}
	r.Until("the queue", func() bool { return r.Count("turns WHERE state = 'waiting'") >= 2*waiting })

	defer pauseGC()()
	typed := time.Now()
	r.Say("HALT")
	rig.Await(b, "the request to be cancelled", turn.Context.Done())
	request = time.Since(typed)
	r.Until("the process tree to die", func() bool { return !harness.AnyAlive(pids) })
	return request, time.Since(typed)
}
