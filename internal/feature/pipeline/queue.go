package pipeline

import (
	"context"
	"sync"
	"time"

	"postern/internal/store"
)

// A queue is where runs sleep until it is worth their looking at the ledger,
// which alone decides. Waking them all at each change would keep the store's
// one connection from the other profiles.
type queue struct{ wakes sync.Map }

// join returns a run's bell. Join before reading the ledger, or a call may be missed.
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

// inLine selects the runs that have a worker or could use one. Its parameter
// is the profiles that are off, whose queued runs hold up nobody.
const inLine = "ended = 0 AND (state = 'running' OR NOT EXISTS (SELECT 1 FROM json_each(?1) WHERE value = profile))"

// wakeNext wakes the runs for which there may now be a worker.
func (p *Pipeline) wakeNext(ctx context.Context) error {
	set, workers := p.Settings(), 1
	for _, profile := range pipelines(set) {
		workers = max(workers, keyMaxWorkers.Get(profile.Settings))
	}
	first, err := readAll(ctx, p.tables, store.Scalar[int],
		"SELECT number FROM runs WHERE "+inLine+" ORDER BY state = 'queued', asked, number LIMIT ?2", store.JSON(new(set.Off())), workers)
	for _, run := range first {
		p.queue.wake(run)
	}
	return err
}

// awaitWorker gives a queued run a worker, if there is one for it and for each
// run ahead of it. Otherwise it waits for a call.
func (p *Pipeline) awaitWorker(ctx context.Context, r Run, workers int, woken <-chan struct{}) error {
	admitted, err := p.tables.write(ctx, `UPDATE runs SET state = 'running', started = ?2 WHERE number = ?3 AND state = 'queued' AND ?4 >
		(SELECT count(*) FROM runs AS other WHERE `+inLine+`
			AND (other.state = 'running' OR (other.asked, other.number) < (runs.asked, runs.number)))`,
		store.JSON(new(p.Settings().Off())), time.Now().UnixMilli(), r.Number, workers)
	if !admitted && err == nil {
		select {
		case <-woken:
		case <-ctx.Done():
		}
	}
	return err
}
