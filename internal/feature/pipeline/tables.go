package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"postern/internal/broadcast"
	"postern/internal/feature/pipeline/db"
	"postern/internal/record"
	"postern/internal/store"
)

// tables runs the queries of package db, whose tables hold all of the pipeline's
// state. It waits for a failing database until the context ends, so that a disk
// that is full for a minute costs no run.
type tables struct {
	store.Tables[*db.Queries]
	changes broadcast.Signal // Notified by each write that reports a changed row.
}

// write runs change in a transaction, and reports whether it returned any changed rows.
func (t *tables) write(ctx context.Context, change func(*db.Queries) (rows int64, _ error)) (bool, error) {
	var rows int64
	err := t.Write(ctx, func(q *db.Queries) (err error) {
		rows, err = change(q)
		return err
	})
	if err != nil || rows == 0 {
		return false, err
	}
	t.changes.Notify()
	return true, nil
}

// update is write for a caller that need not know whether anything changed.
func (t *tables) update(ctx context.Context, change func(*db.Queries) (rows int64, _ error)) error {
	_, err := t.write(ctx, change)
	return err
}

func read[T any](ctx context.Context, t *tables, query func(*db.Queries) (T, error)) (T, error) {
	return store.Read(ctx, t.Tables, query)
}

// runFrom decodes a row. A row that makes no sense becomes a Run with damage,
// not an error, so that the other runs can still be listed.
func runFrom(row db.RunRow) Run {
	r := Run{
		Number: row.Number, Profile: row.Profile, Asker: row.Asker, Repo: row.Repo, Issue: row.Issue, Title: row.Title,
		State: row.State, Detail: row.Detail, Created: row.Created.Time(), Started: row.Started.Time(), Ended: row.Ended.Time(),
		Pull: row.Pull, PullURL: row.PullUrl, Continues: row.Continues, branch: row.Branch, Node: row.Node,
		turn: row.Turn, note: row.Note, claim: claim(row.Claim),
		labelled: bool(row.Labelled), prepared: bool(row.Prepared), launched: bool(row.Launched),
	}
	if err := json.Unmarshal([]byte(row.Thread), &r.thread); err != nil {
		r.damage = fmt.Errorf("its thread: %w", err)
	} else if r.Open() && r.State != queued && r.State != running {
		r.damage = fmt.Errorf("it is open, and its state is %q", r.State)
	}
	return r
}

func (t *tables) run(ctx context.Context, number int) (Run, error) {
	row, err := read(ctx, t, func(q *db.Queries) (db.RunRow, error) { return q.Run(ctx, number) })
	if errors.Is(err, record.ErrNotFound) {
		err = fmt.Errorf("there is no run %d; /runs and `postern runs` list them", number)
	}
	if err != nil {
		return Run{}, err
	}
	return runFrom(row), nil
}

// runOf returns a turn's run, or record.ErrNotFound.
func (t *tables) runOf(ctx context.Context, turn string) (Run, error) {
	number, err := read(ctx, t, func(q *db.Queries) (int, error) { return q.RunOfTurn(ctx, turn) })
	if err != nil {
		return Run{}, err
	}
	return t.run(ctx, number)
}

// findRun returns the run whose number a query finds, or the zero Run.
func (t *tables) findRun(ctx context.Context, query func(*db.Queries) (int, error)) (Run, error) {
	number, err := record.OrZero(read(ctx, t, query))
	if number == 0 {
		return Run{}, err
	}
	return t.run(ctx, number)
}

// open returns the running runs, and then the queue in its order.
func (t *tables) open(ctx context.Context) ([]Run, error) { return t.recent(ctx, 0) }

// recent returns the open runs, and then the newest n of the others, or all if n is negative.
func (t *tables) recent(ctx context.Context, n int) (runs []Run, _ error) {
	rows, err := read(ctx, t, func(q *db.Queries) ([]db.RecentRunsRow, error) { return q.RecentRuns(ctx, int64(n)) })
	for _, row := range rows {
		runs = append(runs, runFrom(db.RunRow(row)))
	}
	return runs, err
}

// spec returns what a run was asked to do, and the text of its issue.
func (t *tables) spec(ctx context.Context, r Run) (_ runSpec, issueText string, _ error) {
	texts, err := read(ctx, t, func(q *db.Queries) (db.RunTextsRow, error) { return q.RunTexts(ctx, r.Number) })
	return runSpec{repo: r.Repo, issue: r.subject(), task: texts.Task}, texts.Brief, err
}
