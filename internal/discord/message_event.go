package discord

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"postern/internal/chat"
)

func (c *connection) onCreate(ctx context.Context, m *message) error {
	if !m.valid() {
		return errIncomplete
	}
	info := c.guilds.noteMessage(m)
	// An ephemeral answer comes without its server, and must not pass for a direct message.
	if m.Flags&ephemeral != 0 || !c.serves(m.Guild) {
		return nil
	}
	if m.Guild == 0 {
		info = c.channelOf(m.Channel, 0)
		c.directs.add(m.Channel, false) // So that catch-up finds the message even if the queue drops it.
	}
	out := c.translate(m, info.Channel)
	switch out.Author.Kind {
	case chat.Person:
		if !info.Direct() || c.verified(info.ID) {
			c.handler.PreemptHalt(out)
		}
	case chat.Self:
		c.addEcho(echoOf(m))
	}
	c.enqueue(ctx, out, info.known)
	return nil
}

// A revision identifies one edit of a message. It holds a digest and not the
// text, so that no cache keeps what a deleted message said.
type revision struct {
	id   chat.ID
	at   string
	text [sha256.Size]byte
}

// onEdit queues an edit. Link previews and pins cause updates too, but leave
// the time of the last edit unchanged, so it ignores an update whose time is
// missing, is before this process started, or was already seen by any bot.
func (c *connection) onEdit(ctx context.Context, m *message) {
	at, err := time.Parse(time.RFC3339, m.EditedAt)
	if err != nil && m.answersCommand() { // An answer that takes the place of "thinking…" may have no time of edit.
		at, err = m.ID.Time(), nil
	}
	if err != nil || at.Before(c.app.Load().fetchedAt) || !m.valid() || !c.serves(m.Guild) {
		return
	}
	info := c.channelOf(m.Channel, m.Guild)
	out := c.translate(m, info.Channel)
	if out.Author.Kind != chat.Self && c.revisions.add(revision{m.ID, m.EditedAt, sha256.Sum256([]byte(m.Content))}, struct{}{}) {
		out.Edited = true
		c.enqueue(ctx, out, info.known)
	}
}

type deleteEvent struct {
	ID      chat.ID   `json:"id"`
	Bulk    []chat.ID `json:"ids"`
	Channel chat.ID   `json:"channel_id"`
	Guild   chat.ID   `json:"guild_id"`
}

func (c *connection) onDelete(ctx context.Context, e deleteEvent) {
	if e.Channel == 0 || !c.serves(e.Guild) {
		return
	}
	// An unknown channel is not looked up: it may be gone too, and its id is enough.
	in := c.channelOf(e.Channel, e.Guild).Channel
	for _, id := range slices.Sorted(slices.Values(append(e.Bulk, e.ID))) {
		if id != 0 {
			// The caches that suppress repeats keep the id, or a slower bot would bring the message back.
			c.senders.forget(id)
			c.postedAsBot.forget(id)
			c.enqueue(ctx, chat.Message{ID: id, Channel: in, Author: chat.Author{Kind: chat.System}, Deleted: true}, true)
		}
	}
}

func (c *connection) enqueue(ctx context.Context, m chat.Message, located bool) {
	if firstDrop := c.queue.push(ctx, m, located); firstDrop {
		c.log.Warn("messages come faster than they are stored; those passed over will be read from history")
	}
}
