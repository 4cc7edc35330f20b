package gateway

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A handOff is what a profile's reply means for the profiles that asked for it.
// Requests nest like function calls. If Stella asks Bob and Bob asks Kimmy,
// Kimmy's answer wakes Bob, and Bob's next reply returns to Stella, not to Kimmy.
type handOff struct {
	from     record.Turn   // The turn that replies.
	answered []record.Turn // The asking turns that the reply answers.
	back     []string      // The profiles that the reply returns to without mentioning them.
}

// readHandOff finds out which of a turn's askers its reply answers: those that
// it addresses, or all of them if it addresses nobody.
func (rt *router) readHandOff(ctx context.Context, v view, t record.Turn, reading profiles.Reading) (handOff, error) {
	h := handOff{from: t}
	h.from.Askers = nil
	for _, id := range t.Askers {
		asker, err := record.OrZero(rt.store.Turn(ctx, id))
		if err != nil {
			return h, err
		}
		switch p := v.Get(asker.Profile); {
		case slices.Contains(reading.Addressed, asker.Profile):
			h.answered = append(h.answered, asker)
		case len(reading.Addressed) > 0 || reading.Others:
			h.from.Askers = append(h.from.Askers, id) // Still owed an answer.
		case p != nil && p.HearBack:
			h.answered = append(h.answered, asker)
			h.back = append(h.back, p.ID)
		}
	}
	return h, nil
}

// askersOf returns the turns that will wait for a profile that the reply wakes.
func (h handOff) askersOf(profile string, reading profiles.Reading) []string {
	var askers []string
	answers := false
	for _, t := range h.answered {
		if t.Profile == profile {
			answers, askers = true, union(askers, t.Askers)
		}
	}
	if !answers && h.from.ID != "" && slices.Contains(reading.Addressed, profile) {
		return []string{h.from.ID}
	}
	return askers
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// routeReply routes a turn's reply, whole, now that Discord has all of it.
func (rt *router) routeReply(ctx context.Context, c *change, t record.Turn, by chat.Author, extras chat.Extras) error {
	r := newRouting(c.view, chat.Message{ID: t.Posted, Channel: t.Channel, Author: by, Text: t.Reply, Extras: extras})
	// A worker's result or a copy may hold anyone's words, so its mentions do not count.
	foreign := t.Kind() == record.WorkerTurn || t.Mode == record.Copy
	if !foreign {
		r.reading = c.Read(r.message.Message, "", c.dir)
	}
	err := rt.join(ctx, r, t.Chain)
	if err == nil {
		r.message.Elsewhere, err = rt.writtenElsewhere(ctx, t, r.chain)
	}
	if err == nil {
		r.handOff, err = rt.readHandOff(ctx, c.view, t, r.reading)
	}
	if err != nil {
		return err
	}
	r.reading.Others = r.reading.Others || foreign // This keeps free-response profiles out.
	t.Askers, t.Reply = r.handOff.from.Askers, ""
	c.putTurn(t, record.Replied, "")

	if r.reading.Order.Verb == profiles.Halt {
		r.message.Decisions = c.decideAll(chat.ControlWord)
		err = c.endChains(ctx, map[string]bool{t.Chain: true}, record.Scope{}, by.Name+" ended the chain")
	} else {
		rt.decide(r)
		rt.route(ctx, c, r)
	}
	c.Messages = append(c.Messages, r.message)
	return err
}

// writtenElsewhere reports whether a turn's reply comes from outside its profile's
// conversation in the channel: it is a copy, or comes from a fresh conversation.
func (rt *router) writtenElsewhere(ctx context.Context, t record.Turn, chain record.Chain) (bool, error) {
	if t.Mode == record.Copy || t.ByPerson() {
		return t.Mode == record.Copy, nil
	}
	origin, err := record.OrZero(rt.store.Message(ctx, chain.Origin))
	return origin.FreshFor == t.Profile, err
}
