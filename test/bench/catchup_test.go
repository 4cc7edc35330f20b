//go:build bench

package bench

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

const (
	largeChannels = 500
	largeThreads  = 2000
	trafficRate   = 50 // Messages a second.
	// identifyPace is how long Discord makes a bot wait between sessions.
	identifyPace = 5 * time.Second
)

var twoSeconds = target{"within 2 s", func(seconds float64) bool { return seconds <= 2 }}

// A largeServer has Discord's rate limits, and Postern running on it.
type largeServer struct {
	*rig.Rig
	b      *testing.B
	places []string // The channels, and then the threads.
}

// BenchmarkCatchUp prints the table of catch-up in docs/performance.md.
func BenchmarkCatchUp(b *testing.B) {
	useBinary(b)
	s := startLargeServer(b)
	var text strings.Builder
	t := table{tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)}
	t.row("Measure", "Postern", "Target", "Result")
	t.row("---", "---", "---", "---")
	seconds := func(name string, d time.Duration, want target) {
		t.row(name, fmt.Sprintf("%.2f s", d.Seconds()), want.text, want.verdict(d.Seconds()))
	}

	answer, requests := s.restart()
	seconds("Restart that missed little, to the first answer", answer, twoSeconds)
	t.row("Requests until it has read everything", fmt.Sprint(requests), "", "")
	halt, asked, all := s.loseSession()
	seconds("Lost session, from the socket's return to the HALT", halt, twoSeconds)
	seconds("An answer in the channel that is last in line", asked, target{})
	t.row("Everything read, under 50 messages a second", fmt.Sprintf("%.0f s", all.Seconds()), "it ends", "met") // Otherwise loseSession has failed.
	t.row("Responses of 429", fmt.Sprint(s.Discord.Counters().RateLimited), "", "")
	_ = t.Flush() // A Builder cannot fail.
	fmt.Print("\n", text.String(), "\n")
}

func startLargeServer(b *testing.B) *largeServer {
	s := &largeServer{b: b, Rig: rig.New(b, withoutSpecCheck, func(o *sandbox.Options) { o.Limits = sandbox.DiscordLimits() })}
	for i := range largeChannels {
		s.places = append(s.places, s.Discord.AddChannel(s.Discord.Guild(), fmt.Sprint("channel-", i)))
	}
	for i := range largeThreads {
		s.places = append(s.places, s.Discord.StartThread(s.You, s.places[i%largeChannels], fmt.Sprint("thread-", i)))
	}
	s.Agents.Answer("bob", rig.Say("Yes."))
	s.Agents.Answer("kimmy", rig.Say("Here too."))
	s.Start()
	s.writeEverywhere()
	s.Settle()
	s.awaitCaughtUp()
	return s
}

func (s *largeServer) writeEverywhere() {
	for _, place := range s.places {
		s.Discord.Post(s.You, place, chatter)
	}
}

func (s *largeServer) awaitCaughtUp() {
	for end := time.Now().Add(10 * time.Minute); s.Count("gaps") > 0; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			s.b.Fatal("Postern does not catch up")
		}
	}
}

// restart times the answer to a missed mention, from the launch of the process.
func (s *largeServer) restart() (answer time.Duration, requests int) {
	s.Kill()
	time.Sleep(identifyPace)
	s.Discord.Post(s.You, s.places[1], "@Bob are you there?")
	for _, place := range s.places[2:12] {
		s.Discord.Post(s.You, place, chatter)
	}
	before, began := s.Discord.Counters().Requests, time.Now()
	s.Launch()
	s.Hear("Bob", s.places[1], "")
	answer = time.Since(began)
	s.awaitCaughtUp()
	return answer, s.Discord.Counters().Requests - before
}

// loseSession has Postern miss a HALT and then a message in every place, and go on under steady traffic.
func (s *largeServer) loseSession() (halt, asked, all time.Duration) {
	turn := s.Busy("stella", s.General)
	time.Sleep(identifyPace)
	s.Discord.ForgetSessions()
	s.Say("HALT")
	s.writeEverywhere()

	sessions := s.Discord.Counters().Identifies
	stop := s.startTraffic()
	s.Discord.Interrupt(sandbox.Drop())
	s.Wait("the socket's return", func() bool { return s.Discord.Counters().Identifies > sessions })
	returned := time.Now()
	rig.Await(s.b, "the turn to be cancelled", turn.Context.Done())
	halt = time.Since(returned)

	time.Sleep(identifyPace)
	began := time.Now()
	s.Discord.Post(s.You, s.places[0], "@Kimmy and here?")
	s.Hear("Kimmy", s.places[0], "")
	asked = time.Since(began)

	s.awaitCaughtUp()
	all = time.Since(returned)
	stop()
	s.wantAllStored()
	return halt, asked, all
}

// startTraffic posts trafficRate messages a second, all over the server, until it is stopped.
func (s *largeServer) startTraffic() (stop func()) {
	var posting sync.WaitGroup
	done, tick := make(chan struct{}), time.NewTicker(time.Second/trafficRate)
	posting.Go(func() {
		for i := len(s.places) - 1; ; i = (i + len(s.places) - 1) % len(s.places) {
			select {
			case <-tick.C:
				s.Discord.Post(s.You, s.places[i], chatter)
			case <-done:
				return
			}
		}
	})
	return func() { close(done); posting.Wait(); tick.Stop() }
}

func (s *largeServer) wantAllStored() {
	posted := 0
	for _, place := range s.places {
		for _, m := range s.By("you", place) {
			if m.Content == chatter {
				posted++
			}
		}
	}
	s.Sync()
	if stored := s.Count("messages WHERE text = '" + chatter + "'"); stored != posted {
		s.b.Fatalf("%d of %d messages are stored", stored, posted)
	}
}
