//go:build bench

package bench

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/prometheus/procfs"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

const (
	burstSize = 20_000
	chatter   = "I looked at the deploy this morning and it seems fine, but let us keep an eye on the queue."
	// pause separates one exchange from the next, so that each finds the subject idle.
	pause = 10 * time.Millisecond
)

// A subject is what is measured: Postern, or the baseline's processes. Each has
// a sandbox to itself, or it would spend time on the other's messages.
type subject struct {
	*rig.Rig
	b               *testing.B
	agents          *agents
	names, mentions []string
	pids            []int
	settle          func()
	posted, asked   int
}

func newSubject(b *testing.B, agents int, adjust ...func(*sandbox.Options)) *subject {
	s := &subject{Rig: rig.New(b, slices.Insert(adjust, 0, withoutSpecCheck)...), b: b, agents: startAgents(b), names: []string{"stella", "bob", "kimmy"}}
	for len(s.names) < agents {
		s.names = append(s.names, fmt.Sprint("agent", len(s.names)))
	}
	return s
}

// withoutSpecCheck spares the sandbox from validating each request.
func withoutSpecCheck(o *sandbox.Options) { o.Observe = nil }

func startPostern(b *testing.B, profiles int) *subject {
	s := newSubject(b, profiles)
	for _, name := range s.names {
		s.Write("profiles/"+name+"/.env", "AGENT_MODEL="+name+"\nAGENT_URL="+s.agents.urlOf(name)+"\n")
		s.mentions = append(s.mentions, "@"+name)
	}
	s.pids = []int{s.Start().PID()}
	s.settle = func() {
		s.Settle()
		if stored := s.Count("messages WHERE kind = 'person'"); stored != s.posted {
			b.Fatalf("%d of %d messages are stored", stored, s.posted)
		}
	}
	return s
}

// question addresses each agent in turn.
func (s *subject) question() string {
	s.asked++
	i := s.asked % len(s.names)
	return s.mentions[i] + " " + s.agents.ask(s.names[i])
}

func (s *subject) say(text string) sandbox.Message {
	s.posted++
	return s.Say(text)
}

// latencies times n exchanges, from the post to the agent's having read the request.
func (s *subject) latencies(n int) (times []time.Duration) {
	defer pauseGC()()
	for range n {
		time.Sleep(pause)
		text, began := s.question(), time.Now()
		m := s.say(text)
		times = append(times, rig.Await(s.b, "the request", s.agents.arrived).Sub(began))
		s.Wait("the reply", func() bool { return len(s.Discord.MessagesAfter(s.General, m.ID)) > 0 })
	}
	return times
}

// burst times burstSize messages until the last that is addressed has reached
// its agent. The subject is paused while they are posted, so that the
// sandbox's work is not on the clock.
func (s *subject) burst() time.Duration {
	const oneIn = 100
	s.signal(syscall.SIGSTOP)
	for range burstSize / oneIn {
		for range oneIn - 1 {
			s.say(chatter)
		}
		s.say(s.question())
	}
	defer s.settle()
	defer pauseGC()()
	began := time.Now()
	s.signal(syscall.SIGCONT)
	for range burstSize / oneIn {
		rig.Await(s.b, "the burst's requests", s.agents.arrived)
	}
	return time.Since(began)
}

// bareSocketBurst times a burst to a client that only reads: the most that the benchmark itself can deliver.
func bareSocketBurst(b *testing.B) time.Duration {
	r := rig.New(b, withoutSpecCheck)
	conn, _, err := websocket.Dial(b.Context(), r.Discord.URL()+"/gateway?v=10&encoding=json", nil) //nolint:bodyclose // Dial owns the body.
	assert.NoError(b, err)
	defer conn.CloseNow() //nolint:errcheck // The measurement is over.
	identify := fmt.Appendf(nil, `{"op":2,"d":{"token":%q,"intents":33281,"properties":{}}}`, r.Discord.Token())
	assert.NoError(b, conn.Write(b.Context(), websocket.MessageText, identify))
	r.Wait("the session", func() bool { return r.Discord.Counters().Connected == 1 })
	for range burstSize {
		r.Say(chatter)
	}
	defer pauseGC()()
	began := time.Now()
	for range burstSize {
		_, _, err := conn.Read(b.Context())
		assert.NoError(b, err)
	}
	return time.Since(began)
}

// pauseGC keeps the benchmark's own collector out of a measurement.
func pauseGC() (release func()) {
	runtime.GC()
	percent := debug.SetGCPercent(-1)
	return func() { debug.SetGCPercent(percent) }
}

func (s *subject) signal(sig syscall.Signal) {
	for _, pid := range s.pids {
		assert.NoError(s.b, syscall.Kill(pid, sig))
	}
}

func (s *subject) cpuTime() (seconds float64) {
	for _, pid := range s.pids {
		process, err := procfs.NewProc(pid)
		assert.NoError(s.b, err)
		stat, err := process.Stat()
		assert.NoError(s.b, err)
		seconds += stat.CPUTime()
	}
	return seconds
}

// memory returns a field of the proportional set size in MiB, which counts a shared page once.
func (s *subject) memory(field string) (mib float64) {
	for _, pid := range s.pids {
		rollup, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		assert.NoError(s.b, err)
		_, line, _ := strings.Cut(string(rollup), "\n"+field+":")
		var kib float64
		_, err = fmt.Sscan(line, &kib)
		assert.NoError(s.b, err)
		mib += kib / 1024
	}
	return mib
}
