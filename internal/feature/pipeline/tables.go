package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"postern/internal/broadcast"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/record"
	"postern/internal/store"
)

// A tables is the pipeline's tables, which hold all of its state. Its methods
// wait for a failing database until their context ends, so that a full disk
// for a minute costs no run.
type tables struct {
	store   *store.Store
	log     *slog.Logger
	changes broadcast.Signal // Notified by each write that changes a row.
}

func retry[T any](ctx context.Context, t *tables, try func() (T, error)) (value T, err error) {
	failed := func(err error) { t.log.Error("the pipeline cannot use the database; trying again", "err", err) }
	err = record.Retry(ctx, failed, func() error {
		value, err = try()
		return err
	})
	return value, err
}

// write runs one statement, and reports whether it changed anything.
func (t *tables) write(ctx context.Context, query string, args ...any) (bool, error) {
	return retry(ctx, t, func() (changed bool, _ error) {
		err := t.store.Write(ctx, func(exec store.Exec) { changed = exec(query, args...) > 0 })
		if changed && err == nil {
			t.changes.Notify()
		}
		return changed, err
	})
}

func readAll[T any](ctx context.Context, t *tables, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return retry(ctx, t, func() ([]T, error) { return store.All(ctx, t.store, fields, query, args...) })
}

func readOne[T any](ctx context.Context, t *tables, fields func(*T) []any, query string, args ...any) (T, error) {
	return retry(ctx, t, func() (T, error) { return store.One(ctx, t.store, fields, query, args...) })
}

const selectRuns = `SELECT number, turn, profile, asker, repo, issue, title, labelled, created,
	state, detail, note, thread, claim, prepared, launched, started, ended FROM runs `

func runFields(r *Run) []any {
	return []any{
		&r.Number, &r.turn, &r.Profile, &r.Asker, &r.Repo, &r.Issue, &r.Title, &r.labelled, store.Millis(&r.Created),
		&r.State, &r.Detail, &r.note, store.JSON(&r.thread), &r.claim, &r.prepared, &r.launched, store.Millis(&r.Started), store.Millis(&r.Ended),
	}
}

var errNoRun = errors.New("there is no run")

func (t *tables) run(ctx context.Context, number int) (Run, error) {
	r, err := readOne(ctx, t, runFields, selectRuns+"WHERE number = ?", number)
	if err == nil && r.Number == 0 {
		err = fmt.Errorf("%w %d; /runs and `postern runs` list them", errNoRun, number)
	}
	return r, err
}

// runOf returns a turn's run, or the zero Run.
func (t *tables) runOf(ctx context.Context, turn string) (Run, error) {
	return readOne(ctx, t, runFields, selectRuns+"WHERE turn = ?", turn)
}

// open returns the runs that are going, and then the queue in its order.
func (t *tables) open(ctx context.Context) ([]Run, error) {
	return readAll(ctx, t, runFields, selectRuns+"WHERE ended = 0 ORDER BY state = 'queued', asked, number")
}

// recent returns the open runs, and then the newest n of the others.
func (t *tables) recent(ctx context.Context, n int) ([]Run, error) {
	// One statement, so that a run that ends meanwhile is listed once.
	return readAll(ctx, t, runFields, selectRuns+`WHERE number IN (SELECT number FROM runs WHERE ended = 0
		UNION ALL SELECT * FROM (SELECT number FROM runs WHERE ended != 0 ORDER BY number DESC LIMIT ?))
		ORDER BY ended != 0, state = 'queued', ended DESC, asked, number`, n)
}

// spec returns what a run was asked to do, and the text of its issue.
func (t *tables) spec(ctx context.Context, r Run) (spec runSpec, issueText string, _ error) {
	texts, err := readOne(ctx, t, func(t *[2]string) []any { return []any{&t[0], &t[1]} }, "SELECT task, brief FROM runs WHERE number = ?", r.Number)
	return runSpec{r.Repo, r.Issue, texts[0]}, texts[1], err
}

// finish gives a run its result, unless its state is no longer the one in r.
func (t *tables) finish(ctx context.Context, r Run, exit runner.Exit) (bool, error) {
	return t.write(ctx, "UPDATE runs SET state = ?, detail = ?, ended = ? WHERE number = ? AND state = ?",
		exit.Result, exit.Detail, store.Millis(&exit.At), r.Number, r.State)
}
