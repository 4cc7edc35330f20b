package council

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/feature/council/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
)

// minMembers is an analyst, one critic and a synthesizer.
const minMembers = 3

func (s *Service) tables() store.Tables[*db.Queries] { return store.NewTables(s.Store, db.New) }

// save waits for a failing database, since d may hold an answer that has been paid for.
func (s *Service) save(ctx context.Context, d *Deliberation) error {
	state, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return s.tables().Retrying(s.Log).Write(ctx, func(q *db.Queries) error {
		return q.PutDeliberation(ctx, d.ID, column.MillisOf(time.Now()), string(state))
	})
}

// load returns a stored deliberation, record.ErrNotFound or a *record.DamagedError.
func (s *Service) load(ctx context.Context, id string) (*Deliberation, error) {
	state, err := store.Read(ctx, s.tables(), func(q *db.Queries) (string, error) { return q.Deliberation(ctx, id) })
	if err != nil {
		return nil, err
	}
	return decodeState(id, state)
}

func decodeState(id, state string) (_ *Deliberation, err error) {
	d := &Deliberation{}
	if err = json.Unmarshal([]byte(state), d); err == nil && (len(d.Members) < minMembers || slices.Contains(d.Members, nil)) {
		err = errors.New("members are missing")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; ask the question again", &record.DamagedError{Row: "deliberation " + id, Err: err})
	}
	return d, nil
}

// find is load for an id that a person gave.
func (s *Service) find(ctx context.Context, id string) (*Deliberation, error) {
	d, err := s.load(ctx, id)
	if errors.Is(err, record.ErrNotFound) {
		err = fmt.Errorf("there is no deliberation %q; the id is mistyped, or older than POSTERN_RETENTION", id)
	}
	return d, err
}

// Prune deletes the deliberations that have not changed since a time, unless they are still going on.
func (s *Service) Prune(ctx context.Context, before time.Time) error {
	s.progress.prune()
	limit := column.MillisOf(before)
	ids, err := store.Read(ctx, s.tables(), func(q *db.Queries) ([]string, error) { return q.UpdatedBefore(ctx, limit) })
	for _, id := range ids {
		turn := id
		if d, err := s.load(ctx, id); err == nil { // A damaged one is pruned too.
			turn = d.turn()
		}
		outcome, failure := s.Core.Outcome(ctx, turn)
		if failure == nil && !outcome.State.Open() {
			failure = s.tables().Write(ctx, func(q *db.Queries) error { return q.DeleteDeliberation(ctx, id, limit) })
		}
		err = errors.Join(err, failure)
	}
	return err
}
