package jobs

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"postern/internal/feature/jobs/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/work"
)

// keptRuns is how many of a job's runs are kept that have an output, and how
// many that have none. So a night of silent or halted runs displaces no report.
const keptRuns = 20

// A Version is a text that a job's file has held.
type Version struct {
	Number int       `json:"version"`
	Saved  time.Time `json:"saved"`
	Text   string    `json:"text"`
}

// A Run is one time that a job ran.
type Run struct {
	Job      string         `json:"job"`
	Started  time.Time      `json:"started"`
	Version  int            `json:"version"`
	State    State          `json:"state"`
	Detail   string         `json:"detail,omitempty"` // What went wrong before delivery.
	Receipts []work.Receipt `json:"deliveries,omitempty"`
	Output   string         `json:"output,omitempty"`
}

// note adds to the run's Detail.
func (r *Run) note(detail string) { r.Detail = strings.Trim(r.Detail+"; "+detail, "; ") }

// A State is where a run stands.
type State string

// The states of a run.
const (
	Running State = "running"
	Done    State = "done"   // There was a reply. The receipts say where it went.
	Silent  State = "silent" // The agent had nothing to say.
	Failed  State = "failed"
	Halted  State = "halted"
)

// versions returns a job's versions, newest first.
func (s *Scheduler) versions(ctx context.Context, job string) (versions []Version, _ error) {
	rows, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobVersion, error) { return q.Versions(ctx, job) })
	for _, row := range rows {
		versions = append(versions, Version{Number: row.Version, Saved: row.Saved.Time(), Text: row.Text})
	}
	return versions, err
}

// versionText returns "" if there is no such version.
func (s *Scheduler) versionText(ctx context.Context, job string, number int) (string, error) {
	return record.OrZero(store.Read(ctx, s.tables, func(q *db.Queries) (string, error) { return q.VersionText(ctx, job, number) }))
}

// addVersion stores a text unless it is the job's newest version, and returns its number.
func (s *Scheduler) addVersion(ctx context.Context, job, text string) (int, error) {
	newest, err := record.OrZero(store.Read(ctx, s.tables, func(q *db.Queries) (db.JobVersion, error) { return q.NewestVersion(ctx, job) }))
	if err != nil || newest.Version > 0 && newest.Text == text {
		return newest.Version, err
	}
	number := newest.Version + 1
	return number, s.tables.Write(ctx, func(q *db.Queries) error { return q.AddVersion(ctx, job, number, column.MillisOf(s.now()), text) })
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
		State: string(r.State), Detail: r.Detail, Receipts: string(receipts), Output: r.Output,
	})
	if err != nil {
		return err
	}
	return q.TrimRuns(ctx, r.Job, r.Output == "", keptRuns)
}

// runOf notes damage in the run itself, so that one row cannot hide the others.
func runOf(row db.JobRun) Run {
	r := Run{Job: row.Job, Started: row.Started.Time(), Version: row.Version, State: State(row.State), Detail: row.Detail, Output: row.Output}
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
	for _, r := range runs {
		s.waiting[r.Job] = runOf(r)
	}
	return nil
}

// Prune deletes old runs. It deletes no version.
func (s *Scheduler) Prune(ctx context.Context, before time.Time) error {
	return s.tables.Write(ctx, func(q *db.Queries) error { return q.PruneRuns(ctx, column.MillisOf(before)) })
}
