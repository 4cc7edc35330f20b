package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"postern/internal/control"
	"postern/internal/feature/jobs/db"
	"postern/internal/store"
	"postern/internal/store/column"
)

// History describes to the digest each job that has run in a period, or whose file does not load.
func (s *Scheduler) History(ctx context.Context, since, until time.Time) (items []control.Item, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.scan(ctx, 0); err != nil {
		return nil, err
	}
	rows, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobRun, error) {
		return q.RunsEnded(ctx, column.MillisOf(since), column.MillisOf(until))
	})
	runs := make(map[string][]Run)
	for _, row := range rows {
		runs[row.Job] = append(runs[row.Job], runOf(row))
	}
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		item := itemOf(runs[name])
		item.Link = s.linkTo(name)
		items = append(items, item)
	}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if f := s.files[name]; f.err != nil {
			items = append(items, control.Item{Name: name, State: "does not load", Detail: f.err.Error(), Failed: true})
		}
	}
	return items, err
}

// itemOf sums up one job's runs, which come oldest first. A failure counts until a later run goes through.
func itemOf(runs []Run) control.Item {
	item, counts := control.Item{Name: runs[0].Job}, make(map[string]int)
	for _, r := range runs {
		state, detail := outcomeOf(r)
		counts[state]++
		if r.inTrouble() {
			item.Detail = cmp.Or(detail, item.Detail)
		}
		if r.State != Running || !item.Failed {
			item.State, item.Time, item.Failed = state, r.Started, r.inTrouble()
		}
	}
	if len(runs) == 1 {
		return item
	}
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		count := strconv.Itoa(counts[state])
		if len(runs) >= keptRuns { // Older ones may have been deleted.
			count += "+"
		}
		if len(counts) == 1 {
			state = "times"
		}
		item.Facts = append(item.Facts, count+" "+state)
	}
	return item
}

// linkTo returns the address of the channel that a job delivers to, if it has one.
func (s *Scheduler) linkTo(name string) string {
	if f := s.files[name]; f != nil && f.job != nil {
		if channels := s.channelsOf(profileOf(name), f.job); len(channels) > 0 {
			return channels[0].Link(0)
		}
	}
	return ""
}
