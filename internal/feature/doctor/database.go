package doctor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"postern/internal/record"
	"postern/internal/store"
)

const checkDatabaseEvery = 24 * time.Hour

// WatchDatabase checks the database at once and then daily, until ctx ends, so
// that the log and `postern status` name damage before any work meets it.
func WatchDatabase(ctx context.Context, db *store.Store, log *slog.Logger) error {
	for {
		if err := db.Check(ctx); err != nil && ctx.Err() == nil {
			log.Error("the database failed its check", "err", err)
		}
		select {
		case <-time.After(checkDatabaseEvery):
		case <-ctx.Done():
			return nil
		}
	}
}

// checkDatabase reads the file itself, since a gateway may not start on a damaged one.
func (e *examination) checkDatabase(ctx context.Context) (found Findings) {
	if err := store.Check(ctx, e.Database); err != nil {
		found.fail("%v", err)
		if errors.Is(err, record.ErrCorrupt) { // The gateway would only say the same.
			e.gateway.Problems = slices.DeleteFunc(e.gateway.Problems, func(p string) bool { return p == record.ErrCorrupt.Error() })
		}
	}
	return found
}
