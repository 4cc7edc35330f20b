package store

import (
	"context"

	"postern/internal/record"
	"postern/internal/store/db"
)

func putHalt(ctx context.Context, q *db.Queries, h record.Halt) error {
	return q.PutHalt(ctx, db.PutHaltParams{
		Kind: h.Kind, Profile: h.Profile, Channel: h.Channel, Label: h.Label, HaltedBy: h.By, At: h.At,
		GivenIn: toJSON(h.GivenIn), Aliases: h.Aliases,
	})
}

func deleteHalt(ctx context.Context, q *db.Queries, s record.Scope) error {
	return q.DeleteHalt(ctx, s.Kind, s.Profile, s.Channel)
}

// decodeHalt keeps a damaged halt in force, for the scope that its other columns name.
func decodeHalt(row db.Halt) (record.Halt, error) {
	stored := record.Scope{Kind: row.Kind, Profile: row.Profile, Channel: row.Channel}
	h := record.Halt{Scope: stored, Label: row.Label, By: row.HaltedBy, At: row.At, Aliases: row.Aliases}
	var d decoder
	d.json("given_in", row.GivenIn, &h.GivenIn)
	switch known := d.check("kind", oneOf(h.Kind, record.Everything, record.OneProfile, record.OneChannel)); {
	case d.err == nil:
		return h, nil
	case known:
	case h.Profile != "":
		h.Kind = record.OneProfile
	case h.Channel != 0:
		h.Kind = record.OneChannel
	default:
		h.Kind = record.Everything
	}
	repair := record.Change{Resumed: []record.Scope{stored}, Halts: []record.Halt{h}}
	return h, &record.DamagedError{Row: "halt of " + h.Label, Err: d.err, Repair: repair}
}

// Halts returns the halts in force, oldest first.
func (s *Store) Halts(ctx context.Context) ([]record.Halt, error) {
	return readAll(s, decodeHalt, func(q *db.Queries) ([]db.Halt, error) { return q.Halts(ctx) })
}

func putLift(ctx context.Context, q *db.Queries, l record.Lift) error {
	err := q.PutLift(ctx, db.PutLiftParams{Kind: l.Kind, Profile: l.Profile, Channel: l.Channel, Halted: l.Halted, Resumed: l.Resumed})
	if err != nil {
		return err
	}
	return q.TrimLifts(ctx, record.MaxLifts)
}

func (s *Store) lifts(ctx context.Context) (lifts []record.Lift, _ error) {
	rows, err := read(s, func(q *db.Queries) ([]db.Lift, error) { return q.Lifts(ctx) })
	for _, row := range rows {
		scope := record.Scope{Kind: row.Kind, Profile: row.Profile, Channel: row.Channel}
		lifts = append(lifts, record.Lift{Scope: scope, Halted: row.Halted, Resumed: row.Resumed})
	}
	return lifts, err
}
