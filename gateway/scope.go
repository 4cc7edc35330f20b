package gateway

import (
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

// A channelLister is a Chat that knows the servers' channels and active threads.
// With any other Chat, an order can name only the channel that it is given in.
type channelLister interface {
	Channels() []chat.Channel
}

func (k *core) channels() []chat.Channel {
	if lister, ok := k.chat.(channelLister); ok {
		return lister.Channels()
	}
	return nil
}

// channel returns what is known of a channel, which may be its id alone.
func (k *core) channel(id chat.ID) chat.Channel {
	for _, c := range k.channels() {
		if c.ID == id {
			return c
		}
	}
	return chat.Channel{ID: id}
}

// findChannels returns the channels that a name or an id may mean to someone who writes in a channel.
func (k *core) findChannels(nameOrID string, in chat.Channel) []chat.Channel {
	known := slices.DeleteFunc(k.channels(), func(c chat.Channel) bool { return c.ID == in.ID })
	found := slices.DeleteFunc(append(known, in), func(c chat.Channel) bool {
		return c.ID.String() != nameOrID && !strings.EqualFold(c.Name, nameOrID)
	})
	// A channel outranks a thread, which anyone may give any name, and this server outranks another.
	for _, outranked := range []func(chat.Channel) bool{
		func(c chat.Channel) bool { return c.Parent != 0 },
		func(c chat.Channel) bool { return c.Guild != in.Guild },
	} {
		if rest := slices.DeleteFunc(slices.Clone(found), outranked); len(rest) > 0 {
			found = rest
		}
	}
	return found
}

// haltsFor returns what a HALT or RESUME applies to, or why it is refused.
func (k *core) haltsFor(v view, o profiles.Order, by chat.Author, in chat.Channel, at chat.ID) (halts []record.Halt, refusal string) {
	add := func(scope record.Scope, label string) {
		if !slices.ContainsFunc(halts, func(h record.Halt) bool { return h.Scope == scope }) {
			halts = append(halts, record.Halt{Scope: scope, Label: label, By: by.Name, At: at, GivenIn: in})
		}
	}
	// A halt can be lifted even if its profile or its channel is gone.
	addHalted := func(match func(record.Halt) bool) bool {
		inForce := k.gate.inForce()
		i := slices.IndexFunc(inForce, match)
		if i < 0 || o.Verb != profiles.Resume {
			return false
		}
		add(inForce[i].Scope, inForce[i].Label)
		return true
	}
	switch {
	case !v.mayControl(by, in):
		return nil, notAllowedHere
	case o.Verb == profiles.Resume && !v.isOperator(by):
		return nil, "Only an operator can resume."
	case (o.All || len(o.Profiles) > 0 || o.Unknown != "") && !v.isOperator(by):
		return nil, "Only an operator can halt an agent or everything. Type `HALT` alone to stop this channel."
	case o.Unknown != "" && !addHalted(func(h record.Halt) bool { return h.HasName(o.Unknown) }):
		return nil, "Nothing was done: there is no agent called " + quoteName(o.Unknown) + ". Name an agent, a #channel or `all`, or leave it out for this channel."
	case o.All:
		add(record.Scope{Kind: record.Everything}, "everything")
	}
	for _, id := range o.Profiles {
		add(record.Scope{Kind: record.OneProfile, Profile: id}, v.profile(id).Name)
	}
	for _, name := range o.Channels {
		switch found := k.findChannels(name, in); {
		case !v.isOperator(by) && (len(found) != 1 || found[0].ID != in.ID):
			// Only by writing in a channel does a person show that Discord lets them in.
			return nil, "Only an operator can halt another channel. Type `HALT` in the channel itself."
		case len(found) == 1:
			add(record.Scope{Kind: record.OneChannel, Channel: found[0].ID}, found[0].Label())
		case !addHalted(func(h record.Halt) bool {
			return h.Kind == record.OneChannel && (h.Channel.String() == name || strings.EqualFold(h.Label, "#"+name))
		}):
			return nil, noSuchChannel(name, len(found))
		}
	}
	if len(halts) == 0 {
		add(record.Scope{Kind: record.OneChannel, Channel: in.ID}, in.Label())
	}
	return halts, ""
}

func noSuchChannel(name string, found int) string {
	problem := "the bot sees no channel called "
	if found > 1 {
		problem = "several channels are called "
	}
	return "Nothing was done: " + problem + quoteName("#"+name) + ". Pick it from the list that Discord offers after `#`."
}

func quoteName(name string) string { return markdown.Escape(markdown.Clip(name, 80)) }
