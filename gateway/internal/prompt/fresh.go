package prompt

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
)

// gatherFresh sets m.fresh if the chain's trigger gave the profile a conversation
// of its own. The history is then the trigger and the chain's latest messages.
func (b *Builder) gatherFresh(ctx context.Context, m *Material) error {
	if m.Turn.ByPerson() {
		return nil
	}
	origin, err := record.OrZero(b.store.Message(ctx, m.Chain.Origin))
	if m.fresh = origin.FreshFor == m.Profile.ID; err != nil || !m.fresh {
		return err
	}
	transcript, err := b.store.Transcript(ctx, m.Chain.ID, m.Profile.HistoryLimit+len(m.triggers))
	if err != nil {
		return err
	}
	ids := []chat.ID{origin.ID}
	for _, said := range transcript {
		if said.ID != origin.ID && !slices.Contains(m.Waiting, said.ID) {
			ids = append(ids, said.ID)
		}
	}
	whole, err := b.messages(ctx, slices.DeleteFunc(ids, func(id chat.ID) bool { return slices.Contains(m.Turn.Messages(), id) }))
	if err == nil {
		m.history, err = b.onlyVisible(ctx, m, whole)
	}
	return err
}
