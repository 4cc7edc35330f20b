package route

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/adapters"
	"postern/internal/route/driver"
	"postern/internal/work"
	"postern/profiles"
)

type agentFunc func(context.Context, adapters.Turn, adapters.Output)

func (f agentFunc) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	f(ctx, turn, out)
	return adapters.Reply{Text: "done"}, nil
}

// slowOperator takes five minutes over each approval.
type slowOperator struct{ adapters.Discard }

func (slowOperator) Approve(context.Context, adapters.Approval) string {
	time.Sleep(5 * time.Minute)
	return ""
}

func TestOnlySilenceIsAStall(t *testing.T) {
	repeat := func(sign func()) {
		for range 5 {
			time.Sleep(50 * time.Second)
			sign()
		}
	}
	for name, tt := range map[string]struct {
		agent agentFunc
		want  string
	}{
		"silence":   {func(context.Context, adapters.Turn, adapters.Output) { time.Sleep(time.Minute * 30) }, "[1m0s-30m0s]"},
		"text":      {func(_ context.Context, _ adapters.Turn, o adapters.Output) { repeat(func() { o.Draft("a") }) }, ""},
		"blanks":    {func(_ context.Context, _ adapters.Turn, o adapters.Output) { repeat(func() { o.Draft(" ") }) }, "[1m0s-4m10s]"},
		"reasoning": {func(_ context.Context, t adapters.Turn, _ adapters.Output) { repeat(func() { t.Progress("") }) }, ""},
		"approval":  {func(c context.Context, _ adapters.Turn, o adapters.Output) { o.Approve(c, adapters.Approval{}) }, ""},
		"permit": {func(ctx context.Context, t adapters.Turn, _ adapters.Output) {
			_, _ = t.Lease(ctx)
			time.Sleep(90 * time.Second)
		}, "[6m0s-6m30s]"},
		"a tool, and then silence": {func(_ context.Context, t adapters.Turn, _ adapters.Output) {
			t.Progress("make")
			time.Sleep(2 * time.Minute)
			t.Progress("")
			time.Sleep(2 * time.Minute)
		}, "[make1m0s-2m0s][3m0s-4m0s]"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, []string{"bob"}, func(t *testing.T, f *fixture) {
				f.Table.open = func(*profiles.Profile, driver.Sessions) adapters.Agent { return tt.agent }
				var stalls strings.Builder
				began := time.Now()
				ctx := work.WithStallReporter(t.Context(), func(_ context.Context, s work.Stall) func() {
					fmt.Fprint(&stalls, "[", s.Tool, time.Since(began))
					return func() { fmt.Fprint(&stalls, "-", time.Since(began), "]") }
				})
				turn := adapters.Turn{Lease: func(context.Context) (adapters.Lease, error) {
					time.Sleep(5 * time.Minute)
					return adapters.Lease{}, errHalted
				}}
				_, err := f.For(f.profile("bob")).Answer(ctx, turn, slowOperator{})
				must(t, err)
				synctest.Wait()
				wantEqual(t, "stalls", stalls.String(), tt.want)
			})
		})
	}
}

func TestAStalledTurnFallsBackOnceTheCheckFailsToo(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		f.run()
		f.does("bob", hangs)
		f.checksAs("bob", errRefused)
		began := time.Now()
		f.wantAnswer("bob", "bob", "spare")
		wantEqual(t, "the wait", time.Since(began), time.Minute)
	})
}

func TestATurnThatStallsAfterItsFirstWordsFailsOnceTheCheckDoes(t *testing.T) {
	simulate(t, pair, func(t *testing.T, f *fixture) {
		f.run()
		f.does("bob", func(ctx context.Context, out adapters.Output) (adapters.Reply, error) {
			out.Draft("Well,")
			time.Sleep(5 * time.Minute)
			f.checksAs("bob", errRefused)
			return hangs(ctx, out)
		})
		_, err := f.turn(t.Context(), "bob")
		wantError(t, err, "no progress for 1m", "refused the connection")
		f.wantAsked("bob")
	})
}

func TestATurnOutlivesOneFailedCheckOrAnyWhileItMoves(t *testing.T) {
	simulate(t, pair, func(_ *testing.T, f *fixture) {
		f.run()
		f.does("bob", func(_ context.Context, out adapters.Output) (adapters.Reply, error) {
			time.Sleep(2*time.Minute - time.Second)
			f.checksAs("bob", errRefused)
			time.Sleep(2 * time.Second)
			f.checksAs("bob", nil)
			time.Sleep(time.Minute)
			f.checksAs("bob", errRefused)
			for range 5 {
				out.Draft("a")
				time.Sleep(50 * time.Second)
			}
			return adapters.Reply{Text: "bob"}, nil
		})
		f.wantAnswer("bob", "bob")
	})
}
