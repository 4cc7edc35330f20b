package pipeline

import (
	"context"
	"slices"
	"sync"
	"time"

	"postern/internal/feature/pipeline/db"
	"postern/internal/store/column"
)

// A queue wakes a queued run when a worker may be free for it; the database
// alone decides whether one is. Waking every run at each change would keep the
// store's one connection from the other profiles.
type queue struct {
	wakes sync.Map // From a run's number to its channel.
}

// join returns the channel that wakes a run. Join before reading the run, or a wake may be missed.
func (q *queue) join(run int) (woken <-chan struct{}, leave func()) {
	wake := make(chan struct{}, 1)
	q.wakes.Store(run, wake)
	return wake, func() { q.wakes.Delete(run) }
}

func (q *queue) wake(run int) {
	if wake, ok := q.wakes.Load(run); ok {
		select {
		case wake.(chan struct{}) <- struct{}{}:
		default:
		}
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
		p.queue.wake(run)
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
