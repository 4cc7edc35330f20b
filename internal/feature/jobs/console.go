package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"postern/internal/control"
	"postern/internal/work"
)

// withWarning is the outcome of a run whose script failed, and whose agent answered all the same.
const withWarning = "warning"

// ConsoleItems describes the jobs that still have a file, those in trouble first.
func (s *Scheduler) ConsoleItems(ctx context.Context) ([]control.Item, error) {
	list, err := s.cachedList(ctx, struct{}{})
	var troubled, fine []control.Item
	for _, e := range list.Jobs {
		if e.State == "deleted" || e.State == "no profile" && !slices.Contains(s.Settings().Off(), profileOf(e.Name)) {
			continue
		}
		item := e.item()
		if list.Sandbox && !e.Next.IsZero() && !e.Reminder {
			item.Facts = append(item.Facts, "the sandbox runs it only when asked")
		}
		if item.Failed || e.State != "on" || e.Problem != "" {
			troubled = append(troubled, item)
		} else {
			fine = append(fine, item)
		}
	}
	return append(troubled, fine...), err
}

// item describes a job to the console and to the sandbox's page.
func (e Entry) item() control.Item {
	item := control.Item{Name: e.Name, Facts: []string{e.Schedule}, State: e.State, Next: e.Next}
	if e.State == "on" && e.Last != nil {
		item.Time, item.Failed = e.Last.Started, e.Last.inTrouble()
		item.State, item.Detail = outcomeOf(*e.Last)
	}
	item.Detail = cmp.Or(item.Detail, e.Problem)
	return item
}

// outcomeOf does not call a job's run done while its result has not arrived everywhere, or if its script failed.
func outcomeOf(r Run) (state, detail string) {
	for _, receipt := range r.Receipts {
		if r.State == Done && receipt.State != work.Sent {
			return string(receipt.State), receipt.String()
		}
	}
	if r.answeredDespiteScript() {
		return withWarning, r.Detail
	}
	return string(r.State), r.Detail
}

// answeredDespiteScript reports whether the job's script failed, and its agent answered all the same.
func (r Run) answeredDespiteScript() bool {
	return (r.State == Done || r.State == Silent) && strings.HasPrefix(r.Detail, scriptFailed)
}
