package jobs

import (
	"context"

	"postern/internal/control"
	"postern/internal/work"
)

// ConsoleItems describes the jobs that are not deleted.
func (s *Scheduler) ConsoleItems(ctx context.Context) (items []control.Item, _ error) {
	list, err := s.cachedList(ctx, struct{}{})
	for _, e := range list.Jobs {
		if e.State == "deleted" {
			continue
		}
		item := control.Item{Name: e.Name, Facts: []string{e.Schedule}, State: e.State}
		if !list.Sandbox {
			item.Next = e.Next
		}
		if e.State == "on" && e.Last != nil {
			item.Time = e.Last.Started
			item.State, item.Detail = outcomeOf(*e.Last)
		}
		items = append(items, item)
	}
	return items, err
}

// outcomeOf does not call a job's run done while its result has not arrived everywhere.
func outcomeOf(r Run) (state, detail string) {
	for _, receipt := range r.Receipts {
		if r.State == Done && receipt.State != work.Sent {
			return string(receipt.State), receipt.String()
		}
	}
	return string(r.State), r.Detail
}
