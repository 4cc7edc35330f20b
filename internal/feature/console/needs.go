package console

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"postern/internal/control"
)

const (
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
	case p.Name == control.RetryRunButton:
		number, _ := strconv.Atoi(p.Arg) // There is no run 0, and RetryRun says so.
		result.Summary, err = "Asked for a retry of run "+p.Arg+".", c.cfg.RetryRun(r.Context(), number, byConsole)
	default:
		result, err = c.cfg.Control.Press(r.Context(), byConsole, p)
	}
	writeResult(w, result, err)
}
