package council

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"postern/internal/chat"
	"postern/internal/feature/council/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/work"
)

// Run tells the thread of each deliberation that is stopped, since the HALT may
// have been given anywhere, and also while Postern was down. It returns when ctx ends.
func (s *Service) Run(ctx context.Context) error {
	var waiters sync.WaitGroup
	defer waiters.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var waiting sync.Map // The ids that have a goroutine in awaitEnd.
	for {
		opened := s.opened.Changed()
		ids, err := store.Read(ctx, s.tables().Retrying(s.Log), func(q *db.Queries) ([]string, error) { return q.Awaited(ctx) })
		s.warn(ctx, err)
		for _, id := range ids {
			if _, known := waiting.LoadOrStore(id, true); known {
				continue
			}
			waiters.Go(func() {
				defer waiting.Delete(id)
				s.warn(ctx, s.Panics.Catch("council", func() error { return s.awaitEnd(ctx, id) }))
			})
		}
		select {
		case <-opened:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Service) warn(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, work.ErrShutdown) {
		s.Log.Warn("cannot tell a deliberation's thread whether it was stopped", "err", err)
	}
}

// awaitEnd clears Awaited last, so that after a crash the notice is posted at least once.
func (s *Service) awaitEnd(ctx context.Context, id string) error {
	outcome, err := s.Core.Await(ctx, id)
	if err != nil || outcome.State.Open() {
		return err
	}
	if outcome.State == record.Halted || outcome.State == record.Stopped {
		d, err := s.load(ctx, id)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("🛑 This deliberation is stopped. What was answered is kept, and `postern deliberate --retry %s` goes on from there.", id)
		if err := s.Core.Notify(ctx, chat.Post{Channel: d.Thread, Text: text}, ""); err != nil {
			return err
		}
	}
	return s.tables().Write(ctx, func(q *db.Queries) error { return q.ClearAwaited(ctx, id) })
}
