package route

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"postern/adapters"
	"postern/breaker"
	"postern/internal/work"
)

var (
	pair = []string{"bob AGENT_FALLBACK=spare AGENT_TIMEOUT=10m", "spare AGENT_HIDDEN=true"}
	trio = []string{"bob AGENT_FALLBACK=spare", "spare AGENT_FALLBACK=last AGENT_API_KEY=spare-secret-key", "last"}
)

// showsThenFails returns a behaviour that fails after it has used its output.
func showsThenFails(show func(context.Context, adapters.Output)) behaviour {
	return func(ctx context.Context, out adapters.Output) (adapters.Reply, error) {
		show(ctx, out)
		return adapters.Reply{}, errRefused
	}
}

func TestATurnFallsBackBeforeAnyOutput(t *testing.T) {
	for name, b := range map[string]behaviour{
		"a failure":      fails(errRefused),
		"a time-out":     hangs,
		"an empty reply": replies(adapters.Reply{Text: " \n"}),
		"a blank draft":  showsThenFails(func(_ context.Context, out adapters.Output) { out.Draft("\n") }),
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, func(_ *testing.T, f *fixture) {
				f.does("bob", b)
				f.wantAnswer("bob", "bob", "spare")
			})
		})
	}
}

func TestATurnStaysWithARouteThatHasShownAnything(t *testing.T) {
	for name, show := range map[string]func(context.Context, adapters.Output){
		"a draft":     func(_ context.Context, out adapters.Output) { out.Draft("So") },
		"a status":    func(_ context.Context, out adapters.Output) { out.Status("Editing") },
		"an approval": func(ctx context.Context, out adapters.Output) { out.Approve(ctx, adapters.Approval{}) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, pair, func(t *testing.T, f *fixture) {
				f.does("bob", showsThenFails(show))
				_, err := f.turn(t.Context(), "bob")
				wantEqual(t, "the error", err, errRefused)
				f.wantAsked("bob")
			})
		})
	}
}

func TestSilenceAndFilesAreAnswers(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		for _, reply := range []adapters.Reply{{Text: "NO_REPLY"}, {Files: []adapters.File{{Name: "chart.png"}}}} {
			f.does("bob", replies(reply))
			_, err := f.turn(t.Context(), "bob")
			must(t, err)
			f.wantAsked("bob")
		}
	})
}

func TestAHaltNeitherFallsBackNorCountsAgainstARoute(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		f.does("bob", hangs)
		for range breaker.CircuitFailures + 1 {
			ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errHalted)
			_, err := f.turn(ctx, "bob")
			cancel()
			wantEqual(t, "the error", err, errHalted)
			f.wantAsked("bob")
		}
		f.wantHealth("bob", "")
	})
}

func TestEachRouteHasItsOwnTimeOut(t *testing.T) {
	simulate(t, []string{"bob AGENT_FALLBACK=spare AGENT_TIMEOUT=1m", "spare AGENT_TIMEOUT=3m"}, func(t *testing.T, f *fixture) {
		f.does("bob", hangs)
		f.does("spare", hangs)
		began := time.Now()
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "time-out after 1m0s", "Its fallback spare: time-out after 3m0s")
		wantEqual(t, "the wait", time.Since(began), 4*time.Minute)
	})
}

func TestAWaitForALeaseIsNoPartOfTheTimeOut(t *testing.T) {
	simulate(t, []string{"bob AGENT_TIMEOUT=1m"}, func(t *testing.T, f *fixture) {
		f.does("bob", func(ctx context.Context, out adapters.Output) (adapters.Reply, error) {
			resume := work.PauseTimeouts(ctx)
			time.Sleep(time.Hour)
			resume()
			return hangs(ctx, out)
		})
		began := time.Now()
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "time-out after 1m0s")
		wantEqual(t, "the wait", time.Since(began), time.Hour+time.Minute)
	})
}

func TestAFailureNamesEveryCauseAndNoSecret(t *testing.T) {
	simulate(t, trio, func(t *testing.T, f *fixture) {
		f.does("bob", fails(errors.New(strings.Repeat("very ", 1000))))
		f.does("spare", fails(errors.New("rejected spare-secret-key"+strings.Repeat(" and", 1000))))
		f.does("last", fails(errors.New("at its rate limit"+strings.Repeat(" still", 1000))))
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "very", "Its fallback spare: rejected", "Its fallback last: at its rate limit")
		if text := err.Error(); strings.Contains(text, "spare-secret-key") || utf8.RuneCountInString(text) > causesLength {
			t.Errorf("too long, or with a secret: %s", text)
		}
	})
}

func TestAFallbackThatDoesNotLoadIsNamed(t *testing.T) {
	simulate(t, []string{"bob AGENT_FALLBACK=spare", "spare AGENT_TIMEOUT=soon"}, func(t *testing.T, f *fixture) {
		f.wantAnswer("bob", "bob")
		f.does("bob", fails(errRefused))
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "refused", "Its fallback spare: its profile is off")
	})
}

func TestAnOpenCircuitSparesTheRouteUntilATrialSucceeds(t *testing.T) {
	simulate(t, pair, func(_ *testing.T, f *fixture) {
		f.does("bob", fails(errRefused))
		for range breaker.CircuitFailures {
			f.wantAnswer("bob", "bob", "spare")
		}
		f.wantAnswer("bob", "spare")
		time.Sleep(breaker.CircuitRest + time.Second)
		f.wantAnswer("bob", "bob", "spare")
		f.wantAnswer("bob", "spare")

		f.does("bob", nil)
		time.Sleep(breaker.CircuitRest + time.Second)
		f.wantAnswer("bob", "bob")
		f.wantHealth("bob", "")
	})
}

func TestARouteThatSeemsDownIsTriedWhenNoOtherAnswers(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		f.does("bob", fails(errRefused))
		for range breaker.CircuitFailures {
			f.wantAnswer("bob", "bob", "spare")
		}
		f.does("spare", fails(errors.New("bad key")))
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "refused the connection. Its fallback spare: bad key")
		f.wantAsked("spare", "bob")

		f.does("bob", nil)
		f.wantAnswer("bob", "spare", "bob")
		f.wantAnswer("bob", "bob")
	})
}

func TestProfilesShareTheCircuitOfTheirFallback(t *testing.T) {
	simulate(t, trio, func(_ *testing.T, f *fixture) {
		f.does("bob", fails(errRefused))
		f.does("spare", fails(errRefused))
		for range breaker.CircuitFailures {
			f.wantAnswer("spare", "spare", "last")
		}
		f.wantAnswer("bob", "bob", "last")
	})
}
