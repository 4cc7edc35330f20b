package store

import (
	"context"
	"database/sql/driver"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

const turnColumns = `id, chain, profile, channel, opens_thread, message, woken_by, merged, askers,
	state, detail, attempts, started, updated, reply, posted, drafted, activity, manner`

func turnFields(t *record.Turn) []any {
	return []any{&t.ID, &t.Chain, &t.Profile, asJSON{&t.Channel}, &t.OpensThread, &t.Message, asJSON{&t.By},
		asJSON{&t.Merged}, asJSON{&t.Askers}, &t.State, detailOf{t}, &t.Attempts, asMillis{&t.Started},
		asMillis{&t.Updated}, &t.Reply, &t.Posted, &t.Drafted, asJSON{&t.Activity}, &t.Mode}
}

// putTurn updates in place, so that a turn keeps its seq and with it its place in line.
func (w *writer) putTurn(t *record.Turn) {
	w.exec(`INSERT INTO turns (`+turnColumns+`, direct, open) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET channel = ?4, opens_thread = ?5, merged = ?8, askers = ?9, state = ?10,
			detail = ?11, attempts = ?12, started = ?13, updated = ?14, reply = ?15, posted = ?16,
			drafted = ?17, activity = ?18, open = ?21`,
		append(turnFields(t), t.Direct(), t.State.Open())...)
}

// Turn returns a stored turn, or record.ErrNotFound.
func (s *Store) Turn(ctx context.Context, id string) (record.Turn, error) {
	return find(ctx, s, turnFields, "SELECT "+turnColumns+" FROM turns WHERE id = ?", id)
}

// TurnsOf returns the turns that a message caused.
func (s *Store) TurnsOf(ctx context.Context, message chat.ID) ([]record.Turn, error) {
	return all(ctx, s, turnFields, "SELECT "+turnColumns+" FROM turns WHERE message = ?", message)
}

// CountedTurns returns how many turns that no person triggered a profile has
// begun since a time.
func (s *Store) CountedTurns(ctx context.Context, profile string, since time.Time) (int, error) {
	return one(ctx, s, scalar[int],
		"SELECT count(*) FROM turns WHERE profile = ? AND started > ? AND NOT direct", profile, since.UnixMilli())
}

// detailOf is a turn's detail column, whose meaning follows from its state.
type detailOf struct{ turn *record.Turn }

func (d detailOf) field() *string {
	switch d.turn.State {
	case record.Held:
		return (*string)(&d.turn.HeldBy)
	case record.Merged:
		return &d.turn.MergedInto
	}
	return &d.turn.Detail
}

func (d detailOf) Value() (driver.Value, error) { return *d.field(), nil }

func (d detailOf) Scan(src any) error {
	*d.field(), _ = src.(string)
	return nil
}
