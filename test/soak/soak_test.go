// Package soak keeps the real binary busy while killing it and failing its
// Discord, and then audits what people and agents saw.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/internal/harness"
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
	hold   bool          // It dies in the middle of every kind of work.
}

// lifetimes has one kill in six wait until every kind of work is under way. The others hit whatever is running.
var lifetimes = []lifetime{
	{span: 1500 * time.Millisecond, during: post}, // Long enough to retry what the last process left.
	{span: 150 * time.Millisecond},                // Still starting.
	{span: 700 * time.Millisecond, during: post},
	{span: 700 * time.Millisecond, during: edit},
	{span: 2500 * time.Millisecond, hold: true},
	{span: 700 * time.Millisecond, during: remove},
}

// A soakRun is one run of the soak test. The seed fixes its choices, but not how they interleave
// with Postern's work, so each run tries new moments.
type soakRun struct {
	*rig.Rig
	t            *testing.T
	random       *rand.Rand
	channels     []string
	agents       *recordingAgent
	questions    []question
	injected     []*sandbox.Injection
	socketFaults int
	caught       map[string]int

	// The other work.
	lab, runChannel, councilChannel string
	lateThreads                     []string
	jobs                            []*job
	runs, motions                   []request
	council                         *harness.Council
	teamChannel                     string
	projects                        []*project
	refusedReminders                sync.Map // By the id of the turn that asked.

	// What the kills have left.
	launched             time.Time // When the last gateway was.
	logged               int       // Where its log begins.
	scratch              string
	hits                 map[kind]int
	orphans              int
	leftovers, survivors leftovers
	storedAnswers        map[string]bool
}

// soak returns how many of the kills fell during each kind of request.
func soak(t *testing.T, kills int) (caught map[string]int) {
	s := newSoakRun(t)
	for i := range kills {
		l := lifetimes[i%len(lifetimes)]
		if l.hold {
			s.holdWork()
		}
		if i > 0 {
			s.launch()
		}
		s.keepBusy(l)
		s.Kill()
		s.inspectKill()
		if l.hold {
			s.releaseWork()
		}
		for range s.random.IntN(3) {
			s.ask("question") // For catch-up to find.
		}
		s.forgetIdentifies()
	}
	s.schedule("manual")
	s.launch()
	failed := s.clearFaults()
	s.Sync()
	s.Until("the jobs to end", func() bool { return s.Count("job_runs WHERE state = 'running'") == 0 })
	s.finishProjects()
	s.Stop()

	e := s.gatherEvidence()
	t.Logf("seed %d: %d kills (%d during a post, %d an edit, %d a deletion), %d socket faults, %d faulty requests",
		*seed, kills, s.caught[post], s.caught[edit], s.caught[remove], s.socketFaults, failed)
	t.Logf("%d addressed messages, %d replies that grew from drafts; turns: %v", len(e.questions), e.edited, e.outcomes())
	t.Logf("%d runs of jobs, %d of the pipeline, %d deliberations, %d projects; kills that hit each kind of work: %v; %d processes left behind",
		len(e.jobTurns), len(e.runs), len(e.motions), len(e.projects), s.hits, s.orphans)
	requests := slices.Concat(e.runs, e.motions)
	givenUp := e.countGivenUp(requests)
	t.Logf("%d runs and deliberations were given up after too many restarts", givenUp)
	if givenUp > len(requests)/10 {
		t.Error("that is over a tenth of them, so their work has stalled")
	}
	s.wantHits()
	for _, finding := range e.audit() {
		t.Error(finding)
	}
	return s.caught
}

func newSoakRun(t *testing.T) *soakRun {
	r := rig.New(t, func(o *sandbox.Options) { o.Heartbeat = 500 * time.Millisecond })
	s := &soakRun{
		Rig: r, t: t, random: rand.New(rand.NewPCG(*seed, 0)), scratch: filepath.Join(t.TempDir(), "copy"),
		caught: map[string]int{}, hits: map[kind]int{}, storedAnswers: map[string]bool{},
	}
	s.agents = &recordingAgent{random: rand.New(rand.NewPCG(*seed, 1)), ping: r.You.Mention()}
	r.Set("", "LOOP_MAX_TURNS=1000", "LOOP_MAX_TURNS_PER_HOUR=100000", "LOOP_STALE_TURNS=0")
	r.Env = append(r.Env, "TMPDIR="+t.TempDir()) // A killed gateway leaves files there.
	s.addWork()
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
	switch l.during {
	case edit:
		s.ask(slowQuestion)
	case remove:
		s.ask(pingQuestion)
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
		s.requestWork()
		time.Sleep(tick)
	}
	if l.hold {
		s.awaitHeldWork()
	}
	if l.during != "" {
		s.holdRequest(l.during)
	}
}

func (s *soakRun) ask(what string) {
	s.askIn(pick(s.random, s.channels...), pick(s.random, profiles...), what)
}

func (s *soakRun) askIn(channel, profile, what string) {
	text := fmt.Sprintf("%s %d?", what, len(s.questions))
	s.questions = append(s.questions, question{s.post(channel, "@"+profile+" "+text), profile, text})
}

func (s *soakRun) post(channel, text string, options ...sandbox.PostOption) (id string) {
	// Only echoes are lost: nothing can find a person's message that a
	// healthy session leaves out without a gap in its sequence.
	s.Discord.LoseEvents("MESSAGE_CREATE", 0)
	return s.Discord.Post(s.You, channel, text, options...).ID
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

// forgetIdentifies makes each process start as on a new day, by its own count and by Discord's.
// Past either daily budget of sessions Postern rightly waits.
func (s *soakRun) forgetIdentifies() {
	if s.Discord.Counters().Identifies < 250 {
		return // Opening the database does its crash recovery, which is Postern's to do.
	}
	s.Exec("DELETE FROM identifies")
	s.Discord.RenewIdentifyBudget()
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
