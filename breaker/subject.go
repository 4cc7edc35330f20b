package breaker

import (
	"slices"
	"strings"
)

// shortHash is the length to which people and tools cut a hexadecimal id.
const shortHash = 7

// A subject is an id, an exact time or a name. A new subject alone is no news,
// since a repeated error has a new id each time. But when one turn names it and
// the next answers about it, a list is being worked through.
type subject struct {
	token
	fresh bool
}

// in returns the digest of s as named by a turn with this wording.
func (s subject) in(wording digest) digest {
	name := s.text
	if strings.Trim(name, "0123456789abcdef") == "" {
		name = head(name, shortHash)
	}
	return wording.add("subject").add(name)
}

// readSubjects notes whether the turn names a subject that was new in the last
// turn, and remembers this turn's new subjects for the next.
func (r *reader) readSubjects(last fingerprint) {
	isID := func(s subject) bool { return s.kind == opaque }
	if r.logLine || r.hasTime && slices.ContainsFunc(r.subjects, isID) {
		return // A log line.
	}
	for _, s := range r.subjects {
		// A turn with the same wording only repeats the subject.
		r.followsUp = r.followsUp || r.Wording != last.Wording && r.known.has(s.in(last.Wording))
		if s.fresh {
			r.known.learn(s.in(r.Wording))
		}
	}
}
