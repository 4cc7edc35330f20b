package gateway

import (
	"context"
	"errors"
	"time"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
)

const (
	// maxReactions bounds the reactions that wait to be added. More are only logged.
	maxReactions  = 256
	reactionTries = 3
)

const (
	emojiHalted  = "⏸️"
	emojiRefused = "🚫"
	emojiSilent  = "🤐"
	emojiTooOld  = "⌛"
	emojiWaiting = "⏳"
	emojiTrouble = "⚠️"

	emojiSteered     = "↪️"
	emojiInterrupted = "⏭️"
)

// refusalEmoji has the reaction for each refusal that an author should hear of.
var refusalEmoji = map[chat.Reason]string{
	chat.Halted:            emojiHalted,
	chat.ChainEnded:        emojiHalted,
	chat.BotsOff:           emojiRefused,
	chat.StarterNotAllowed: emojiRefused,
	chat.GuestNotAllowed:   emojiRefused,
	chat.TooOld:            emojiTooOld,
	chat.QueueFull:         emojiTrouble,
}

// A reaction is a hint, and is not stored: the decision behind it is.
type reaction struct {
	in      chat.Channel
	message chat.ID
	emoji   string
}

// react adds a reaction to a message once c is stored.
func (c *change) react(in chat.Channel, message chat.ID, emoji string) {
	c.after(func() { c.core.queueReaction(reaction{in, message, emoji}) })
}

// queueReaction never blocks, and any goroutine may call it.
func (k *core) queueReaction(r reaction) {
	select {
	case k.reactions <- r:
	default:
		k.log.Warn("too many reactions are waiting; this one is not added", "message", r.message, "emoji", r.emoji)
	}
}

// sendReactions adds the queued reactions one at a time, beside the loop, until ctx ends.
func (k *core) sendReactions(ctx context.Context) {
	for {
		select {
		case r := <-k.reactions:
			if err := k.panics.Catch("outbox", func() error { return r.send(ctx, k.chat) }); err != nil && ctx.Err() == nil {
				k.log.Warn("cannot react to a message", "message", r.message, "emoji", r.emoji, "err", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (r reaction) send(ctx context.Context, to Chat) error {
	for try := 1; ; try++ {
		err := to.React(ctx, r.in, r.message, r.emoji)
		if _, refused := errors.AsType[*chat.Refusal](err); err == nil || refused || try == reactionTries || !loop.Sleep(ctx, time.Second) {
			return err
		}
	}
}
