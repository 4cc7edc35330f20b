package gateway

import (
	"cmp"
	"context"
	"mime"
	"path"

	"postern/internal/chat"
	"postern/internal/record"
)

// recordSent adds to c that a post has become the message id, and the turns that this causes.
func (d *dispatcher) recordSent(ctx context.Context, c *change, p record.Post, id chat.ID) error {
	c.essential = p.Notice() // Or the alert about a failed store would raise another.
	c.putPost(p, record.Settled)
	c.after(d.metrics.posts.WithLabelValues("sent").Inc)
	in := d.destination(p)
	if in.Forum && id != 0 && p.Replaces == 0 {
		in = c.enterThread(p, in, id)
	} else if in.Forum {
		in = in.Thread(id, p.Title)
	}
	p.Channel = in
	switch o := d.queue.open[p.Turn]; {
	case p.Remove, p.RemoveButtons:
		c.Slots = []record.Slot{{Name: p.Slot}}
	case id == 0: // A mail leaves no message to store or to route.
		if o != nil {
			t := o.Turn
			t.Reply = ""
			c.putTurn(t, record.Replied, "")
		}
	case o == nil || p.Aside:
		if p.Slot != "" {
			c.Slots = append(c.Slots, record.Slot{Name: p.Slot, Message: id})
		}
		// The record keeps the profile, so that a person's reply to the post addresses it.
		m := c.inertMessage(id, p.Channel, chat.Self)
		m.Author.Profile, m.Author.Name = p.As.Profile, p.As.Name
		if c.Messages = append(c.Messages, m); o != nil && p.Draft {
			c.after(func() { o.draft, o.draftText = id, p.Text })
		}
	default:
		t := o.Turn
		if p.Channel.Parent == t.Channel.ID { // The reply has opened a thread in a forum.
			t.Channel = p.Channel
		}
		return d.recordPart(ctx, c, p, id, t)
	}
	return nil
}

// recordPart adds one part of a turn's reply. With the last, the reply is routed.
func (d *dispatcher) recordPart(ctx context.Context, c *change, p record.Post, id chat.ID, t record.Turn) error {
	part := partMessage(p, id, t)
	if p.Slot != "" {
		t.Drafted, c.Slots = false, []record.Slot{{Name: p.Slot}}
	}
	t.Posted = cmp.Or(t.Posted, id)
	if !p.Last || part.PartOf != 0 {
		c.Messages = append(c.Messages, part)
	}
	if p.Last {
		return d.router.routeReply(ctx, c, t, part.Author, chat.Extras{Attachments: attachments(p, id, t), Embedded: p.Embedded}, p.Muted)
	}
	c.putTurn(t, record.Posting, "")
	return nil
}

func partMessage(p record.Post, id chat.ID, t record.Turn) record.Message {
	by := chat.Author{Kind: chat.Profile, Name: p.As.Name, Profile: p.As.Profile}
	return record.Message{Message: chat.Message{ID: id, Channel: p.Channel, Author: by, Text: p.Text}, Chain: t.Chain, PartOf: t.Posted}
}

// recordLateReceipt takes the receipt of a post that is settled already: by its
// echo, or by a HALT during its request. Then people see the post, but it wakes nobody.
func (d *dispatcher) recordLateReceipt(ctx context.Context, c *change, p record.Post, id chat.ID) error {
	if id == 0 || p.Turn == "" || p.Aside || p.Replaces != 0 {
		return nil
	}
	stored, err := record.OrZero(d.store.Message(ctx, id))
	if err != nil || stored.Author.Kind == chat.Profile {
		return err
	}
	t, err := record.OrZero(d.store.Turn(ctx, p.Turn))
	if in := d.destination(p); in.Forum {
		p.Channel = in.Thread(id, p.Title)
	}
	m := partMessage(p, id, t)
	m.Decisions = c.decideAll(chat.ChainEnded)
	c.Messages = append(c.Messages, m)
	return err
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
