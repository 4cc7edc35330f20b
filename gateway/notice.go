package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// maxNotices bounds a channel's unsent notices. More are only logged.
const maxNotices = 100

// Notify puts in the outbox something that Postern itself says or mails. No
// HALT stops it, and it wakes nobody. With a slot it must fit in one message,
// and replaces the last notice with that slot. Of the mails with one slot, only the first is sent.
func (g *Gateway) Notify(ctx context.Context, p chat.Post, slot string) error {
	p.Key, p.As = newID(), chat.Persona{}
	_, err := update(ctx, g.core, func(ctx context.Context, c *change) (none struct{}, _ error) {
		c.essential = true
		if slot != "" && p.Mail != nil {
			return none, c.mailOnce(ctx, p, slot)
		}
		if slot == "" && p.Mail == nil {
			c.notify(p)
			return none, nil
		}
		c.replacePost(record.Post{Post: p, Slot: slot})
		return none, nil
	})
	return err
}

// replacePost queues a post. If the post has a slot, the posts still queued for that slot are dropped.
func (c *change) replacePost(p record.Post) {
	for _, old := range c.core.outbox.Line(p.Post) {
		if old.Slot == p.Slot && old.State == record.Queued && p.Slot != "" {
			c.putPost(old, record.Settled)
		}
	}
	c.putPost(p, record.Queued)
}

// mailOnce adds a mail and fills its slot, unless that is filled already.
func (c *change) mailOnce(ctx context.Context, p chat.Post, slot string) error {
	filled, err := record.OrZero(c.core.store.Slot(ctx, slot))
	if err == nil && filled == 0 {
		c.Slots = []record.Slot{{Name: slot, Message: chat.IDAt(time.Now())}}
		c.putPost(record.Post{Post: p}, record.Queued)
	}
	return err
}

// notify adds a notice in a channel.
func (c *change) notify(p chat.Post) { c.notifyInSlot(p, "") }

// notifyInSlot is notify for a notice that a later post may change. Its first part fills the slot.
func (c *change) notifyInSlot(p chat.Post, slot string) {
	switch k := c.core; {
	case p.Channel.ID == 0: // It is about work that has no place in Discord, whose owner reads the outcome.
	case len(k.outbox.Line(p)) >= maxNotices:
		c.after(func() {
			k.metrics.posts.WithLabelValues("dropped").Inc()
			k.log.Warn("too many notices are waiting in a channel; this one is not posted", "channel", p.Channel.ID, "notice", k.redactor().Redact(p.Text))
		})
	default:
		for i, text := range markdown.Split(k.redactor().Redact(p.Text), chat.MaxText) {
			p.Key, p.Text, p.Continues = newID(), text, i > 0
			c.putPost(record.Post{Post: p, Slot: slot}, record.Queued)
			slot = ""
		}
	}
}

// notifyOf adds a notice about a turn, in reply to the message that woke it.
func (c *change) notifyOf(t record.Turn, text string) { c.notify(noticeOf(t, text)) }

func noticeOf(t record.Turn, text string) chat.Post {
	p := chat.Post{Channel: t.Source(), Text: text}
	// A thread's first message is in its parent, and a job's is nowhere.
	if t.Message != p.Channel.ID && t.Kind() != record.WorkerTurn && t.By.Kind != chat.Job {
		p.ReplyTo = t.Message
	}
	return p
}

// alert tells operators of something, once c is stored.
func (c *change) alert(kind work.AlertKind, text string) { c.raise(work.Alert{Kind: kind, Text: text}) }

func (c *change) raise(a work.Alert) {
	if raise := c.core.onAlert; raise != nil {
		c.after(func() { raise(a) })
	}
}

// plain takes the Markdown out of a notice's words.
var plain = strings.NewReplacer("**", "", "`", "", `\\`, `\`, `\`, "").Replace

// offNotice answers a mention of profiles that do not load.
func (v view) offNotice(ids []string) string {
	var lines []string
	for _, p := range v.Problems {
		if slices.Contains(ids, p.Profile) {
			lines = append(lines, "⚠️ "+v.bold(p.Profile)+" is off: "+markdown.Escape(v.cause(p.Err)))
		}
	}
	return strings.Join(lines, "\n")
}

// roster answers a mention of the bot itself.
func (v view) roster(in chat.Channel) string {
	present := prompt.Present(v.Set, in)
	if len(present) == 0 {
		return "No agent is set up for this channel. `postern status` lists the profiles."
	}
	var s strings.Builder
	s.WriteString("Mention one of the agents here:")
	for _, p := range present {
		s.WriteString("\n- " + v.bold(p.ID))
		if p.Script != "" {
			s.WriteString(" (scripted)")
		}
		if p.Description != "" {
			s.WriteString(": " + markdown.Escape(p.Description))
		}
	}
	return s.String()
}

// mentions returns the opening of a notice that pings users.
func mentions(users []chat.ID) string {
	var s strings.Builder
	for _, id := range users {
		s.WriteString("<@" + id.String() + "> ")
	}
	return s.String()
}

// list joins words as a sentence does.
func list(words []string) string {
	if n := len(words) - 1; n > 0 {
		return strings.Join(words[:n], ", ") + " and " + words[n]
	}
	return strings.Join(words, "")
}
