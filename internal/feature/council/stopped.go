package council

import (
	"context"
	"fmt"

	"postern/internal/chat"
	"postern/internal/feature/council/db"
	"postern/internal/record"
	"postern/internal/store"
)

// Run tells the thread of each deliberation that is stopped, since the HALT may
// have been given anywhere, and also while Postern was down. It returns when ctx ends.
func (s *Service) Run(ctx context.Context) error {
	s.Tasks.ForEachTurn(ctx, &s.opened, s.awaited, s.awaitEnd)
	return nil
}

func (s *Service) awaited(ctx context.Context) ([]string, error) {
	return store.Read(ctx, s.tables(), func(q *db.Queries) ([]string, error) { return q.Awaited(ctx) })
}

// awaitEnd clears Awaited last, so that a crash loses no notice. The slot keeps it from showing twice.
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
		if err := s.Core.Notify(ctx, chat.Post{Channel: d.Thread, Text: text}, id+"/stopped"); err != nil {
			return err
		}
	}
	return s.tables().Write(ctx, func(q *db.Queries) error { return q.ClearAwaited(ctx, id) })
}
