package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/work"
)

// A job that fails as it did before says so again after repeatAfter.
const repeatAfter = time.Hour

// A complaint is what a job last told its targets had failed.
type complaint struct {
	about []string
	at    time.Time
}

// complain tells the targets of faults. If none can be told, it tells the operator: at the
// alert targets, in the home channel, and in the status until a run of the job has no fault.
// It fails only if Postern is shutting down, so that the next process tells them.
func (e *execution) complain(ctx context.Context, to []work.Target, faults []string) error {
	if len(faults) == 0 {
		e.untold.Delete(e.run.Job)
	}
	if !e.isNews(faults) {
		return nil
	}
	heard, err := e.tell(ctx, to, faults)
	if err == nil && !heard {
		e.untold.Store(e.run.Job, e.redact(strings.Join(faults, ". ")))
		_, err = e.tell(ctx, []work.Target{work.HomeChannel}, faults)
	}
	if err != nil {
		return err
	}
	for _, fault := range faults {
		if e.Log.Error("a job had trouble", "job", e.run.Job, "err", fault); !heard {
			e.Alert(work.Alert{Kind: work.JobFailed, Text: fault})
		}
	}
	return nil
}

// tell announces faults at the targets that no halt covers, and reports whether any took them.
func (e *execution) tell(ctx context.Context, to []work.Target, faults []string) (heard bool, _ error) {
	for _, target := range e.openTargets(ctx, e.profile.ID, to) {
		err := e.Delivery.Announce(ctx, e.profile.ID, target, e.run.key()+" trouble", "Trouble with the job "+e.run.Job, faults)
		if errors.Is(err, work.ErrShutdown) {
			return heard, err
		}
		heard = heard || err == nil
	}
	return heard, nil
}

// isNews reports whether faults differ from the job's last complaint, or are due to be
// repeated. It compares what failed, and not the causes, whose words may differ each time.
// A budget stops all of a profile's jobs, so those with the same targets complain as one.
func (e *execution) isNews(faults []string) bool {
	var about []string
	for _, fault := range faults {
		what, _, _ := strings.Cut(fault, ": ")
		about = append(about, what)
	}
	who := e.run.Job
	if e.overBudget {
		who, about = fmt.Sprint(e.profile.ID, e.job.deliver), []string{"budget"}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if last := e.complaints[who]; about == nil || slices.Equal(about, last.about) && time.Since(last.at) < repeatAfter {
		return false
	}
	e.complaints[who] = complaint{about, time.Now()}
	return true
}
