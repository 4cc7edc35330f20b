package prompt

import (
	"context"
	"errors"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
)

// A filteringStore is a Store that filters a channel's history before it counts it, so
// that what a profile may not see pushes nothing out of its prompt.
type filteringStore interface {
	// AllowedHistory returns the latest messages newer than after whose authors and whose
	// chains' starters are allowed, oldest first. If the stored messages of the channel
	// run out before limit is reached, it also returns the oldest of those.
	AllowedHistory(ctx context.Context, channel, after chat.ID, limit int, allows func(chat.Author) bool) (_ []chat.Message, oldest chat.ID, _ error)
}

// allows reports whether the profile may see an author's messages, and the chains that the author starts.
// No list of a profile can name an event, and the feature that raised it has vetted whoever is behind it.
func (m *Material) allows(a chat.Author) bool {
	return a.Kind == chat.Event || m.Settings.Allows(m.Profile, a, m.Directory)
}

// history returns the latest messages of a turn's channel that its profile may see.
// oldest is set if the store has no more, and is where its record of the channel begins.
func (b *Builder) history(ctx context.Context, m *Material, limit int) (messages []chat.Message, oldest chat.ID, err error) {
	channel, reset := m.Turn.Source().ID, m.conversation.Since
	if store, ok := b.store.(filteringStore); ok {
		return store.AllowedHistory(ctx, channel, reset, limit, m.allows)
	}
	if messages, err = b.store.History(ctx, channel, limit); err != nil {
		return nil, 0, err
	}
	if n := len(messages); n > 0 && n < limit && reset == 0 {
		oldest = messages[0].ID
	}
	messages, err = b.onlyVisible(ctx, m, messages)
	return messages, oldest, err
}

func (b *Builder) onlyVisible(ctx context.Context, m *Material, messages []chat.Message) (kept []chat.Message, _ error) {
	for _, msg := range messages {
		if ok, err := b.visible(ctx, m, msg.ID, msg.Author); err != nil {
			return nil, err
		} else if ok {
			kept = append(kept, msg)
		}
	}
	return kept, nil
}

// visible reports whether the profile allows a message's author and the starter of
// its chain. Otherwise a stranger could have an open agent write into a closed one's prompt.
func (b *Builder) visible(ctx context.Context, m *Material, id chat.ID, by chat.Author) (bool, error) {
	if allowed := m.allows(by); !allowed || by.Kind == chat.Person { // A person's message starts its own chain.
		return allowed, nil
	}
	stored, err := record.OrZero(b.store.Message(ctx, id))
	if err != nil || stored.Chain == "" {
		return true, err
	}
	chain, err := b.store.Chain(ctx, stored.Chain)
	if errors.Is(err, record.ErrNotFound) {
		return true, nil
	}
	return m.allows(chain.Starter), err
}

// dropHiddenQuotes takes out of replies the quotes that the profile may not see. A person
// who wakes it with a reply vouches for the message replied to, so that quote stays.
func (b *Builder) dropHiddenQuotes(ctx context.Context, m *Material) error {
	for _, messages := range [][]chat.Message{m.triggers, m.history} {
		for i, msg := range messages {
			q := msg.ReplyTo
			if q == nil || q.Text == "" || msg.Author.Kind == chat.Person && slices.Contains(m.Turn.Messages(), msg.ID) ||
				slices.ContainsFunc(m.history, func(h chat.Message) bool { return h.ID == q.ID }) {
				continue
			}
			if ok, err := b.visible(ctx, m, q.ID, q.Author); err != nil {
				return err
			} else if !ok {
				messages[i].ReplyTo = nil
			}
		}
	}
	return nil
}

// allowedBackfill returns the latest n of Discord's own messages that the profile may see.
// Their chains are unknown, so they are judged by their authors alone.
func (m *Material) allowedBackfill(messages []chat.Message, n int) (kept []chat.Message) {
	for _, msg := range messages {
		if msg.ReplyTo != nil && !m.allows(msg.ReplyTo.Author) {
			msg.ReplyTo = nil
		}
		if m.allows(msg.Author) {
			kept = append(kept, msg)
		}
	}
	return kept[max(len(kept)-n, 0):]
}
