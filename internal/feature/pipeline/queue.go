package pipeline

import (
	"context"
	"slices"
	"time"

	"postern/internal/broadcast"
	"postern/internal/feature/pipeline/db"
	"postern/internal/store/column"
)

// wake has a queued run look whether a worker is free for it; the database alone
// decides. Waking every run at each change would keep the store's one connection
// from the other profiles.
func (p *Pipeline) wake(run int) {
	if signal, ok := p.wakes.Load(run); ok {
		signal.(*broadcast.Signal).Notify()
	}
}

// entitled returns the runs that have one of the workers or are next for one.
// The queued runs of the profiles that are off hold up nobody.
func entitled(queue []db.QueueRow, off []string, workers int) (runs []int) {
	for _, r := range queue {
		if len(runs) < workers && (r.State == running || !slices.Contains(off, r.Profile)) {
			runs = append(runs, r.Number)
		}
	}
	return runs
}

// wakeNext wakes the runs for which there may now be a worker.
func (p *Pipeline) wakeNext(ctx context.Context) error {
	set, workers := p.Settings(), 1
	for _, profile := range pipelines(set) {
		workers = max(workers, keyMaxWorkers.Get(profile.Settings))
	}
	queue, err := read(ctx, p.tables, func(q *db.Queries) ([]db.QueueRow, error) { return q.Queue(ctx) })
	for _, run := range entitled(queue, set.Off(), workers) {
		p.wake(run)
	}
	return err
}

// awaitWorker gives a queued run a worker, if there is one for it and for each
// run ahead of it. Otherwise it waits to be woken.
func (p *Pipeline) awaitWorker(ctx context.Context, r Run, workers int, woken <-chan struct{}) error {
	started, err := p.tables.write(ctx, func(q *db.Queries) (int64, error) {
		queue, err := q.Queue(ctx)
		if err != nil || !slices.Contains(entitled(queue, p.Settings().Off(), workers), r.Number) {
			return 0, err
		}
		return q.SetRunning(ctx, column.MillisOf(time.Now()), r.Number)
	})
	if !started && err == nil {
		select {
		case <-woken:
		case <-ctx.Done():
		}
	}
	return err
}
