package store

import (
	"context"
	"time"

	"postern/internal/chat"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

// retiredAfter is how long a bot may hear nothing before cursors are no longer kept for its catch-up.
const retiredAfter = 30 * 24 * time.Hour

// Prune deletes what dates from before a time, and gives the space back to the
// file system. It returns how many messages, turns, chains and slots it deleted.
// Whatever an open turn, a reset or a catch-up still needs stays.
func (s *Store) Prune(ctx context.Context, before time.Time) (int64, error) {
	// The hourly budget counts turns, so the last hour of everything but messages always stays.
	idle := min(column.MillisOf(before), column.MillisOf(time.Now().Add(-time.Hour)))
	count, err := s.deleteAll(ctx,
		func(q *db.Queries) (int64, error) { return q.PruneMessages(ctx, chat.IDAt(before)) },
		func(q *db.Queries) (int64, error) { return q.PruneTurns(ctx, idle) },
		func(q *db.Queries) (int64, error) { return q.PruneChains(ctx, idle) },
		func(q *db.Queries) (int64, error) { return q.PruneSlots(ctx, idle) },
	)
	if err != nil {
		return count, err
	}
	_, err = s.deleteAll(ctx,
		func(q *db.Queries) (int64, error) { return q.PruneVerdicts(ctx, chat.IDAt(before)) },
		func(q *db.Queries) (int64, error) { return q.PruneLinks(ctx, idle) },
		func(q *db.Queries) (int64, error) { return q.PruneConversations(ctx, chat.IDAt(idle.Time())) },
		func(q *db.Queries) (int64, error) { return q.PruneSessions(ctx, idle) },
		func(q *db.Queries) (int64, error) { return pruneCursors(ctx, q, before) },
	)
	if err != nil {
		return count, err
	}
	return count, s.shrink(ctx, count > 0)
}

// deleteAll repeats each deletion, in a transaction of its own, until it finds
// nothing more to delete. It returns how many rows were deleted.
func (s *Store) deleteAll(ctx context.Context, deletions ...func(*db.Queries) (int64, error)) (total int64, _ error) {
	for _, deletion := range deletions {
		for n := int64(1); n > 0 && ctx.Err() == nil; total += n {
			err := s.write(ctx, func(q *db.Queries) (err error) {
				n, err = deletion(q)
				return err
			})
			if err != nil {
				return total, err
			}
		}
	}
	return total, nil
}

// pruneCursors deletes the old cursors that the floor of every active bot has
// passed, since catch-up starts at the floor in a channel with no cursor. It raises
// the floors of retired bots, so that a bot which returns reads no pruned message again.
func pruneCursors(ctx context.Context, q *db.Queries, before time.Time) (int64, error) {
	heard, err := q.HeardByAll(ctx, chat.IDAt(time.Now().Add(-retiredAfter)))
	if err != nil {
		return 0, err
	}
	horizon := min(chat.IDAt(before), floorBelow(chat.ID(heard)))
	if err := q.RaiseFloors(ctx, horizon); err != nil {
		return 0, err
	}
	return q.PruneCursors(ctx, horizon)
}
