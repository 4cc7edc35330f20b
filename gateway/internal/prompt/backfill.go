package prompt

import (
	"context"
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
		b.mu.Lock()
		deletions := b.deletions
		b.mu.Unlock()
		fetch, cancel := context.WithTimeout(ctx, backfillTimeout)
		defer cancel()
		var err error
		if messages, err = b.chat.History(fetch, in, oldest, backfillLimit); ctx.Err() != nil {
			return nil
		} else if err != nil {
			b.log.Warn("cannot read a channel's earlier messages; turns there start without them", "channel", in.ID, "err", err)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		if deletions == b.deletions {
			b.backfilled.Add(in.ID, messages)
		}
	}
	return messages
}

// Forget drops any cached copy of a message that has been deleted or edited.
func (b *Builder) Forget(m chat.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.Deleted {
		b.deletions++
	}
	// An older message may be in the cache itself, or quoted by a reply there.
	if cached, _ := b.backfilled.Peek(m.Channel.ID); len(cached) > 0 && m.ID <= cached[len(cached)-1].ID {
		b.backfilled.Remove(m.Channel.ID)
	}
}
