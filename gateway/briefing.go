package gateway

import (
	"cmp"
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A briefing is everything that goes into a turn's prompt. The loop gathers
// it, so that it shows one moment.
type briefing struct {
	view
	profile   *profiles.Profile
	turn      record.Turn
	triggers  []chat.Message // What the turn is to answer, in full.
	history   []chat.Message // The rest of its context, oldest first.
	seen      chat.ID        // The newest message of the profile's last turn here.
	since     chat.ID        // The last message before its conversation was reset.
	draft     chat.ID        // The oldest reply here that is not whole yet.
	downloads map[chat.Attachment]download
	// backfillBefore is set if the store knows too little of the channel: it
	// is the oldest message that it does know.
	backfillBefore chat.ID
	turnsLeft      int
}

func (g *Gateway) brief(ctx context.Context, v view, t record.Turn, chain record.Chain, waiting []*openTurn) (briefing, error) {
	p := v.Get(t.Profile)
	b := briefing{view: v, profile: p, turn: t, turnsLeft: chain.Breaker.Left(p.Limits), downloads: make(map[chat.Attachment]download)}
	conversation, err := g.store.Conversation(ctx, p.ID, t.Channel.ID)
	if err != nil {
		return b, err
	}
	b.seen, b.since = conversation.Seen, conversation.Since
	b.draft = g.queue.oldestDraft(t.Channel.ID)
	ids := append([]chat.ID{t.Message}, t.Merged...)
	if b.triggers, err = g.messages(ctx, ids); err != nil {
		return b, err
	}
	if err := g.completeQuotes(ctx, b.triggers); err != nil {
		return b, err
	}
	if t.Channel.ID == 0 {
		return b, nil
	}
	limit := p.HistoryLimit + len(ids)
	if b.history, err = g.store.History(ctx, t.Source().ID, limit); err != nil {
		return b, err
	}
	if n := len(b.history); n > 0 && n < limit && b.since == 0 {
		b.backfillBefore = b.history[0].ID
	}
	// Messages that wait for a turn of their own would be answered twice.
	b.history = slices.DeleteFunc(b.history, func(m chat.Message) bool {
		return slices.Contains(ids, m.ID) || slices.ContainsFunc(waiting, func(o *openTurn) bool { return o.Message == m.ID })
	})
	b.history = b.history[max(len(b.history)-p.HistoryLimit, 0):]

	// What the chain and the thread are about belongs in the prompt, however long ago it was said.
	roots := []chat.ID{chain.Origin}
	if t.Channel.Parent != 0 && t.Channel.ID != chain.Origin {
		roots = append(roots, t.Channel.ID)
	}
	earlier, err := g.messages(ctx, slices.DeleteFunc(roots, func(id chat.ID) bool {
		return slices.Contains(ids, id) || slices.ContainsFunc(b.history, func(m chat.Message) bool { return m.ID == id })
	}))
	b.history = slices.DeleteFunc(slices.Insert(b.history, 0, earlier...), func(m chat.Message) bool { return m.ID <= b.since })
	return b, err
}

// completeQuotes gives a person's reply the files of the message that it
// answers: "what is this?" is often asked of a picture.
func (g *Gateway) completeQuotes(ctx context.Context, messages []chat.Message) error {
	for i, m := range messages {
		if m.ReplyTo != nil && m.Author.Kind == chat.Person {
			quoted, err := record.OrZero(g.store.Message(ctx, m.ReplyTo.ID))
			if err != nil {
				return err
			}
			messages[i].Attachments = slices.Concat(m.Attachments, quoted.Attachments)
		}
	}
	return nil
}

// messages returns those of the messages that are stored.
func (g *Gateway) messages(ctx context.Context, ids []chat.ID) ([]chat.Message, error) {
	var messages []chat.Message
	for _, id := range ids {
		m, err := record.OrZero(g.store.Message(ctx, id))
		if err != nil {
			return nil, err
		}
		if m.ID != 0 {
			messages = append(messages, m.Message)
		}
	}
	return messages, nil
}

// shown returns all of the briefing's messages, oldest first.
func (b briefing) shown() []*chat.Message {
	messages := make([]*chat.Message, 0, len(b.triggers)+len(b.history))
	for _, list := range [][]chat.Message{b.triggers, b.history} {
		for i := range list {
			messages = append(messages, &list[i])
		}
	}
	slices.SortStableFunc(messages, func(a, b *chat.Message) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(messages, func(a, b *chat.Message) bool { return a.ID == b.ID })
}

// isNew reports whether a message of the history is news to the profile.
func (b briefing) isNew(m chat.Message) bool {
	return m.ID > b.seen && m.Author.Profile != b.profile.ID
}

// newest returns how far the profile has seen the channel once it has had this briefing.
func (b briefing) newest() chat.ID {
	newest := b.seen
	for _, messages := range [][]chat.Message{b.triggers, b.history} {
		for _, m := range messages {
			newest = max(newest, m.ID)
		}
	}
	if b.draft != 0 {
		return min(newest, b.draft-1)
	}
	return newest
}
