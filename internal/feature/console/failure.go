package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
	"postern/internal/work"
)

const (
	// failuresWithin is how long a failure needs a person.
	failuresWithin = 24 * time.Hour
	maxFailedTurns = 200
)

// failedItems lists the jobs whose last run failed, and the runs and
// deliberations that have failed since a time and have not been tried again.
func (r reader) failedItems(ctx context.Context, cfg Config, since time.Time) (waits []control.Wait, _ error) {
	add := func(item control.Item, title string) {
		remedy := item.Remedy
		remedy.Detail, remedy.Since = r.excerpt(item.Detail), item.Time
		if title += ": " + item.State; item.Text != "" {
			title += " (" + r.excerpt(item.Text) + ")"
		}
		waits = append(waits, control.Wait{Kind: failureWait, Text: title, Link: item.Link, Remedy: remedy})
	}
	jobs, firstErr := cfg.Jobs(ctx)
	for _, job := range jobs {
		if job.Failed {
			job.Remedy.Buttons = []control.Button{{Label: "Run again", Press: control.Press{Name: runJobButton, Arg: job.Name}}}
			add(job, "Job "+job.Name)
		}
	}
	for _, history := range []control.History{cfg.PastRuns, cfg.PastCouncils} {
		items, err := history(ctx, since, time.Now())
		firstErr = cmp.Or(firstErr, err)
		for _, item := range items {
			if !item.Failed || item.Superseded || r.retried(ctx, item.Turn) {
				continue
			}
			t, err := readable(r.Store.Turn(ctx, item.Turn))
			firstErr, item.Remedy.Chain = cmp.Or(firstErr, err), t.Chain
			item.Remedy.Buttons = slices.DeleteFunc(item.Remedy.Buttons, func(b control.Button) bool { return b.Name == control.RetryButton && !t.Repeatable() })
			add(item, item.Name)
		}
	}
	return waits, firstErr
}

// failedTurns lists each profile's causes of failure, by the latest turn of each that
// has not been tried again. A job's or a run's turn is left to its item.
func (r reader) failedTurns(ctx context.Context, since time.Time) (waits []control.Wait, _ error) {
	turns, err := r.Store.FailedTurns(ctx, since, maxFailedTurns)
	type cause struct{ profile, detail string }
	var latest []record.Turn
	count := make(map[cause]int)
	for _, t := range turns {
		if t.Kind() == record.WorkerTurn || t.By.Kind == chat.Job && t.By.Name != byConsole || r.retried(ctx, t.ID) {
			continue
		}
		if count[cause{t.Profile, t.Detail}]++; count[cause{t.Profile, t.Detail}] == 1 {
			latest = append(latest, t)
		}
	}
	for _, t := range latest {
		text := fmt.Sprintf("%s in %s: %s", r.profile(t.Profile).Name, r.place(t.Channel).Label, t.State)
		if n := count[cause{t.Profile, t.Detail}]; n > 1 {
			text += fmt.Sprintf(", like %d before", n-1)
		}
		remedy := control.Remedy{Detail: r.excerpt(t.Detail), Chain: t.Chain, Since: t.Updated}
		if t.Repeatable() {
			remedy.Buttons = []control.Button{{Label: "Retry", Press: control.Press{Name: control.RetryButton, Arg: t.ID}}}
		}
		waits = append(waits, control.Wait{Kind: failureWait, Text: text, Link: control.LinkTo(t), Remedy: remedy})
	}
	return waits, err
}

// retried reports whether an operator has had a turn's work done again. If the store cannot say, the failure stays listed.
func (r reader) retried(ctx context.Context, turn string) bool {
	_, err := r.Store.Turn(ctx, work.TurnID(work.RetryKey(turn)))
	return err == nil
}
