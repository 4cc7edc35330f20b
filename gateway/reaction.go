package gateway

import (
	"context"
	"errors"
	"log/slog"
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
	emojiTooOld  = "⌛"
	emojiTrouble = "⚠️"
)

// refusalEmoji has the reaction for each refusal that an author should hear of.
var refusalEmoji = map[chat.Reason]string{
	chat.Halted:            emojiHalted,
	chat.ChainEnded:        emojiHalted,
	chat.BotsOff:           emojiRefused,
	chat.StarterNotAllowed: emojiRefused,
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
	c.after(func() { c.core.reactor.add(reaction{in, message, emoji}) })
}

// The reactor adds reactions one at a time, beside the loop.
type reactor struct {
	chat    Chat
	log     *slog.Logger
	waiting chan reaction
}

func newReactor(c Chat, log *slog.Logger) *reactor {
	return &reactor{c, log, make(chan reaction, maxReactions)}
}

// add never blocks, and any goroutine may call it.
func (rc *reactor) add(r reaction) {
	select {
	case rc.waiting <- r:
	default:
		rc.log.Warn("too many reactions are waiting; this one is not added", "message", r.message, "emoji", r.emoji)
	}
}

func (rc *reactor) run(ctx context.Context) {
	for {
		select {
		case r := <-rc.waiting:
			if err := rc.send(ctx, r); err != nil && ctx.Err() == nil {
				rc.log.Warn("cannot react to a message", "message", r.message, "emoji", r.emoji, "err", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (rc *reactor) send(ctx context.Context, r reaction) error {
	for try := 1; ; try++ {
		err := rc.chat.React(ctx, r.in, r.message, r.emoji)
		if _, refused := errors.AsType[*chat.Refusal](err); err == nil || refused || try == reactionTries || !loop.Sleep(ctx, time.Second) {
			return err
		}
	}
}
