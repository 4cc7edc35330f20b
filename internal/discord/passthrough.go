package discord

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"postern/internal/chat"
)

// This file passes Discord's own JSON on to the bots that connect through Postern's port.

// An Event is a dispatch as it came off the root bot's socket.
type Event struct {
	Name string
	Data json.RawMessage
}

// Tap makes fn see each event before Postern acts on it. fn must not block. Nil removes the tap.
func (b *Bots) Tap(fn func(Event)) { b.root.tap.Store(&fn) }

func (c *Client) callTap(f *frame) {
	if fn := c.tap.Load(); fn != nil && *fn != nil {
		data, _ := payloadOf[json.RawMessage](f.raw) // The frame has been decoded once.
		(*fn)(Event{f.Event, data})
	}
}

// Refused returns the HTTP status and the code of Discord's refusal, if err is one.
func Refused(err error) (status, code int, ok bool) {
	if r := refusalIn(err); r != nil {
		return r.status, r.code, true
	}
	return 0, 0, false
}

// Guilds returns the allowed servers that the root's bot is in.
func (b *Bots) Guilds() []chat.ID { return slices.Clone(b.root.guilds.snapshot().served) }

// Describe converts Discord's channel object to a chat.Channel.
func (b *Bots) Describe(object json.RawMessage) chat.Channel {
	var ch channel
	_ = decode(object, &ch) // An unreadable object yields a channel with no id.
	return b.complete(ch.info()).Channel
}

// RoleNamed returns the role that stands for a persona in a server, or zero.
func (b *Bots) RoleNamed(server chat.ID, name string) (id chat.ID) {
	b.root.guilds.in(server, func(g *guild) {
		for _, r := range g.roles {
			if r.standsFor(name) {
				id = max(id, r.ID)
			}
		}
	})
	return id
}

// Translate reads a message object from history, and looks up its author's roles.
func (b *Bots) Translate(ctx context.Context, object json.RawMessage, in chat.Channel) (chat.Message, error) {
	m, err := decodeMessage(object)
	if err == nil {
		err = b.root.addMember(ctx, m, in.Guild)
	}
	return b.root.translate(m, in), err
}

// Embedded returns the text of the embeds and components in a message object.
func Embedded(object json.RawMessage) string {
	var c contents
	_ = decode(object, &c) // An unreadable object has no text.
	return c.embedded()
}

// withVerbatim returns a post's body with the post's verbatim fields in place of its own.
func withVerbatim(body any, p chat.Post) any {
	if len(p.Verbatim) == 0 {
		return body
	}
	var fields map[string]json.RawMessage
	own, _ := json.Marshal(body) // Neither can fail for our own structs.
	_ = json.Unmarshal(own, &fields)
	maps.Copy(fields, p.Verbatim)
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	return fields
}
