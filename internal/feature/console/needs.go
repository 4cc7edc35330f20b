package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
)

const (
	// failuresWithin is how long a failure needs a person.
	failuresWithin = 24 * time.Hour
	maxFailedTurns = 200
	// maxOfKind keeps many needs of one kind from hiding the other kinds.
	maxOfKind = 20
	// maxPress has room for the longest answer, with every byte escaped.
	maxPress = 512 << 10

	failureWait  control.WaitKind   = "failure"
	runJobButton control.ButtonName = "run-job" // Its Arg is the job's name.
)

// needs are what waits for a person. Halts and the parts' warnings are not among them, since the status has those.
type needs struct {
	Items []need `json:"items,omitempty"`
	More  int    `json:"more,omitempty"` // How many were left out.
}

type need struct {
	control.Wait
	control.Remedy
}

func (r reader) needs(ctx context.Context, cfg Config) (n needs, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	since := time.Now().Add(-failuresWithin)
	waits, waitsErr := r.Waits(ctx)
	items, itemsErr := r.failedItems(ctx, cfg, since)
	turns, turnsErr := r.failedTurns(ctx, since)
	count := make(map[control.WaitKind]int)
	for _, w := range append(append(waits, items...), turns...) {
		switch count[w.Kind]++; {
		case w.Kind == control.HaltWait:
		case count[w.Kind] > maxOfKind:
			n.More++
		default:
			w.Link = r.link(w.Link)
			n.Items = append(n.Items, need{w, w.Remedy})
		}
	}
	return n, cmp.Or(waitsErr, itemsErr, turnsErr)
}

// failedItems lists the jobs whose last run failed, and the runs and deliberations that have failed since a time.
func (r reader) failedItems(ctx context.Context, cfg Config, since time.Time) (waits []control.Wait, _ error) {
	add := func(item control.Item, title string, buttons ...control.Button) {
		if item.Failed {
			waits = append(waits, control.Wait{
				Kind: failureWait, Text: title + ": " + item.State, Link: item.Link,
				Remedy: control.Remedy{Detail: r.excerpt(cmp.Or(item.Detail, item.Text)), Since: item.Time, Buttons: buttons},
			})
		}
	}
	jobs, firstErr := cfg.Jobs(ctx)
	for _, job := range jobs {
		add(job, "Job "+job.Name, control.Button{Label: "Run again", Press: control.Press{Name: runJobButton, Arg: job.Name}})
	}
	for _, history := range []control.History{cfg.PastRuns, cfg.PastCouncils} {
		items, err := history(ctx, since, time.Now())
		firstErr = cmp.Or(firstErr, err)
		for _, item := range items {
			add(item, item.Name)
		}
	}
	return waits, firstErr
}

// failedTurns lists each profile's causes of failure, by the latest turn of each. A job's or a run's turn is left to its item.
func (r reader) failedTurns(ctx context.Context, since time.Time) (waits []control.Wait, _ error) {
	turns, err := r.Store.FailedTurns(ctx, since, maxFailedTurns)
	type cause struct{ profile, detail string }
	var latest []record.Turn
	count := make(map[cause]int)
	for _, t := range turns {
		if t.Kind() == record.WorkerTurn || t.By.Kind == chat.Job {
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
		waits = append(waits, control.Wait{
			Kind: failureWait, Text: text, Link: control.LinkTo(t), Remedy: control.Remedy{Detail: r.excerpt(t.Detail), Chain: t.Chain, Since: t.Updated},
		})
	}
	return waits, err
}

// link returns an address in Discord, or nothing in a sandbox, whose channels Discord does not have.
func (r reader) link(address string) string {
	if r.Sandbox {
		return ""
	}
	return address
}

// press does what a need's button offers.
func (c *Console) press(w http.ResponseWriter, r *http.Request) {
	var p control.Press
	var result control.Result
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPress)).Decode(&p)
	switch {
	case err != nil:
		err = fmt.Errorf("read the request: %w", err)
	case p.Name == runJobButton:
		result.Summary, err = "Started "+p.Arg+".", c.cfg.RunJob(r.Context(), p.Arg)
	default:
		result, err = c.cfg.Control.Press(r.Context(), byConsole, p)
	}
	writeResult(w, result, err)
}
