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

// A ledger is the pipeline's tables, which hold all of its state. Its methods
// wait for a failing database until their context ends, so that a full disk
// for a minute costs no run.
type ledger struct {
	store   *store.Store
	log     *slog.Logger
	changes broadcast.Signal // Notified by each write that changes a row.
}

func insist[T any](ctx context.Context, l *ledger, try func() (T, error)) (value T, err error) {
	failed := func(err error) { l.log.Error("the pipeline cannot use the database; trying again", "err", err) }
	err = record.Retry(ctx, failed, func() error {
		value, err = try()
		return err
	})
	return value, err
}

// write runs one statement, and reports whether it changed anything.
func (l *ledger) write(ctx context.Context, query string, args ...any) (bool, error) {
	return insist(ctx, l, func() (changed bool, _ error) {
		err := l.store.Write(ctx, func(exec store.Exec) { changed = exec(query, args...) > 0 })
		if changed && err == nil {
			l.changes.Notify()
		}
		return changed, err
	})
}

func readAll[T any](ctx context.Context, l *ledger, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return insist(ctx, l, func() ([]T, error) { return store.All(ctx, l.store, fields, query, args...) })
}

func readOne[T any](ctx context.Context, l *ledger, fields func(*T) []any, query string, args ...any) (T, error) {
	return insist(ctx, l, func() (T, error) { return store.One(ctx, l.store, fields, query, args...) })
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

func (l *ledger) run(ctx context.Context, number int) (Run, error) {
	r, err := readOne(ctx, l, runFields, selectRuns+"WHERE number = ?", number)
	if err == nil && r.Number == 0 {
		err = fmt.Errorf("%w %d; /runs and `postern runs` list them", errNoRun, number)
	}
	return r, err
}

// runOf returns a turn's run, or the zero Run.
func (l *ledger) runOf(ctx context.Context, turn string) (Run, error) {
	return readOne(ctx, l, runFields, selectRuns+"WHERE turn = ?", turn)
}

// open returns the runs that are going, and then the queue in its order.
func (l *ledger) open(ctx context.Context) ([]Run, error) {
	return readAll(ctx, l, runFields, selectRuns+"WHERE ended = 0 ORDER BY state = 'queued', asked, number")
}

// recent returns the open runs, and then the newest n of the others.
func (l *ledger) recent(ctx context.Context, n int) ([]Run, error) {
	// One statement, so that a run that ends meanwhile is listed once.
	return readAll(ctx, l, runFields, selectRuns+`WHERE number IN (SELECT number FROM runs WHERE ended = 0
		UNION ALL SELECT * FROM (SELECT number FROM runs WHERE ended != 0 ORDER BY number DESC LIMIT ?))
		ORDER BY ended != 0, state = 'queued', ended DESC, asked, number`, n)
}

// spec returns what a run was asked to do, and the text of its issue.
func (l *ledger) spec(ctx context.Context, r Run) (spec runSpec, brief string, _ error) {
	texts, err := readOne(ctx, l, func(t *[2]string) []any { return []any{&t[0], &t[1]} }, "SELECT task, brief FROM runs WHERE number = ?", r.Number)
	return runSpec{r.Repo, r.Issue, texts[0]}, texts[1], err
}

// finish gives a run its result, unless its state is no longer the one in r.
func (l *ledger) finish(ctx context.Context, r Run, exit runner.Exit) (bool, error) {
	return l.write(ctx, "UPDATE runs SET state = ?, detail = ?, ended = ? WHERE number = ? AND state = ?",
		exit.Result, exit.Detail, store.Millis(&exit.At), r.Number, r.State)
}
