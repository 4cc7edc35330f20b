package store

import (
	"context"
	"time"

	"postern/internal/chat"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

// Prune deletes messages, finished turns and chains from before a time, and
// returns how many. Whatever an open turn still needs stays.
func (s *Store) Prune(ctx context.Context, before time.Time) (int64, error) {
	// The hourly budget counts turns, so those of the last hour always stay.
	finished := column.Millis(min(before.UnixMilli(), time.Now().Add(-time.Hour).UnixMilli()))
	var total int64
	for _, prune := range []func(*db.Queries) (int64, error){
		func(q *db.Queries) (int64, error) { return q.PruneMessages(ctx, chat.IDAt(before)) },
		func(q *db.Queries) (int64, error) { return q.PruneTurns(ctx, finished) },
		func(q *db.Queries) (int64, error) { return q.PruneChains(ctx, finished) },
		func(q *db.Queries) (int64, error) { return q.PruneSlots(ctx, finished) },
	} {
		for n := int64(1); n > 0 && ctx.Err() == nil; total += n {
			err := s.write(ctx, func(q *db.Queries) (err error) {
				s.tails.Purge()
				n, err = prune(q)
				return err
			})
			if err != nil {
				return total, err
			}
		}
	}
	if total == 0 {
		return 0, nil
	}
	return total, s.sweep(ctx, finished)
}

// sweep deletes what pruning left without a use, and empties the write-ahead
// log, where pruned text would live on.
func (s *Store) sweep(ctx context.Context, before column.Millis) error {
	if err := s.write(ctx, func(q *db.Queries) error { return q.PruneLinks(ctx, before) }); err != nil {
		return err
	}
	s.checkpoints.running.Lock()
	defer s.checkpoints.running.Unlock()
	return s.pragma(ctx, "wal_checkpoint(TRUNCATE)")
}
