package gateway

import (
	"context"
	"fmt"
	"slices"

	"postern/breaker"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// reportTrip counts a refusal of the breaker, and alerts the operators with a notice's text.
func (c *change) reportTrip(rule breaker.Rule, text string) {
	c.alert(work.Tripped, plain(text))
	c.after(c.core.metrics.trips.WithLabelValues(string(rule)).Inc)
}

// heldNotice returns the start of the notice of any trip, with its buttons.
func (v view) heldNotice(chain record.Chain, in chat.Channel, summary string) chat.Post {
	p := chat.Post{Channel: in, Buttons: []chat.Button{
		{Label: "Continue", Name: buttonContinue, Arg: tripID(chain)},
		{Label: "Halt", Name: buttonHalt, Arg: tripID(chain), Danger: true},
	}}
	// A bot that started the chain is not pinged, since it might answer. The operators are.
	if p.Ping = v.operators(); chain.Starter.Kind == chat.Person {
		p.Ping = []chat.ID{chain.Starter.ID}
	}
	p.Text = mentions(p.Ping) + "⏸️ " + summary
	return p
}

func (v view) tripNotice(chain record.Chain, in chat.Channel, summary string) chat.Post {
	p := v.heldNotice(chain, in, summary)
	p.Text += "\nAn operator can press Continue or type `CONTINUE`. A new message starts afresh."
	if sharesNotice(chain) {
		p.Text += "\nOther chains of bots and jobs that reach this budget are held without a notice, and continue with this one."
	}
	if chain.Starter.Kind != chat.Event {
		p.Text += fmt.Sprintf("\n-# An agent keeps only its latest %d held turns in a chain, and %d from one source.", maxHeldPerChain, maxHeldPerSource)
	}
	return p
}

func (v view) tripSummary(chain record.Chain, refused string) string {
	var who []string
	for _, member := range chain.Members {
		who = append(who, v.bold(member))
	}
	if chain.Starter.Kind == chat.Bot {
		who = append(who, "**"+markdown.Escape(chain.Starter.Name)+"**")
	}
	return fmt.Sprintf("Held %s after %s: %s", list(who), prompt.Plural(chain.Breaker.Turns(), "turn"), v.tripReason(chain.Rule, chain, refused))
}

// tripReason says why a rule refused a profile, and names the setting behind the rule.
func (v view) tripReason(rule breaker.Rule, chain record.Chain, profile string) string {
	switch rule {
	case breaker.Stale:
		return "no progress, the last turns said nothing new (`LOOP_STALE_TURNS`)."
	case breaker.Referee:
		return "the referee sees no progress (`LOOP_REFEREE`). " + markdown.Escape(chain.Breaker.Verdict())
	case breaker.Hourly:
		return v.bold(profile) + " has used its hourly budget (`LOOP_MAX_TURNS_PER_HOUR`)."
	}
	if key := work.LimitKeys[rule]; key != "" {
		return "the chain is held at a limit on spending (`" + key + "`)."
	}
	return "the chain has used its budget (`LOOP_MAX_TURNS`)."
}

// tripID identifies one trip of a chain, so that its buttons work for no other.
func tripID(chain record.Chain) string { return fmt.Sprintf("%s.%d", chain.ID, chain.Trips) }

// heldSlot names the notice of a chain's latest trip.
func heldSlot(chain record.Chain, in chat.Channel) string {
	return "held/" + tripID(chain) + "/" + in.ID.String()
}

// retireButtons takes Continue and Halt off the notice of a chain that is no longer held.
// The notice is where one of the held turns was asked for, or is to answer.
func (c *change) retireButtons(ctx context.Context, chain record.Chain, held []record.Turn) error {
	places := make(map[string]chat.Channel)
	for _, t := range held {
		places[heldSlot(chain, t.Channel)], places[heldSlot(chain, t.Source())] = t.Channel, t.Source()
	}
	for slot, in := range places {
		notice, err := record.OrZero(c.core.store.Slot(ctx, slot))
		if err != nil {
			return err
		}
		edit := chat.Post{Key: newID(), Channel: in, RemoveButtons: true}
		unsent := slices.ContainsFunc(c.core.outbox.Line(edit), func(p record.Post) bool { return p.Slot == slot })
		if notice != 0 || unsent {
			c.putPost(record.Post{Slot: slot, Post: edit}, record.Queued)
		}
	}
	return nil
}

// heldTurns returns the held turns by their chain.
func (c *change) heldTurns() map[string][]record.Turn {
	held := make(map[string][]record.Turn)
	for _, t := range c.core.queue.where(func(t record.Turn) bool { return t.State == record.Held }) {
		held[t.Chain] = append(held[t.Chain], t)
	}
	return held
}
