package prompt

import (
	"context"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/internal/chat"
)

const (
	// backfillChannels bounds the cache. The channel used longest ago goes first.
	backfillChannels = 32
	backfillLimit    = 100
	backfillTimeout  = 3 * time.Second
)

// A backfill fetches context from before Postern's own record of a channel. It
// asks Discord once for each channel, which spares the rate limit.
type backfill struct {
	chat  Chat
	log   *slog.Logger
	cache *lru.Cache[chat.ID, []chat.Message]

	mu        sync.Mutex
	deletions int // So that a fetch which a deletion overtakes is not cached.
}

func newBackfill(c Chat, log *slog.Logger) *backfill {
	cache, _ := lru.New[chat.ID, []chat.Message](backfillChannels) // Fails only for a size below 1.
	return &backfill{chat: c, log: log, cache: cache}
}

// before returns up to n messages that are older than oldest. A turn does
// without them rather than wait or fail.
func (b *backfill) before(ctx context.Context, in chat.Channel, oldest chat.ID, n int) []chat.Message {
	if oldest == 0 || n <= 0 {
		return nil
	}
	messages, ok := b.cache.Get(in.ID)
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
			b.cache.Add(in.ID, messages)
		}
	}
	return messages[max(len(messages)-n, 0):]
}

// Forget drops any cached copy of a message that has been deleted or edited.
func (b *Builder) Forget(m chat.Message) {
	f := b.backfill
	f.mu.Lock()
	defer f.mu.Unlock()
	if m.Deleted {
		f.deletions++
	}
	// An older message may be in the cache itself, or quoted by a reply there.
	if cached, _ := f.cache.Peek(m.Channel.ID); len(cached) > 0 && m.ID <= cached[len(cached)-1].ID {
		f.cache.Remove(m.Channel.ID)
	}
}
