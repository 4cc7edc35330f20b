package gateway

import (
	"context"
	"log/slog"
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

// A backfill fetches context from before Postern's own record of a channel.
type backfill struct {
	chat  Chat
	cache *lru.Cache[chat.ID, []chat.Message]
}

func newBackfill(c Chat) *backfill {
	cache, _ := lru.New[chat.ID, []chat.Message](backfillChannels) // Fails only for a size below 1.
	return &backfill{c, cache}
}

// older returns the messages that a briefing lacks to reach its limit. A turn
// does without them rather than wait or fail.
func (f *backfill) older(ctx context.Context, log *slog.Logger, b briefing) []chat.Message {
	in, want := b.turn.Source(), b.profile.HistoryLimit-len(b.history)
	if b.backfillBefore == 0 || want <= 0 {
		return nil
	}
	messages, ok := f.cache.Get(in.ID)
	if !ok {
		fetch, cancel := context.WithTimeout(ctx, backfillTimeout)
		defer cancel()
		var err error
		if messages, err = f.chat.History(fetch, in, b.backfillBefore, backfillLimit); ctx.Err() != nil {
			return nil
		} else if err != nil {
			log.Warn("cannot read a channel's earlier messages; turns there start without them", "channel", in.ID, "err", err)
		}
		f.cache.Add(in.ID, messages)
	}
	return messages[max(len(messages)-want, 0):]
}
