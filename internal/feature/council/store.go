package council

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"postern/internal/store"
)

// storePatience is how long an answer that has been paid for waits for a failing database.
const storePatience = time.Minute

func (s *Service) save(ctx context.Context, d *Deliberation) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, s.Store.Write(ctx, func(exec store.Exec) {
			exec("INSERT OR REPLACE INTO deliberations VALUES (?, ?, ?)", d.ID, time.Now().UnixMilli(), store.JSON(d))
		})
	}, backoff.WithMaxElapsedTime(storePatience))
	return err
}

// load returns a stored deliberation, or nil.
func (s *Service) load(ctx context.Context, id string) (*Deliberation, error) {
	return store.One(ctx, s.Store, func(d **Deliberation) []any { return []any{store.JSON(d)} },
		"SELECT state FROM deliberations WHERE id = ?", id)
}

// Find returns a stored deliberation, or says why there is none.
func (s *Service) Find(ctx context.Context, id string) (*Deliberation, error) {
	d, err := s.load(ctx, id)
	if err == nil && d == nil {
		err = fmt.Errorf("there is no deliberation %q; the id is mistyped, or older than POSTERN_RETENTION", id)
	}
	return d, err
}

// Prune deletes the deliberations that have not changed since a time, unless they are still going on.
func (s *Service) Prune(ctx context.Context, before time.Time) error {
	return s.Store.Write(ctx, func(exec store.Exec) {
		exec("DELETE FROM deliberations WHERE updated < ? AND id NOT IN (SELECT id FROM turns WHERE open)", before.UnixMilli())
	})
}
