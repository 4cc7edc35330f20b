package gateway

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
)

// A searchingStore is a Store that finds what people have just said. With any
// other Store, no message is a follow-up or a repost.
type searchingStore interface {
	// LatestByPeople returns a channel's latest messages between two ids, newest
	// first, that one person wrote or, for zero, that any did.
	LatestByPeople(ctx context.Context, channel, person, after, before chat.ID, limit int) ([]record.Message, error)
}

// readFollowUp finds the turns that a person's message adds to: those of the agents
// that the person addressed a moment ago, if this message is for nobody else.
func (rt *router) readFollowUp(ctx context.Context, r *routing) error {
	if !r.mayFollowUp() {
		return nil
	}
	last, err := rt.previousMessage(ctx, r)
	if err != nil || !slices.ContainsFunc(last.Decisions, isRequest) {
		return err
	}
	turns, err := rt.store.TurnsOf(ctx, last.ID)
	for _, t := range turns {
		asked := slices.ContainsFunc(last.Decisions, func(d chat.Decision) bool { return d.Profile == t.Profile && isRequest(d) })
		inTime := r.message.ID.Time().Sub(last.ID.Time()) < r.profile(t.Profile).FollowUp
		// A worker would take the message for a request of its own, and begin a second run.
		if asked && inTime && t.Kind() == record.AgentTurn && t.Mode != record.Late && t.State != record.Stopped {
			r.follows = append(r.follows, t)
		}
	}
	return err
}

// isRequest reports whether a message woke a profile because it was meant for that one.
func isRequest(d chat.Decision) bool { return d.Reason == chat.Addressed || d.Reason == chat.FollowUp }

// mayFollowUp reports whether an allowed person's message is neither for someone in particular nor for Postern.
func (r *routing) mayFollowUp() bool {
	m, reading := &r.message, &r.reading
	addresses := len(reading.Addressed)+len(reading.Off) > 0 || reading.Others || reading.Bot
	repliesToOther := m.ReplyTo != nil && m.ReplyTo.Author.ID != m.Author.ID
	return !addresses && !repliesToOther && !r.looksLikeOrder() && r.mayControl(m.Author, m.Channel)
}

// previousMessage returns what a message's author said last in its channel, if that is recent
// enough for any profile. A thread begins with the message that it was opened on.
func (rt *router) previousMessage(ctx context.Context, r *routing) (none record.Message, _ error) {
	m, after := &r.message, r.message.ID
	for _, p := range r.Profiles {
		after = min(after, chat.IDAt(m.ID.Time().Add(-p.FollowUp)))
	}
	store, ok := rt.store.(searchingStore)
	if !ok || after == chat.IDAt(m.ID.Time()) {
		return none, nil
	}
	for _, b := range slices.Backward(rt.batch) {
		if b.Channel.ID == m.Channel.ID && b.Author.ID == m.Author.ID && b.ID < m.ID && b.Decisions != nil {
			return b, nil
		}
	}
	switch found, err := store.LatestByPeople(ctx, m.Channel.ID, m.Author.ID, after, m.ID, 1); {
	case err != nil:
		return none, err
	case len(found) > 0:
		return found[0], nil
	case m.Channel.Parent == 0 || m.Channel.ID <= after:
		return none, nil
	}
	opening, err := record.OrZero(rt.store.Message(ctx, m.Channel.ID))
	if opening.Author.ID != m.Author.ID {
		return none, err
	}
	return opening, err
}

// followedProfiles returns the profiles that the message follows up on.
func (r *routing) followedProfiles() (ids []string) {
	for _, t := range r.follows {
		ids = append(ids, t.Profile)
	}
	return ids
}

// followedTurn returns the turn of a profile that the message adds to, if that is answered in
// another place than the message is in: the thread that the profile has opened for it.
func (r *routing) followedTurn(profile string) (_ record.Turn, ok bool) {
	for _, t := range r.follows {
		if t.Profile == profile && t.Channel.Parent == r.message.Channel.ID {
			return t, true
		}
	}
	return record.Turn{}, false
}

// findThread notes, for a follow-up that has waited, that the turn before it has made their
// thread. What was said there is then its context.
func (s *scheduler) findThread(ctx context.Context, t *record.Turn) error {
	if !t.OpensThread || t.Channel.ID == t.Message {
		return nil
	}
	newest, err := s.store.Newest(ctx, t.Channel.ID)
	t.OpensThread = newest == 0
	return err
}
