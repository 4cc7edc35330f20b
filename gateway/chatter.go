package gateway

import (
	"slices"

	"postern/internal/chat"
	"postern/profiles"
)

// maxSpeakers bounds the speakers whose decisions are remembered. The one heard longest ago goes first.
const maxSpeakers = 32

// A speaker is a person in a channel, under one state of the settings.
type speaker struct {
	view
	person      chat.ID
	in          chat.Channel
	lastSpeaker string
}

// chatter is what was decided about a speaker's message that addressed and woke nobody.
type chatter struct {
	roles     []chat.ID
	decisions []chat.Decision // Shared, so never changed.
}

// decideFor asks the profiles' policies. Most messages are chatter, on which
// their text has no bearing, so it is decided once and costs the same with any
// number of profiles.
func (rt *router) decideFor(v view, in profiles.Situation) []chat.Decision {
	m, r := &in.Message, &in.Reading
	if m.Author.Kind != chat.Person || m.Edited || len(r.Addressed)+len(r.Off) > 0 || r.Bot || r.Others || r.Order.Verb != "" ||
		len(rt.gate.inForce()) > 0 {
		return v.Decide(in, v.dir)
	}
	by := speaker{v, m.Author.ID, m.Channel, in.LastSpeaker}
	if earlier, ok := rt.chatter.Get(by); ok && slices.Equal(earlier.roles, m.Author.Roles) {
		return slices.Clone(earlier.decisions)
	}
	decisions := v.Decide(in, v.dir)
	if !slices.ContainsFunc(decisions, concerns) {
		rt.chatter.Add(by, chatter{m.Author.Roles, slices.Clone(decisions)})
	}
	return decisions
}

// concerns reports whether a decision calls for a turn or a reaction.
func concerns(d chat.Decision) bool { return d.Addressed || d.Reason.Wakes() }
