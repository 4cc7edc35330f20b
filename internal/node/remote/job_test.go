package remote

import (
	"context"
	"errors"
	"testing"
)

func TestNoAttemptRepeatsWorkInWhichTheNodeDied(t *testing.T) {
	dir, runs := t.TempDir(), 0
	offline, cancel := context.WithCancel(t.Context())
	cancel()
	attempt := func(instance string, number int64) error {
		w, ref := &Worker{config: WorkerConfig{Dir: dir}, instance: instance}, Ref{Kind: "test", ID: "one", Attempt: number}
		j := &Job{session: newSession((&endpoint{ctx: offline}).newWriter(ref, "")), Ref: ref, ctx: t.Context()}
		_, err := w.handle(j, Handler{Run: func(context.Context, *Job) (any, error) { runs++; return runs, nil }})
		return err
	}
	if err := errors.Join(attempt("first", 1), attempt("first", 2)); err != nil {
		t.Fatal(err)
	}
	if err := attempt("second", 3); !errors.Is(err, ErrLost) || runs != 2 {
		t.Errorf("got %v after %d runs, want %v after 2", err, runs, ErrLost)
	}
}
