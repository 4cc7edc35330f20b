package gateway

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
)

const whyDeleted = "its message was deleted"

// receiveDeletion forgets a message and stops what it asked for. A request that
// a proxy has reposted stands until the repost is deleted too.
func (in *inbox) receiveDeletion(ctx context.Context, c *change, id chat.ID) error {
	c.Deleted = []chat.ID{id}
	m, err := record.OrZero(in.store.Message(ctx, id))
	switch {
	case err != nil:
		return err
	case isRepost(m):
		return in.withdrawRepost(ctx, c, m)
	case m.Author.Kind != chat.Person || m.Chain == "":
		return c.withdraw(ctx, id)
	}
	in.router.deleted.ContainsOrAdd(id, fingerprintOf(m.Text))
	switch repost, err := in.router.repostOf(ctx, m); {
	case err != nil:
		return err
	case repost != 0:
		c.moveToRepost(id, repost)
		return nil
	}
	return c.withdraw(ctx, id)
}

// withdrawRepost stops the request that a deleted repost stood for, unless the original is still there.
func (in *inbox) withdrawRepost(ctx context.Context, c *change, repost record.Message) error {
	chain, err := record.OrZero(in.store.Chain(ctx, repost.Chain))
	if err != nil {
		return err
	}
	switch original, err := record.OrZero(in.store.Message(ctx, chain.Origin)); {
	case err != nil:
		return err
	case original.Author.Kind == chat.Person && original.Text == "":
		return c.withdraw(ctx, original.ID)
	}
	return c.withdraw(ctx, repost.ID)
}

// withdraw stops the turns that a deleted message caused. If it was a person's
// request, that includes the rest of its chain, since an agent may have handed it on.
func (c *change) withdraw(ctx context.Context, message chat.ID) error {
	chain := newChain(chat.Message{ID: message}).ID
	answers := func(t record.Turn) bool { return t.Message == message || slices.Contains(t.Merged, message) }
	// A post alone does not count: a connected bot may delete a command and then answer it.
	turns := c.core.queue.where(func(t record.Turn) bool { return answers(t) || t.Chain == chain && t.Kind() != record.PostTurn })
	if len(turns) == 0 && len(c.core.questionChains(func(q record.Request) bool { return q.Chain == chain })) == 0 {
		return nil
	}
	stored, err := record.OrZero(c.core.store.Chain(ctx, chain))
	if err != nil {
		return err
	}
	// An outside bot's chain goes on, or the bot's next posts would join an ended one.
	endsChain := stored.Starter.Kind == chat.Person && !stored.Ended()
	for _, t := range turns {
		if !answers(t) && (!endsChain || t.Detached()) {
			continue
		}
		c.endTurn(t, record.Stopped, whyDeleted)
		if t.Attempts > 0 && t.Mode != record.Quiet {
			c.notify(chat.Post{Channel: t.Source(), Text: "⏹️ Stopped " + c.bold(t.Profile) + ": the message that asked for this was deleted."})
		}
		if answers(t) && t.Posted == 0 {
			if err := c.queueRest(ctx, t, message, endsChain); err != nil {
				return err
			}
		}
	}
	if !endsChain {
		return nil
	}
	return c.endChains(ctx, map[string]bool{chain: true}, record.Scope{}, whyDeleted)
}

// queueRest gives new turns to the other messages that a stopped turn was to answer.
// endsChain says that the deleted message's chain ends with it.
func (c *change) queueRest(ctx context.Context, t record.Turn, deleted chat.ID, endsChain bool) error {
	for _, id := range t.Messages() {
		m, err := record.OrZero(c.core.store.Message(ctx, id))
		if err != nil {
			return err
		}
		if id != deleted && m.Chain != "" && (!endsChain || m.Chain != deleted.String()) {
			c.putTurn(record.Turn{
				ID: newID(), Chain: m.Chain, Profile: t.Profile, Channel: t.Channel, OpensThread: t.OpensThread,
				Message: id, By: m.Author, Askers: t.Askers, Mode: t.Mode,
			}, record.Waiting, "")
		}
	}
	return nil
}
