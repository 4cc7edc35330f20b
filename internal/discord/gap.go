package discord

import (
	"cmp"
	"time"

	"github.com/cenkalti/backoff/v5"

	"postern/internal/chat"
	"postern/internal/record"
)

// maxHeld bounds the live messages that wait behind one gap. More are read again from history.
const maxHeld = 256

// A span is what a reader needs to know of a gap.
type span struct {
	channelInfo
	archive bool    // The gap is the list of the channel's archived threads, and not its messages.
	after   chat.ID // Where the next page starts.
	until   chat.ID // The newest missed message. Any later one comes through the socket.
	// sized is false while until is only a guess, since the channel has yet to be looked up.
	sized bool
	// peeked is set once the newest missed messages have been searched for HALT and RESUME.
	peeked bool
}

// A gap is something that a bot has missed and must still read. It belongs to the deliverer's goroutine.
type gap struct {
	span
	delivered chat.ID        // All up to here has been passed on. A restart reads on from it.
	missed    []chat.Message // Read, and waiting for the end of the first look.
	held      []chat.Message // From the socket, and waiting for the gap to close.
	liveFrom  chat.ID        // From this message on, held has every new one, so history need not be read. Zero if unknown.
	active    chat.ID        // The channel's latest activity.

	wanted  bool // Work or a person waits for it.
	guessed bool // Nothing says that a message was missed here, so going live does not wait for it.
	version int  // Counts the surveys that have touched it, since a lookup that began before one is stale.

	reading  bool
	failures int // In a row.
	pauses   *backoff.ExponentialBackOff
	due      time.Time
	trouble  string // Why it cannot be read, once that has lasted. It stays until the gap closes.
}

func (s *span) key() record.Gap { return record.Gap{Channel: s.ID, Archive: s.archive} }

func (s *span) read() bool { return s.sized && s.after >= s.until }

// giveUp ends a gap without reading the rest.
func (s *span) giveUp() { s.sized, s.until = true, s.after }

// extend makes the gap reach as far as a message.
func (g *gap) extend(to chat.ID) {
	if to > g.until {
		g.until, g.peeked = to, false
	}
	g.active, g.liveFrom = max(g.active, to), 0
}

// hold keeps a message from the socket until the gap has closed.
func (g *gap) hold(m chat.Message) {
	switch fresh := !m.Edited && !m.Deleted; {
	case len(g.held) >= maxHeld && fresh:
		g.until, g.liveFrom = max(g.until, m.ID), 0
		g.version++
	case len(g.held) < 2*maxHeld: // History has no edits and deletions, so they get more room.
		if fresh && len(g.held) == 0 {
			g.liveFrom = m.ID
		}
		g.held = append(g.held, m)
	}
}

// passesLive reports whether the socket's messages no longer wait for the gap, since there is no telling when it will close.
// The handler still starts no work there. Messages of a channel with no name must wait, since a policy may go by the name.
func (g *gap) passesLive() bool { return g.trouble != "" && g.known }

// awaited reports whether the first look is not complete without the gap.
func (g *gap) awaited() bool { return !g.read() && !g.guessed && g.trouble == "" }

// priority puts a look at every channel's newest messages before any long backlog. Lower comes first.
func (g *gap) priority(looking bool) int {
	switch {
	case g.wanted && (!g.peeked || !looking):
		return 0
	case g.trouble != "":
		return 6
	case g.archive && g.guessed:
		return 5
	case g.guessed:
		return 4
	case g.archive:
		return 2
	case g.peeked:
		return 3
	}
	return 1
}

// before reports whether g is to be read before another gap.
func (g *gap) before(other *gap, looking bool) bool {
	return cmp.Or(cmp.Compare(g.priority(looking), other.priority(looking)), cmp.Compare(other.active, g.active)) < 0
}
