package jobs

import (
	"context"
	"time"

	"postern/internal/store"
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

// A place is how far a job has come in its timetable.
type place struct {
	job, timetable string
	since, handled time.Time
	version        int // The last that loaded.
}

// A ledger holds the feature's SQL.
type ledger struct{ *store.Store }

func versionFields(v *Version) []any { return []any{&v.Number, store.Millis(&v.Saved), &v.Text} }

func runFields(r *Run) []any {
	return []any{&r.Job, store.Millis(&r.Started), &r.Version, &r.State, &r.Detail, store.JSON(&r.Receipts), &r.Output}
}

func placeFields(p *place) []any {
	return []any{&p.job, &p.timetable, store.Millis(&p.since), store.Millis(&p.handled), &p.version}
}

const (
	selectVersions = "SELECT version, saved, text FROM job_versions WHERE job = ? "
	selectRuns     = "SELECT job, started, version, state, detail, receipts, output FROM job_runs "
)

// names returns every job that there has ever been.
func (l ledger) names(ctx context.Context) ([]string, error) {
	return store.All(ctx, l.Store, store.Scalar[string], "SELECT DISTINCT job FROM job_versions")
}

// versions returns a job's versions, newest first.
func (l ledger) versions(ctx context.Context, job string) ([]Version, error) {
	return store.All(ctx, l.Store, versionFields, selectVersions+"ORDER BY version DESC", job)
}

func (l ledger) version(ctx context.Context, job string, number int) (Version, error) {
	return store.One(ctx, l.Store, versionFields, selectVersions+"AND version = ?", job, number)
}

// keep stores a text unless it is the job's newest version, and returns its number.
func (l ledger) keep(ctx context.Context, job, text string) (int, error) {
	newest, err := store.One(ctx, l.Store, versionFields, selectVersions+"ORDER BY version DESC LIMIT 1", job)
	if err != nil || newest.Number > 0 && newest.Text == text {
		return newest.Number, err
	}
	v := Version{newest.Number + 1, time.Now(), text}
	return v.Number, l.Write(ctx, func(exec store.Exec) {
		exec("INSERT INTO job_versions (version, saved, text, job) VALUES (?, ?, ?, ?)", append(versionFields(&v), job)...)
	})
}

func (l ledger) places(ctx context.Context) ([]place, error) {
	return store.All(ctx, l.Store, placeFields, "SELECT job, schedule, since, handled, version FROM job_places")
}

func (p place) put(exec store.Exec) {
	exec("INSERT OR REPLACE INTO job_places VALUES (?, ?, ?, ?, ?)", placeFields(&p)...)
}

func (l ledger) forgetPlace(ctx context.Context, job string) error {
	return l.Write(ctx, func(exec store.Exec) { exec("DELETE FROM job_places WHERE job = ?", job) })
}

// runs returns a job's latest runs, newest first.
func (l ledger) runs(ctx context.Context, job string, limit int) ([]Run, error) {
	return store.All(ctx, l.Store, runFields, selectRuns+"WHERE job = ? ORDER BY started DESC LIMIT ?", job, limit)
}

func (l ledger) unfinished(ctx context.Context) ([]Run, error) {
	return store.All(ctx, l.Store, runFields, selectRuns+"WHERE state = 'running'")
}

// put stores a run, and deletes the job's oldest of its kind.
func (r Run) put(exec store.Exec) {
	exec("INSERT OR REPLACE INTO job_runs VALUES (?, ?, ?, ?, ?, ?, ?)", runFields(&r)...)
	exec(`DELETE FROM job_runs WHERE job = ?1 AND state != 'running' AND started IN
		(SELECT started FROM job_runs WHERE job = ?1 AND (output = '') = ?2 ORDER BY started DESC LIMIT -1 OFFSET ?3)`,
		r.Job, r.Output == "", keptRuns)
}

func (l ledger) prune(ctx context.Context, before time.Time) error {
	return l.Write(ctx, func(exec store.Exec) {
		exec("DELETE FROM job_runs WHERE started < ? AND state != 'running'", store.Millis(&before))
	})
}
