package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"postern/internal/feature/jobs/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/work"
)

// keptRuns is how many of a job's runs are kept of each kind: with an output, skipped, and
// the rest. So a night of idle runs displaces no report, and a night of skipped ones no failure.
const keptRuns = 20

// A Version is a text that a job's file has held.
type Version struct {
	Number int       `json:"version"`
	Saved  time.Time `json:"saved"`
	Text   string    `json:"text"`
	// AddedBy is empty for an operator's version.
	AddedBy string `json:"added_by,omitempty"`

	owner owner
}

// A Run is one time that a job ran.
type Run struct {
	Job      string         `json:"job"`
	Started  time.Time      `json:"started"`
	Version  int            `json:"version"`
	State    State          `json:"state"`
	Detail   string         `json:"detail,omitempty"` // What went wrong before delivery, or why it was skipped.
	Receipts []work.Receipt `json:"deliveries,omitempty"`
	Output   string         `json:"output,omitempty"`

	owner owner // Whose rights the run has.
	rerun bool  // An earlier process started its script.

	asked     bool   // It has waited for a person's answer.
	askedWith string // The profile's last reply before that wait.
}

// key makes each step of the run act once.
func (r Run) key() string { return fmt.Sprintf("job %s %d", r.Job, r.Started.UnixMilli()) }

func (r Run) chain() string { return work.TurnID(r.key() + " chain") }

// scriptFailed begins the Detail of a run whose script failed. Stored runs have it, so it never changes.
const scriptFailed = "the script failed: "

// note adds to the run's Detail.
func (r *Run) note(detail string) { r.Detail = strings.Trim(r.Detail+"; "+detail, "; ") }

// A State is where a run stands.
type State string

// The states of a run.
const (
	Running State = "running"
	Done    State = "done"    // There was a reply. The receipts say where it went.
	Silent  State = "silent"  // The agent had nothing to say.
	Skipped State = "skipped" // The script found nothing to do, so no agent was asked.
	Failed  State = "failed"
	Halted  State = "halted"
)

// versions returns a job's versions, newest first.
func (s *Scheduler) versions(ctx context.Context, job string) (versions []Version, _ error) {
	rows, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobVersion, error) { return q.Versions(ctx, job) })
	for _, row := range rows {
		versions = append(versions, versionOf(row))
	}
	return versions, err
}

func versionOf(row db.JobVersion) Version {
	o := decodeOwner(row.Owner)
	return Version{Number: row.Version, Saved: row.Saved.Time(), Text: row.Text, AddedBy: o.addedBy(), owner: o}
}

// version returns the zero Version if there is no such version.
func (s *Scheduler) version(ctx context.Context, job string, number int) (Version, error) {
	row, err := record.OrZero(store.Read(ctx, s.tables, func(q *db.Queries) (db.JobVersion, error) { return q.OneVersion(ctx, job, number) }))
	return versionOf(row), err
}

// addVersion stores a text with its owner, unless that is the job's newest version, and returns the version.
// With no owner, as for a file that was edited on disk, the job keeps the one that it has. So does a
// job whose file or profile was renamed, which is known by its text.
func (s *Scheduler) addVersion(ctx context.Context, job, text string, o *owner) (Version, error) {
	newest, err := record.OrZero(store.Read(ctx, s.tables, func(q *db.Queries) (db.JobVersion, error) { return q.NewestVersion(ctx, job) }))
	next := db.JobVersion{Job: job, Version: newest.Version + 1, Saved: column.MillisOf(s.now()), Text: text, Owner: newest.Owner}
	switch {
	case err != nil:
	case o != nil:
		next.Owner = o.encode()
	case newest.Version == 0:
		next.Owner, err = record.OrZero(store.Read(ctx, s.tables, func(q *db.Queries) (string, error) { return q.OwnerOfText(ctx, text) }))
	}
	if err != nil || newest.Version > 0 && newest.Text == text && newest.Owner == next.Owner {
		return versionOf(newest), err
	}
	return versionOf(next), s.tables.Write(ctx, func(q *db.Queries) error { return q.AddVersion(ctx, db.AddVersionParams(next)) })
}

func (p position) put(ctx context.Context, q *db.Queries) error {
	return q.PutPosition(ctx, db.PutPositionParams{
		Job: p.job, Schedule: p.timetable, Since: column.MillisOf(p.since), Handled: column.MillisOf(p.handled), Version: p.version,
	})
}

// put stores a run, and deletes the job's oldest past keptRuns.
func (r Run) put(ctx context.Context, q *db.Queries) error {
	receipts, _ := json.Marshal(r.Receipts) // Strings always encode.
	err := q.PutRun(ctx, db.PutRunParams{
		Job: r.Job, Started: column.MillisOf(r.Started), Version: r.Version,
		State: string(r.State), Detail: r.Detail, Receipts: string(receipts), Output: r.Output, Owner: r.owner.encode(), Chain: r.chain(),
		Ended: column.MillisOf(time.Now()),
	})
	if err != nil {
		return err
	}
	return q.TrimRuns(ctx, r.Job, r.Output == "", r.State == Skipped, keptRuns)
}

// runOf notes damage in the run itself, so that one row cannot hide the others.
func runOf(row db.JobRun) Run {
	r := Run{Job: row.Job, Started: row.Started.Time(), Version: row.Version, State: State(row.State), Detail: row.Detail, Output: row.Output}
	r.owner = decodeOwner(row.Owner)
	if err := json.Unmarshal([]byte(row.Receipts), &r.Receipts); err != nil {
		r.Receipts = nil
		r.note("the record of its deliveries is damaged: " + err.Error())
	}
	return r
}

// loadState reads, once, the positions and the unfinished runs that the last process left.
func (s *Scheduler) loadState(ctx context.Context) error {
	if s.positions != nil {
		return nil
	}
	positions, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobPlace, error) { return q.Positions(ctx) })
	if err != nil {
		return err
	}
	runs, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobRun, error) { return q.UnfinishedRuns(ctx) })
	if err != nil {
		return err
	}
	s.positions = map[string]position{}
	for _, p := range positions {
		s.positions[p.Job] = position{job: p.Job, timetable: p.Schedule, since: p.Since.Time(), handled: p.Handled.Time(), version: p.Version}
	}
	for _, row := range runs {
		r := runOf(row)
		if r.rerun = r.Detail == scriptBegun; r.rerun {
			r.Detail = ""
		}
		if r.asked = r.Detail == personAsked; r.asked {
			r.askedWith, r.Detail, r.Output = r.Output, "", ""
		}
		s.waiting[r.Job] = r
	}
	return nil
}

// Prune deletes old runs, and the versions of reminders that are gone. It deletes no other version.
func (s *Scheduler) Prune(ctx context.Context, before time.Time) error {
	return s.tables.Write(ctx, func(q *db.Queries) error {
		if err := q.PruneRuns(ctx, column.MillisOf(before)); err != nil {
			return err
		}
		return q.PruneReminders(ctx, column.MillisOf(before))
	})
}
