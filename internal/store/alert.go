package store

import (
	"context"

	"postern/internal/record"
	"postern/internal/store/db"
)

// AlertState returns what PutAlertState stored last. If that is damaged, it
// returns what can be read of it, and an error.
func (s *Store) AlertState(ctx context.Context) (state record.AlertState, _ error) {
	row, err := read(s, func(q *db.Queries) (db.AlertStateRow, error) { return q.AlertState(ctx) })
	if err != nil {
		return record.OrZero(state, err)
	}
	var d decoder
	d.json("policy", row.Policy, &state.Policy)
	d.json("unsent", row.Unsent, &state.Unsent)
	return state, d.err
}

// PutAlertState replaces the stored state of the alerts.
func (s *Store) PutAlertState(ctx context.Context, state record.AlertState) error {
	return s.write(ctx, func(q *db.Queries) error { return q.PutAlertState(ctx, toJSON(state.Policy), toJSON(state.Unsent)) })
}
