package store

import (
	"context"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

var (
	openStates = []record.TurnState{record.Waiting, record.Held, record.Running, record.Posting}
	outcomes   = []record.TurnState{
		record.Replied, record.Silent, record.Forwarded, record.Merged, record.Failed,
		record.Halted, record.Stopped, record.Expired, record.Undelivered, record.Uncertain,
	}
)

// detailField returns the field of a turn that the detail column holds in the turn's state.
func detailField(t *record.Turn) *string {
	switch t.State {
	case record.Held:
		return (*string)(&t.HeldBy)
	case record.Merged:
		return &t.MergedInto
	}
	return &t.Detail
}

func putTurn(ctx context.Context, q *db.Queries, t record.Turn) error {
	return q.PutTurn(ctx, db.PutTurnParams{
		ID: t.ID, Chain: t.Chain, Profile: t.Profile, Channel: toJSON(t.Channel), OpensThread: column.Flag(t.OpensThread),
		Message: t.Message, WokenBy: toJSON(t.By), Merged: toJSON(t.Merged), Askers: toJSON(t.Askers), Gathers: t.Gathers, Tools: t.Tools, Calls: toJSON(t.Calls),
		State: t.State, Detail: *detailField(&t), Attempts: t.Attempts,
		Started: column.MillisOf(t.Started), Updated: column.MillisOf(t.Updated),
		Reply: t.Reply, Posted: t.Posted, Drafted: column.Flag(t.Drafted), Activity: toJSON(t.Activity), Manner: t.Mode,
		Direct: column.Flag(t.ByPerson()), Open: column.Flag(t.State.Open()), AwaitsPermit: column.Flag(t.AwaitsPermit), CutOff: column.Flag(t.CutOff),
		EditsUntil: column.MillisOf(t.EditWait.Until), EditsLimit: column.MillisOf(t.EditWait.Limit),
	})
}

func decodeTurn(row db.Turn) (record.Turn, error) {
	t := record.Turn{
		ID: row.ID, Chain: row.Chain, Profile: row.Profile, OpensThread: bool(row.OpensThread), Message: row.Message,
		State: row.State, Attempts: row.Attempts, Started: row.Started.Time(), Updated: row.Updated.Time(),
		Reply: row.Reply, Posted: row.Posted, Drafted: bool(row.Drafted), Mode: row.Manner, AwaitsPermit: bool(row.AwaitsPermit),
		Gathers: row.Gathers, Tools: row.Tools, CutOff: bool(row.CutOff), EditWait: record.EditWait{Until: row.EditsUntil.Time(), Limit: row.EditsLimit.Time()},
	}
	*detailField(&t) = row.Detail
	var d decoder
	d.json("channel", row.Channel, &t.Channel)
	d.json("woken_by", row.WokenBy, &t.By)
	d.json("merged", row.Merged, &t.Merged)
	d.json("askers", row.Askers, &t.Askers)
	d.json("calls", row.Calls, &t.Calls)
	d.json("activity", row.Activity, &t.Activity)
	if !d.check("manner", oneOf(t.Mode, "", record.Quiet, record.Unprompted, record.Copy, record.Asking, record.Late, record.Command)) {
		t.Mode = ""
	}
	states := outcomes
	if row.Open {
		states = openStates
	}
	if d.check("state", oneOf(t.State, states...)); d.err == nil {
		return t, nil
	}
	if !slices.Contains(outcomes, t.State) {
		t.State, t.Detail, t.HeldBy = record.Failed, "its stored record is damaged", ""
	}
	return t, &record.DamagedError{Row: "turn " + t.ID, Err: d.err, Repair: record.Change{Turns: []record.Turn{t}}}
}

// Turn returns a stored turn, or record.ErrNotFound.
func (s *Store) Turn(ctx context.Context, id string) (record.Turn, error) {
	row, err := read(s, func(q *db.Queries) (db.Turn, error) { return q.Turn(ctx, id) })
	if err != nil {
		return record.Turn{}, err
	}
	return decodeTurn(row)
}

// TurnsOf returns the turns that a message caused.
func (s *Store) TurnsOf(ctx context.Context, message chat.ID) ([]record.Turn, error) {
	return readAll(s, decodeTurn, func(q *db.Queries) ([]db.Turn, error) { return q.TurnsOf(ctx, message) })
}

// LatestTurns returns the turns that a chain's latest messages caused, newest first.
func (s *Store) LatestTurns(ctx context.Context, chain string, limit int) ([]record.Turn, error) {
	return readAll(s, decodeTurn, func(q *db.Queries) ([]db.Turn, error) { return q.LatestTurns(ctx, chain, int64(limit)) })
}

// CountedTurns returns how many turns that no person triggered a profile has
// begun since a time. It leaves out those that a clock dated far in the future,
// which would otherwise use up the hourly budget until then.
func (s *Store) CountedTurns(ctx context.Context, profile string, since time.Time) (int, error) {
	until := column.MillisOf(time.Now().Add(time.Hour))
	n, err := read(s, func(q *db.Queries) (int64, error) { return q.CountedTurns(ctx, profile, column.MillisOf(since), until) })
	return int(n), err
}
