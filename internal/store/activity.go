package store

import (
	"context"
	"time"

	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

// OpenTurns returns the turns that have no outcome yet, oldest first.
func (s *Store) OpenTurns(ctx context.Context) ([]record.Turn, error) {
	return readAll(s, decodeTurn, func(q *db.Queries) ([]db.Turn, error) { return q.OpenTurns(ctx) })
}

// EachEndedTurn calls fn for each turn that ended from since until just before until, oldest first, until fn fails.
// It reads a page at a time, so that others can use the store meanwhile. A damaged turn comes as repaired.
func (s *Store) EachEndedTurn(ctx context.Context, since, until time.Time, fn func(record.Turn) error) error {
	for after := int64(0); ctx.Err() == nil; {
		rows, err := read(s, func(q *db.Queries) ([]db.Turn, error) {
			return q.EndedTurns(ctx, after, column.MillisOf(since), column.MillisOf(until))
		})
		if len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			t, _ := decodeTurn(row)
			if err := fn(t); err != nil {
				return err
			}
			after = row.Seq
		}
	}
	return ctx.Err()
}
