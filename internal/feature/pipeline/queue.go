package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/broadcast"
	"postern/internal/feature/pipeline/db"
	"postern/internal/store/column"
	"postern/profiles"
)

// wake has a queued run look whether a worker is free for it; the database alone
// decides. Waking every run at each change would keep the store's one connection
// from the other profiles.
func (p *Pipeline) wake(run int) {
	if signal, ok := p.wakes.Load(run); ok {
		signal.(*broadcast.Signal).Notify()
	}
}

// entitled returns the queued runs for which a worker is free, each with the worker's node. The queued
// runs of the profiles that are off hold up nobody, and nor does a run that waits for its branch.
func entitled(queue []db.QueueRow, off []string, machinesOf func(profile string) []machine) map[int]string {
	nodes, busy := map[int]string{}, map[string]int{}
	for i, r := range queue {
		holdsUp := func(ahead db.QueueRow) bool {
			return (mayShareBranch(ahead, r) || mayHaveOpened(ahead, r)) && (ahead.State == running || !slices.Contains(off, ahead.Profile))
		}
		if r.State == running {
			busy[r.Node]++
		} else if !slices.Contains(off, r.Profile) && !slices.ContainsFunc(queue[:i], holdsUp) {
			machines := machinesOf(r.Profile)
			free := slices.IndexFunc(machines, func(m machine) bool { return busy[m.node] < m.workers })
			if free >= 0 {
				nodes[r.Number] = machines[free].node
				busy[machines[free].node]++
				continue
			}
			for _, m := range machines { // It keeps its place ahead of a profile with more workers.
				busy[m.node]++
			}
		}
	}
	return nodes
}

// machines returns entitled's machinesOf. It asks about each profile once. own, if not nil, stands in for the profile of its ID.
func (p *Pipeline) machines(own *profiles.Profile) func(profile string) []machine {
	known := map[string][]machine{}
	for _, profile := range pipelines(p.Settings()) {
		known[profile.ID] = p.machinesOf(profile)
	}
	if own != nil {
		known[own.ID] = p.machinesOf(own)
	}
	return func(profile string) []machine {
		if machines, ok := known[profile]; ok {
			return machines
		}
		return []machine{{workers: 1}} // Its adapter has changed since the run was asked for.
	}
}

// notePlaces returns the entitled runs, and keeps the places of the others for their threads to show.
// own is as for machines.
func (p *Pipeline) notePlaces(queue []db.QueueRow, own *profiles.Profile) map[int]string {
	runs, places := entitled(queue, p.Settings().Off(), p.machines(own)), map[int]int{}
	for _, r := range queue {
		if _, hasWorker := runs[r.Number]; r.State == queued && !hasWorker {
			places[r.Number] = len(places) + 1
		}
	}
	p.places.Store(&places)
	return runs
}

// waitingLine says that a run waits, and its place, or is empty if the run does not wait.
// Far places share one text, so that a step of a long queue edits few messages.
func (p *Pipeline) waitingLine(run int) string {
	const lastExact = 10
	switch places := p.places.Load(); {
	case places == nil || (*places)[run] == 0:
		return ""
	case (*places)[run] > lastExact:
		return fmt.Sprintf("\n⏳ Waiting, behind %d or more in the queue.", lastExact)
	default:
		return fmt.Sprintf("\n⏳ Waiting: number %d in the queue.", (*places)[run])
	}
}

// mayShareBranch reports whether two runs could push to one branch. Several pull requests
// can have the same branch, and one whose branch has not been read could have any.
func mayShareBranch(a, b db.QueueRow) bool {
	if cmp.Or(a.Continues, a.Number) == cmp.Or(b.Continues, b.Number) {
		return true
	}
	return a.Pull != 0 && b.Pull != 0 && a.Repo.Is(b.Repo) && (a.Pull == b.Pull || a.Branch == b.Branch || a.Branch == "" || b.Branch == "")
}

// mayHaveOpened reports whether r takes up a pull request that could be the work of an earlier run, which has yet to report one.
func mayHaveOpened(earlier, r db.QueueRow) bool {
	return r.Continues == r.Number && earlier.Number < r.Number && earlier.State == running && earlier.Pull == 0 && earlier.Repo.Is(r.Repo)
}

// wakeNext wakes the runs for which there may now be a worker.
func (p *Pipeline) wakeNext(ctx context.Context) error {
	// The places are noted while the store is held, so that older ones never replace newer ones.
	next, err := read(ctx, p.tables, func(q *db.Queries) (map[int]string, error) {
		queue, err := q.Queue(ctx)
		return p.notePlaces(queue, nil), err
	})
	for run := range next {
		p.wake(run)
	}
	return err
}

// awaitWorker gives a queued run a worker, if there is one for it and for each
// run ahead of it. Otherwise it waits to be woken.
func (p *Pipeline) awaitWorker(ctx context.Context, profile *profiles.Profile, r Run, woken <-chan struct{}) error {
	started, err := p.tables.write(ctx, func(q *db.Queries) (int64, error) {
		queue, err := q.Queue(ctx)
		node, free := p.notePlaces(queue, profile)[r.Number]
		if err != nil || !free {
			return 0, err
		}
		return q.SetRunning(ctx, column.MillisOf(time.Now()), node, r.Number)
	})
	if !started && err == nil {
		select {
		case <-woken:
		case <-ctx.Done():
		}
	}
	return err
}
