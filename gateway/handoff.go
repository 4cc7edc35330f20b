package gateway

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A handOff is what a profile's reply means for the profiles that asked for it.
// Requests nest like calls: an answer wakes the asker with the askers of its
// own turn, so that its next reply goes further back and never down again.
type handOff struct {
	from     record.Turn   // The turn that replies.
	answered []record.Turn // The asking turns that the reply answers.
	back     []string      // The profiles of those that it answers without a mention.
}

// readHandOff finds out which of a turn's askers its reply answers: those that
// it addresses, or all of them if it addresses nobody.
func (g *Gateway) readHandOff(ctx context.Context, v view, t record.Turn, reading profiles.Reading) (handOff, error) {
	h := handOff{from: t}
	h.from.Askers = nil
	for _, id := range t.Askers {
		asker, err := record.OrZero(g.store.Turn(ctx, id))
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
func (g *Gateway) routeReply(ctx context.Context, c *change, t record.Turn, by chat.Author, extras chat.Extras) error {
	v := g.view()
	m := chat.Message{ID: t.Posted, Channel: t.Channel, Author: by, Text: t.Reply, Extras: extras}
	r := &routing{view: v, message: record.Message{Message: m}, chain: newChain(m)}
	// A result or a copy may hold anyone's words, so they are not read.
	unread := t.Activity != nil || t.Mode == record.Copy
	if !unread {
		r.reading = v.Read(m, "", v.dir)
	}
	err := g.join(ctx, r, t.Chain)
	if err == nil {
		r.handOff, err = g.readHandOff(ctx, v, t, r.reading)
	}
	if err != nil {
		return err
	}
	r.reading.Others = r.reading.Others || unread // Which keeps free-response profiles out.
	t.Askers, t.Reply = r.handOff.from.Askers, ""
	c.putTurn(t, record.Replied, "")

	if r.reading.Order.Verb == profiles.Halt {
		r.message.Decisions = v.decideAll(chat.ControlWord)
		err = g.endChains(ctx, c, map[string]bool{t.Chain: true}, record.Scope{}, by.Name+" ended the chain")
	} else {
		g.decide(r)
		g.route(ctx, c, r)
	}
	c.Messages = append(c.Messages, r.message)
	return err
}
