package acp_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"postern/adapters"
)

// betweenTurns has the agent run a script after a turn, and returns the work that it reports.
func (b *bench) betweenTurns(script string) <-chan adapters.Agent {
	b.t.Helper()
	works, turn := make(chan adapters.Agent, 1), turnOf("watch")
	turn.Lease = func(context.Context) (adapters.Lease, error) {
		return adapters.Lease{Environ: []string{"LEASED=1"}, Working: func(work adapters.Agent) { works <- work }, Release: func() {}}, nil
	}
	b.want(turn, "Watching.")
	if err := os.WriteFile(b.path("next~"), []byte(script), 0o600); err != nil {
		b.t.Fatal(err)
	}
	if err := os.Rename(b.path("next~"), b.path("next")); err != nil {
		b.t.Fatal(err)
	}
	return works
}

func TestNothingIsLostBetweenOnePauseAndTheNextWords(t *testing.T) {
	b := newBench(t)
	works := b.betweenTurns(`for n in $(seq 2000); do say x; done_for_now; done; say end; done_for_now`)
	said := ""
	for !strings.HasSuffix(said, "end") {
		reply, err := (<-works).Answer(t.Context(), adapters.Turn{}, adapters.Discard{})
		if err != nil {
			t.Fatal(err)
		}
		said += reply.Text
	}
	if got := strings.Count(said, "x"); got != 2000 {
		t.Errorf("heard %d of 2000 pieces", got)
	}
}

func TestAPromptThatTakesOverWorkBetweenTurnsCountsItsTokens(t *testing.T) {
	b := newBench(t)
	<-b.betweenTurns(`used 1000; say 'Failed. '`)
	if got, want := b.want(turnOf("ping"), "Failed. pong").Usage, (adapters.Usage{Input: 1015, Cached: 5, Output: 2, Estimated: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWorkBetweenTurnsKeepsItsTextAndTokensIfItsProcessHasEnded(t *testing.T) {
	b := newBench(t)
	work := <-b.betweenTurns(`used 1000; say Failed.`)
	b.Close()
	if reply, err := work.Answer(t.Context(), adapters.Turn{}, b); err != nil || reply.Text != "Failed." || reply.Usage.Input != 1000 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestTheTokensOfATurnThatFailsAreEstimated(t *testing.T) {
	b := newBench(t)
	if reply, err := b.Answer(t.Context(), turnOf("fail"), b); err == nil || reply.Usage.Input != 700 {
		t.Errorf("got %+v, %v", reply, err)
	}
}
