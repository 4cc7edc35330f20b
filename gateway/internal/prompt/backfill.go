package prompt

import (
	"context"
	"errors"
	"time"

	"postern/internal/chat"
)

const (
	// backfillChannels bounds the cache. The channel used longest ago goes first.
	backfillChannels = 32
	backfillLimit    = 100
	backfillTimeout  = 3 * time.Second
)

// backfill returns the messages from before oldest, where Postern's own record
// of a channel begins. It asks Discord once for each channel, which spares the
// rate limit. A turn does without the messages rather than wait or fail.
func (b *Builder) backfill(ctx context.Context, in chat.Channel, oldest chat.ID) []chat.Message {
	messages, ok := b.backfilled.Get(in.ID)
	if !ok {
		cache := b.unlessDeleted()
		fetch, cancel := context.WithTimeout(ctx, backfillTimeout)
		defer cancel()
		var err error
		if messages, err = b.chat.History(fetch, in, oldest, backfillLimit); ctx.Err() != nil {
			return nil
		} else if err != nil {
			b.log.Warn("cannot read a channel's earlier messages; this turn starts with those that arrived", "channel", in.ID, "arrived", len(messages), "err", err)
			if _, final := errors.AsType[*chat.Refusal](err); !final && len(messages) == 0 {
				return nil // The next turn asks again.
			}
		}
		cache(func() { b.backfilled.Add(in.ID, messages) })
	}
	return messages
}

// unlessDeleted is called before a request to Discord. The function that it returns
// caches the answer by calling add, unless a message has been deleted meanwhile.
func (b *Builder) unlessDeleted() (cache func(add func())) {
	b.mu.Lock()
	defer b.mu.Unlock()
	deletions := b.deletions
	return func(add func()) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if deletions == b.deletions {
			add()
		}
	}
}

// Forget drops any cached copy of a message that has been deleted or edited.
func (b *Builder) Forget(m chat.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.Deleted {
		b.deletions++
	}
	b.starters.Remove(m.ID)
	for _, a := range b.texts.Keys() {
		if a.Message == m.ID && m.Deleted {
			b.texts.Remove(a)
		}
	}
	// An older message may be in the cache itself, or quoted by a reply there.
	if cached, _ := b.backfilled.Peek(m.Channel.ID); len(cached) > 0 && m.ID <= cached[len(cached)-1].ID {
		b.backfilled.Remove(m.Channel.ID)
	}
}
