package prompt

import (
	"slices"

	"postern/internal/chat"
)

// minWindow is the fewest messages that a step leaves. With a limit no higher, the window slides with every turn.
const minWindow = 10

// cacheable reports whether the profile's prompts are laid out for a server that caches the start
// of a request. The other agents would only lose context: a session is sent nothing twice anyway.
// A fresh conversation has no part in the channel's window.
func (m *Material) cacheable() bool { return m.Profile.Adapter == "openai" && !m.fresh }

// trimToWindow drops the history from before the window, and returns the oldest
// message in the window, or 0. The roots of the chain and the thread stay.
func (m *Material) trimToWindow() chat.ID {
	var recent []chat.ID
	for _, h := range m.history {
		if !slices.Contains(m.distant, h.ID) {
			recent = append(recent, h.ID)
		}
	}
	if len(recent) == 0 {
		return 0
	}
	start, roots := recent[m.windowStart(recent)], m.roots()
	for _, id := range roots {
		if id < start && slices.Contains(recent, id) {
			m.distant = append(m.distant, id)
		}
	}
	m.history = slices.DeleteFunc(m.history, func(h chat.Message) bool { return h.ID < start && !slices.Contains(roots, h.ID) })
	return start
}

// windowStart returns the index at which the window begins in recent, which is
// sorted and within the limit. The window begins where it did in the last turn
// for as long as the limit allows, and then steps forward to half of the limit.
func (m *Material) windowStart(recent []chat.ID) int {
	limit, last := m.Profile.HistoryLimit, m.conversation.WindowStart
	keep := max((limit+1)/2, minWindow)
	// The last message that the profile saw stays too, since a fallback's session finds its place by it.
	lastSeen, _ := slices.BinarySearch(recent, m.conversation.Seen)
	latest := min(lastSeen, max(len(recent)-keep, 0))

	if last >= recent[0] {
		same, _ := slices.BinarySearch(recent, last)
		return min(same, latest)
	}
	full := len(m.history)+len(m.Waiting) >= limit
	// Step only if the room that it frees could hold as many messages as came since the last turn.
	// Otherwise the next turn would step again, so context would be lost and nothing cached.
	if full && len(recent)-lastSeen <= limit-keep {
		return latest
	}
	return 0
}

// recalled reports whether a message is shown only as the root of this turn's chain, and goes at the
// end of the prompt. At the start it would spoil the cache whenever a turn is in another chain than the last.
func (m *Material) recalled(msg chat.Message) bool {
	return m.cacheable() && slices.Contains(m.distant, msg.ID) && msg.ID != m.Turn.Channel.ID && !m.isNew(msg)
}
