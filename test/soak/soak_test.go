// Package soak keeps the real binary busy while killing it and failing its
// Discord, and then audits what people and agents saw.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

var seed = flag.Uint64("seed", 1, "chooses the messages, the faults and the moments of the kills")

func TestMain(m *testing.M) { rig.Main(m) }

func TestNothingIsLostOrDoubledThroughAFewKills(t *testing.T) { soak(t, len(lifetimes)) }

var profiles = []string{"stella", "bob", "kimmy"}

// The requests that carry a reply.
const (
	post   = "POST /webhooks/*/*"
	edit   = "PATCH /webhooks/*/*/messages/*"
	remove = "DELETE /webhooks/*/*/messages/*"
)

// A lifetime is how long one process gets, and what it is doing when it is killed.
type lifetime struct {
	span   time.Duration // Roughly.
	during string        // A request to die in the middle of, if any.
}

var lifetimes = []lifetime{
	{1500 * time.Millisecond, post}, // Long enough to retry what the last process left.
	{150 * time.Millisecond, ""},    // Still starting.
	{700 * time.Millisecond, post},
	{700 * time.Millisecond, edit},
	{2500 * time.Millisecond, ""},
	{300 * time.Millisecond, remove},
}

// A soakRun is one run of the soak test. The seed fixes its choices, but not how they interleave
// with Postern's work, so each run tries new moments.
type soakRun struct {
	*rig.Rig
	random       *rand.Rand
	channels     []string
	agents       *recordingAgent
	questions    []question
	injected     []*sandbox.Injection
	socketFaults int
	caught       map[string]int
}

// soak returns how many of the kills fell during each kind of request.
func soak(t *testing.T, kills int) (caught map[string]int) {
	s := newSoakRun(t)
	for i := range kills {
		s.keepBusy(lifetimes[i%len(lifetimes)])
		s.Kill()
		for range s.random.IntN(3) {
			s.ask("question") // For catch-up to find.
		}
		s.forgetIdentifies(t)
		s.Launch()
	}
	failed := s.clearFaults()
	s.Settle()
	s.Stop()

	e := s.gatherEvidence(t)
	t.Logf("seed %d: %d kills (%d during a post, %d an edit, %d a deletion), %d socket faults, %d faulty requests",
		*seed, kills, s.caught[post], s.caught[edit], s.caught[remove], s.socketFaults, failed)
	t.Logf("%d addressed messages, %d replies that grew from drafts; turns: %v", len(e.questions), e.edited, e.outcomes())
	for _, finding := range e.audit() {
		t.Error(finding)
	}
	return s.caught
}

func newSoakRun(t *testing.T) *soakRun {
	r := rig.New(t, func(o *sandbox.Options) { o.Heartbeat = 500 * time.Millisecond })
	s := &soakRun{Rig: r, random: rand.New(rand.NewPCG(*seed, 0)), caught: map[string]int{}}
	s.agents = &recordingAgent{random: rand.New(rand.NewPCG(*seed, 1)), ping: r.You.Mention()}
	r.Set("", "LOOP_MAX_TURNS_PER_HOUR=100000", "LOOP_STALE_TURNS=0")
	for _, profile := range profiles {
		r.Agents.Answer(profile, s.agents.answer)
	}
	for i := range 4 {
		channel := r.Discord.AddChannel(r.Discord.Guild(), fmt.Sprint("room-", i))
		s.channels = append(s.channels, channel, r.Discord.StartThread(r.You, channel, "aside"))
	}
	r.Start()
	return s
}

// keepBusy keeps one process busy until it is time to kill it.
func (s *soakRun) keepBusy(l lifetime) {
	const tick = 30 * time.Millisecond
	if l.during == edit {
		s.ask(slowQuestion)
	}
	ticks := int(l.span / tick)
	for range ticks/2 + s.random.IntN(ticks) {
		switch n := s.random.IntN(100); {
		case n < 1:
			s.ask(slowQuestion)
		case n < 25:
			s.ask("question")
		case n < 32:
			s.failRequest()
		case n < 35:
			s.failSocket()
		case n < 39:
			s.Discord.LoseEvents("MESSAGE_CREATE", 2)
		case n < 42 && len(s.questions) > 0:
			s.Discord.Redeliver(s.questions[s.random.IntN(len(s.questions))].id)
		}
		time.Sleep(tick)
	}
	if l.during != "" {
		s.holdRequest(l.during)
	}
}

func (s *soakRun) ask(what string) {
	a := question{profile: pick(s.random, profiles...), text: fmt.Sprintf("%s %d?", what, len(s.questions))}
	// Only echoes are lost: nothing can find a person's message that a
	// healthy session leaves out without a gap in its sequence.
	s.Discord.LoseEvents("MESSAGE_CREATE", 0)
	a.id = s.Discord.Post(s.You, pick(s.random, s.channels...), "@"+a.profile+" "+a.text).ID
	s.questions = append(s.questions, a)
}

func (s *soakRun) failRequest() {
	wait := time.Duration(s.random.IntN(300)) * time.Millisecond
	f := pick(s.random,
		sandbox.Fault{Answer: sandbox.RateLimited(wait)},
		sandbox.Fault{Answer: sandbox.GloballyLimited(wait)},
		sandbox.Fault{Answer: sandbox.Status(500)},
		sandbox.Fault{Answer: sandbox.HangUp()},
		sandbox.Fault{Apply: true, Answer: sandbox.Status(502)},
		sandbox.Fault{Apply: true, Answer: sandbox.HangUp()},
		sandbox.Fault{Apply: true, Delay: wait},
	)
	const anything = ""
	s.inject(pick(s.random, post, post, post, edit, remove, "POST /channels/*/messages", "GET /channels/*/messages", anything), f)
}

func (s *soakRun) inject(request string, f sandbox.Fault) *sandbox.Injection {
	f.Method, f.Path, _ = strings.Cut(request, " ")
	f.Times = 1
	in := s.Discord.Inject(f)
	s.injected = append(s.injected, in)
	return in
}

func (s *soakRun) failSocket() {
	s.socketFaults++
	s.Discord.Interrupt(pick(s.random, sandbox.Drop(), sandbox.Drop(), sandbox.Reconnect(), sandbox.Silence(),
		sandbox.InvalidSession(true), sandbox.InvalidSession(false), sandbox.CloseWith(4000), sandbox.CloseWith(4009)))
}

// holdRequest returns while a request is on the wire, carried out or not, if such a
// request comes soon. Chance alone would seldom put a kill there.
func (s *soakRun) holdRequest(request string) {
	s.ask("question")
	held := s.inject(request, sandbox.Fault{Apply: s.random.IntN(2) == 0, Hold: true})
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.Discord.Wait(ctx, func() bool { return held.Hits() > 0 }) == nil {
		s.caught[request]++
	} else {
		held.Clear()
	}
}

// forgetIdentifies makes each process start as on a new day. Past its daily budget
// of sessions Postern rightly waits for minutes.
func (s *soakRun) forgetIdentifies(t *testing.T) {
	if s.Discord.Counters().Identifies < 250 {
		return // Opening the database does its crash recovery, which is Postern's to do.
	}
	db := s.DB()
	defer db.Close()
	if _, err := db.Exec("DELETE FROM identifies"); err != nil {
		t.Fatal(err)
	}
}

// clearFaults ends the faults, and returns how many requests met one.
func (s *soakRun) clearFaults() (hits int) {
	s.Discord.LoseEvents("MESSAGE_CREATE", 0)
	for _, in := range s.injected {
		in.Clear()
		hits += in.Hits()
	}
	return hits
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
