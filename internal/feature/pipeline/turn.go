package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/record"
	"postern/internal/work"
)

// A turnWatcher ends each run whose turn the gateway has ended, as a HALT does.
// Work cannot do that: it is not running while the turn waits, and is not
// woken again after a crash.
type turnWatcher struct {
	*Pipeline
	watched sync.Map // The turns that have a goroutine in workers.
	workers sync.WaitGroup
}

// watchOpenRuns starts a goroutine for each open run that has none.
func (w *turnWatcher) watchOpenRuns(ctx context.Context) error {
	open, err := w.tables.open(ctx)
	for _, r := range open {
		if _, watched := w.watched.LoadOrStore(r.turn, nil); watched {
			continue
		}
		w.workers.Go(func() {
			defer w.watched.Delete(r.turn)
			err := w.catch(func() error { return w.endWithTurn(ctx, r, w.Core.Await) })
			if ctx.Err() == nil && !errors.Is(err, work.ErrShutdown) {
				w.setWarning(fmt.Sprintf("record the end of run %d", r.Number), err)
			}
		})
	}
	return err
}

// EndAbandonedRuns ends the open runs whose turns have ended by now. A gateway that
// serves one command, such as `postern halt`, calls it in place of Run.
func (p *Pipeline) EndAbandonedRuns(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // Or a failing database would hold the command for ever.
	defer cancel()
	open, err := p.tables.open(ctx)
	for _, r := range open {
		err = errors.Join(err, p.endWithTurn(ctx, r, p.Core.Outcome))
	}
	return err
}

// endWithTurn ends a run if outcomeOf says that its turn has ended.
func (p *Pipeline) endWithTurn(ctx context.Context, r Run, outcomeOf func(context.Context, string) (work.Outcome, error)) error {
	outcome, err := record.OrZero(outcomeOf(ctx, r.turn))
	if err != nil || outcome.State.Open() { // A held turn is watched again within a minute.
		return err
	}
	if r, err = p.tables.run(ctx, r.Number); err != nil {
		return err
	}
	exit := runner.NewExit(halted, "")
	if outcome.State != record.Halted && outcome.State != record.Stopped {
		exit = runner.NewExit(runner.Failed, cmp.Or(outcome.Detail, "Postern has no record of its turn"))
	}
	// Work kills a halted run ahead of this, and the sweep may have recorded that already.
	if !r.Open() && (r.State != halted || exit.Result != halted) {
		return nil
	}
	if err := p.end(ctx, r, exit); err != nil {
		return err
	}
	// The profile may say no more, so Postern tells the thread.
	if r, err = p.tables.run(ctx, r.Number); err != nil || r.thread.ID == 0 {
		return err
	}
	return p.Core.Notify(ctx, chat.Post{Channel: r.thread, Text: headline(r), Buttons: retryButton(r)}, r.turn+"/ended")
}

// turnMayBeOpen reports true unless the gateway says that a turn has ended or is unknown.
func (p *Pipeline) turnMayBeOpen(ctx context.Context, turn string) bool {
	outcome, err := record.OrZero(p.Core.Outcome(ctx, turn)) // The gateway reports a failing database.
	return err != nil || outcome.State.Open()
}
