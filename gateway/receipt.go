package gateway

import (
	"context"
	"mime"
	"path"

	"postern/internal/chat"
	"postern/internal/record"
)

// sent records a post's receipt, and queues the turns that it causes.
func (g *Gateway) sent(ctx context.Context, p record.Post, id chat.ID) error {
	c := &change{}
	c.putPost(p, record.Settled)
	c.after(g.metrics.posts.WithLabelValues("sent").Inc)
	switch o := g.queue.open[p.Turn]; {
	case p.Mail != nil && o != nil:
		t := o.Turn
		t.Reply = ""
		c.putTurn(t, record.Replied, "")
	case p.Mail != nil:
	case p.Remove:
		c.Slots = []record.Slot{{Name: p.Slot}}
	case o == nil || p.Aside:
		if p.Slot != "" {
			c.Slots = []record.Slot{{Name: p.Slot, Message: id}}
		}
		c.Messages = append(c.Messages, g.view().aside(p, id))
		if o != nil && p.Draft {
			c.after(func() { o.draft, o.shown = id, p.Text })
		}
	default:
		if err := g.sentPart(ctx, c, p, id, o.Turn); err != nil {
			return err
		}
	}
	return g.commit(ctx, c)
}

// aside returns the record of a post that wakes nobody and stays out of
// prompts. A person's reply to it still addresses its profile.
func (v view) aside(p record.Post, id chat.ID) record.Message {
	m := v.unspoken(id, p.Channel, chat.Self)
	m.Author.Profile, m.Author.Name = p.As.Profile, p.As.Name
	return m
}

func (g *Gateway) sentPart(ctx context.Context, c *change, p record.Post, id chat.ID, t record.Turn) error {
	part := asMessage(p, id, t)
	if p.Slot != "" {
		t.Drafted, c.Slots = false, []record.Slot{{Name: p.Slot}}
	}
	if t.Posted == 0 {
		t.Posted = id
	}
	if !p.Last || part.PartOf != 0 {
		c.Messages = append(c.Messages, part)
	}
	if p.Last {
		return g.routeReply(ctx, c, t, part.Author, chat.Extras{Attachments: attachments(p, id, t), Embedded: p.Embedded})
	}
	c.putTurn(t, record.Posting, "")
	return nil
}

func asMessage(p record.Post, id chat.ID, t record.Turn) record.Message {
	by := chat.Author{Kind: chat.Profile, Name: p.As.Name, Profile: p.As.Profile}
	return record.Message{Message: chat.Message{ID: id, Channel: p.Channel, Author: by, Text: p.Text}, Chain: t.Chain, PartOf: t.Posted}
}

// sentAnyway takes the receipt of a post that is settled already: by its echo,
// or by a HALT while it was on the wire. Then people see it, but it wakes nobody.
func (g *Gateway) sentAnyway(ctx context.Context, p record.Post, id chat.ID) error {
	if id == 0 || p.Turn == "" || p.Aside || p.Replaces != 0 {
		return nil
	}
	stored, err := record.OrZero(g.store.Message(ctx, id))
	if err != nil || stored.Author.Kind == chat.Profile {
		return err
	}
	t, err := record.OrZero(g.store.Turn(ctx, p.Turn))
	if err != nil {
		return err
	}
	m := asMessage(p, id, t)
	m.Decisions = g.view().decideAll(chat.ChainEnded)
	return g.commit(ctx, &change{Change: record.Change{Messages: []record.Message{m}}})
}

// attachments describes the files of a reply's last part, but for the reply's own text.
func attachments(p record.Post, id chat.ID, t record.Turn) (list []chat.Attachment) {
	for _, f := range p.Files {
		if string(f.Data) != t.Reply {
			list = append(list, chat.Attachment{
				Name: f.Name, Type: mime.TypeByExtension(path.Ext(f.Name)), Size: int64(len(f.Data)), Message: id, Channel: p.Channel.ID,
			})
		}
	}
	return list
}
