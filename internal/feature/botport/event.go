package botport

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/record"
	"postern/profiles"
)

// Forward gives a profile's bot a message that woke it, and returns once that
// is written to the bot's socket.
func (p *Port) Forward(ctx context.Context, profile *profiles.Profile, in chat.Channel, m record.Message) error {
	b := (*p.bots.Load())[profile.ID]
	if b == nil {
		return errRetired
	}
	if _, err := p.authenticate(b.token.Reveal()); err != nil {
		return err
	}
	for {
		var s *session
		if err := b.await(ctx, func() bool { s = b.session; return s.attached() }); err != nil {
			return err
		}
		v, err := p.view(b)
		if err != nil {
			return errRetired
		}
		if err := v.announceChannel(ctx, s, in); err != nil {
			return err
		}
		seq := v.relayMessage(ctx, s, in, m)
		if seq == 0 {
			b.log.Info("a message was deleted before its bot could be given it", "message", m.ID)
			return nil
		}
		if written, err := s.awaitWritten(ctx, seq); written || err != nil {
			return err
		}
	}
}

// relayMessage queues the event for a message, and after it any edit or deletion that came
// while the message was being read. It returns the event's number, or zero if the message is deleted.
func (v view) relayMessage(ctx context.Context, s *session, in chat.Channel, stored record.Message) (seq int64) {
	m := stored.Message
	m.Channel = in
	v.whileRelaying(func() { v.bot.forwarding[m.ID] = nil })
	event := v.messageEvent(ctx, in, stored)
	v.whileRelaying(func() {
		relayMissed := v.bot.forwarding[m.ID]
		delete(v.bot.forwarding, m.ID)
		if event == nil {
			return
		}
		v.bot.forwarded.Add(m.ID, m)
		if seq = s.dispatch("MESSAGE_CREATE", event); relayMissed != nil {
			relayMissed(v, s)
		}
	})
	return seq
}

func (p *Port) whileRelaying(fn func()) {
	p.relaying.Lock()
	defer p.relaying.Unlock()
	fn()
}

// messageEvent returns the event for a message that woke the bot, or nil if it is deleted.
func (v view) messageEvent(ctx context.Context, in chat.Channel, stored record.Message) object {
	m := stored.Message
	m.Channel = in
	var o object
	if stored.Channel.ID == in.ID {
		var deleted bool
		if o, deleted = v.rawMessage(ctx, m); deleted {
			return nil
		}
	} else {
		o = stubMessage(m) // Discord has no message for a trigger, and the result of a run lies in its own thread.
	}
	if m.Author.Kind == chat.Profile {
		link, _ := cutLink(postedText(o, m.Author.Name))
		o.set("content", link+m.Text) // All of a reply that took several messages.
	}
	if m.Spoken() { // With the audio, the bot might pay to transcribe it again.
		o.set("content", m.Text)
		o.set("attachments", []object{})
		o.set("flags", 0)
	}
	v.patchMessage(o, m)
	if slices.ContainsFunc(stored.Decisions, func(d chat.Decision) bool { return d.Profile == v.profile.ID && d.Addressed }) {
		v.address(o, m)
	} else if slices.ContainsFunc(stored.Decisions, func(d chat.Decision) bool { return d.Profile == v.profile.ID && d.Reason == chat.FollowUp }) {
		addMention(o, v.profile) // The text stays as it is, since it may be a command such as !ping.
	}
	return o
}

// address makes a message mention the bot, if it is addressed in another way.
func (v view) address(o object, m chat.Message) {
	addMention(o, v.profile)
	// In Discord, too, a person's reply or direct message has no mention in its text.
	implied := m.Author.Kind == chat.Person && (m.ReplyTo != nil || m.Channel.Direct())
	if text := read[string](o["content"]); !implied && !strings.Contains(text, mentionOf(v.profile)) {
		o.set("content", mentionOf(v.profile)+" "+text)
	}
}

// onEvent relays the events that keep the bots' caches current. It runs in the reader
// of Discord's socket, so it must not block. New messages come through Forward.
func (p *Port) onEvent(e discord.Event) {
	var relay func(view, *session, string, json.RawMessage)
	var changed []chat.ID // The messages that are edited or deleted.
	switch e.Name {
	case "MESSAGE_CREATE":
		p.events.Add(parse(e.Data).id("id"), e.Data)
	case "MESSAGE_UPDATE":
		changed = []chat.ID{parse(e.Data).id("id")}
		p.events.Add(changed[0], e.Data)
		relay = view.relayEdit
	case "MESSAGE_DELETE", "MESSAGE_DELETE_BULK":
		changed = deletedIn(parse(e.Data))
		for _, id := range changed {
			p.events.Remove(id)
		}
		relay = view.relayDeletion
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "CHANNEL_DELETE", "THREAD_CREATE", "THREAD_UPDATE", "THREAD_DELETE":
		p.guilds.invalidate()
		relay = view.relayChannel
	case "GUILD_UPDATE", "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE":
		p.guilds.invalidate()
		relay = view.relayGuild
	case "READY", "GUILD_CREATE", "GUILD_DELETE", "GUILD_MEMBER_UPDATE", "THREAD_LIST_SYNC":
		p.guilds.invalidate()
	}
	if relay == nil {
		return
	}
	p.relaying.Lock()
	defer p.relaying.Unlock()
	for _, b := range *p.bots.Load() {
		for _, id := range changed {
			if _, ok := b.forwarding[id]; ok {
				b.forwarding[id] = func(v view, s *session) { relay(v, s, e.Name, e.Data) }
			}
		}
		if v, err := p.view(b); err == nil && b.currentSession() != nil {
			relay(v, b.currentSession(), e.Name, e.Data)
		}
	}
}

func (v view) relayEdit(s *session, event string, data json.RawMessage) {
	if m, ok := v.bot.forwarded.Peek(read[struct{ ID chat.ID }](data).ID); ok && v.allows(m.Channel) {
		o := parse(data)
		v.patchMessage(o, m)
		s.dispatch(event, o)
	}
}

func deletedIn(event object) []chat.ID { return append(idsIn(event["ids"]), event.id("id")) }

func (v view) relayDeletion(s *session, _ string, data json.RawMessage) {
	o := parse(data)
	ids := deletedIn(o)
	delete(o, "ids")
	for _, id := range ids {
		if v.bot.forwarded.Remove(id) {
			o.set("id", id)
			s.dispatch("MESSAGE_DELETE", o)
		}
	}
}

func (v view) relayChannel(s *session, event string, data json.RawMessage) {
	in := v.Discord.Describe(data)
	switch known := s.knows(in.ID); {
	case strings.HasSuffix(event, "_DELETE"):
		if known {
			s.dispatchChannels(event, data, false, in.ID)
		}
	case !s.knows(in.Guild) || !v.allowsChannelObject(data):
	case known:
		// An archived thread leaves a client's cache.
		archived := read[bool](parse(parse(data)["thread_metadata"])["archived"])
		s.dispatchChannels(event, v.withVirtualUser(data), !archived, in.ID)
	default:
		s.dispatchChannels(createEventName(in.Parent != 0), v.withVirtualUser(data), true, in.ID)
	}
}

func (view) relayGuild(s *session, event string, data json.RawMessage) {
	if o := parse(data); s.knows(o.id("guild_id")) || s.knows(o.id("id")) {
		s.dispatch(event, data)
	}
}
