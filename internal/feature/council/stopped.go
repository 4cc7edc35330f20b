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
	d, err := s.load(ctx, id)
	if err != nil || !d.Awaited {
		return err
	}
	outcome, err := s.Core.Await(ctx, d.turn())
	if err != nil || outcome.State.Open() {
		return err
	}
	if outcome.State == record.Halted || outcome.State == record.Stopped {
		notice := chat.Post{
			Channel: d.Thread, Text: "🛑 This deliberation is stopped. What was answered is kept: " + s.howToGoOn(d) + ".",
			Buttons: []chat.Button{{Label: "Go on", Name: buttonGoOn, Arg: id}},
		}
		if err := s.Core.Notify(ctx, notice, d.turn()+"/stopped"); err != nil {
			return err
		}
	}
	if cleared, err := s.clearAwaited(ctx, d); err != nil || cleared {
		return err
	}
	return s.awaitEnd(ctx, id)
}

// clearAwaited clears Awaited, unless a later turn than d's has taken the deliberation up, as after Go on.
func (s *Service) clearAwaited(ctx context.Context, d *Deliberation) (cleared bool, err error) {
	err = s.tables().Write(ctx, func(q *db.Queries) error {
		state, err := q.Deliberation(ctx, d.ID)
		if err != nil {
			return err
		}
		latest, err := decodeState(d.ID, state)
		if err != nil || latest.turn() != d.turn() {
			return err
		}
		cleared = true
		return q.ClearAwaited(ctx, d.ID)
	})
	return cleared, err
}

// howToGoOn names the remedies for a stopped deliberation. The command never reaches a sandbox.
func (s *Service) howToGoOn(d *Deliberation) string {
	const button = "press Go on in its thread"
	if s.SandboxDir != "" {
		return button
	}
	return fmt.Sprintf("%s, or run `postern deliberate --retry %s`", button, d.ID)
}
