package gateway

import (
	"context"
	"maps"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

// botThinking is how long after a chain last spoke to an outside bot it still
// counts as running, though no profile has a turn.
const botThinking = 2 * time.Minute

// PreemptHalt looks at a message the moment it arrives, ahead of every queue, and
// applies it if it is a HALT. It never blocks. The message must still be
// passed to Receive.
func (g *Gateway) PreemptHalt(m chat.Message) {
	if m.Author.Kind != chat.Person || m.Edited {
		return
	}
	v := g.view()
	reading := v.Read(m, "", v.dir)
	mark := markTrouble
	if reading.Order.Verb == profiles.Halt {
		halts, refusal := v.scopes(reading.Order, m.Author, m.Channel, m.ID)
		if refusal == "" && g.gate.fresh(m.ID) {
			g.gate.pull(brake{halts, func(ctx context.Context) error { return g.receiveHalt(ctx, v, m, reading) }})
			mark = markHalted
		}
	}
	// While the store fails there is no outbox, and a reaction is all that can be said.
	if g.fault.Load() != nil && (reading.Order.Verb != "" || len(reading.Addressed) > 0) && v.heeds(m.Author, m.Channel) {
		g.markNow(reaction{m.Channel, m.ID, mark})
	}
}

// receiveHalt stores a HALT that jumped the line. It does not count as
// received, since catch-up must not skip what it overtook.
func (g *Gateway) receiveHalt(ctx context.Context, v view, m chat.Message, reading profiles.Reading) error {
	if earlier, err := record.OrZero(g.store.Message(ctx, m.ID)); err != nil || earlier.ID != 0 {
		return err
	}
	c := &change{}
	return g.act(ctx, c, &routing{view: v, message: record.Message{Message: m}, reading: reading}, &c.Messages)
}

// scopes returns what a HALT or RESUME applies to, or why it is refused.
func (v view) scopes(o profiles.Order, by chat.Author, in chat.Channel, at chat.ID) (_ []record.Halt, refusal string) {
	switch {
	case !v.heeds(by, in):
		return nil, notHeeded
	case o.Verb == profiles.Resume && !v.operator(by):
		return nil, "Only an operator can resume."
	case (o.All || len(o.Profiles) > 0 || o.Unknown != "") && !v.operator(by):
		return nil, "Only an operator can halt an agent or everything. Type `HALT` alone to stop this channel."
	case o.Unknown != "":
		return nil, "Nothing was done: there is no agent called " + markdown.Escape(markdown.Clip(o.Unknown, 80)) + ". Name an agent or `all`, or leave it out for this channel."
	case o.All:
		return []record.Halt{{Scope: record.Scope{Kind: record.Everything}, Label: "everything", By: by.Name, At: at}}, ""
	case len(o.Profiles) == 0:
		return []record.Halt{{Scope: record.Scope{Kind: record.OneChannel, Channel: in.ID}, Label: in.Label(), By: by.Name, At: at}}, ""
	}
	var halts []record.Halt
	for _, id := range o.Profiles {
		halts = append(halts, record.Halt{Scope: record.Scope{Kind: record.OneProfile, Profile: id}, Label: v.name(id), By: by.Name, At: at})
	}
	return halts, ""
}

// obey carries out the message if it is an order, and reports whether it was.
// No agent sees an order as a turn.
func (g *Gateway) obey(ctx context.Context, c *change, r *routing) (bool, error) {
	m, order := r.message.Message, r.reading.Order
	if order.Verb == "" || !r.heeds(m.Author, m.Channel) {
		return false, nil
	}
	var response string
	var err error
	switch {
	case order.Verb == profiles.Stop:
		response, err = g.obeyStop(ctx, c, r)
	case order.Verb == profiles.Halt:
		response, err = g.obeyHalt(ctx, c, r)
	case m.Edited && order.Verb == profiles.Resume:
		response = "An edit never resumes. Send `RESUME` as a new message."
	case order.Verb == profiles.Resume:
		lifts, refusal := r.scopes(order, m.Author, m.Channel, m.ID)
		if response = refusal; refusal == "" {
			response = resumeNotice(g.resume(c, lifts))
		}
	case !m.Edited:
		response, err = g.obeyContinue(ctx, c, r)
	}
	if response == "" || err != nil {
		return false, err
	}
	r.message.Decisions = r.decideAll(chat.ControlWord)
	g.notify(c, chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: response})
	return true, nil
}

func resumeNotice(summary string) string { return "▶️ " + markdown.Escape(summary) }

func (g *Gateway) obeyHalt(ctx context.Context, c *change, r *routing) (string, error) {
	m, at := r.message, r.message.ID
	if m.Edited {
		at = chat.IDAt(time.Now())
	}
	halts, refusal := r.scopes(r.reading.Order, m.Author, m.Channel, at)
	if refusal != "" {
		return refusal, nil
	}
	summary, err := g.halt(ctx, c, halts)
	return haltNotice(summary, halts), err
}

// obeyStop ends the chains that are running here, or those of the profiles
// named. If there are none, it returns no response: the message is ordinary.
func (g *Gateway) obeyStop(ctx context.Context, c *change, r *routing) (string, error) {
	m, named := r.message, r.reading.Order.Profiles
	here := func(t record.Turn) bool { return t.HaltScope().Within(m.Channel.ID) }
	running := chainsOf(g.queue.where(here))
	chains := maps.Clone(running)
	links, err := g.store.Links(ctx, m.Channel.ID, time.Now().Add(-botThinking))
	if err != nil {
		return "", err
	}
	for _, l := range links {
		chains[l.Chain] = true
	}
	var members []string
	for id := range chains {
		chain, err := record.OrZero(g.store.Chain(ctx, id))
		if err != nil {
			return "", err
		}
		if chain.Ended() && !running[id] || !slices.ContainsFunc(chain.Members, func(p string) bool { return len(named) == 0 || slices.Contains(named, p) }) {
			delete(chains, id)
			continue
		}
		members = union(members, chain.Members)
	}
	if len(chains) == 0 {
		return "", nil
	}
	for i, id := range members {
		members[i] = r.bold(id)
	}
	why := "stopped by " + m.Author.Name
	g.endTurns(c, func(t record.Turn) bool { return chains[t.Chain] && here(t) }, record.Stopped, why)
	return "⏹️ Stopped " + list(members) + ". Nothing is halted: a new message starts afresh.",
		g.endChains(ctx, c, chains, record.Scope{}, why)
}

// obeyContinue releases the chain that was held here last. If there is none,
// it returns no response: the message is ordinary.
func (g *Gateway) obeyContinue(ctx context.Context, c *change, r *routing) (string, error) {
	held := g.queue.where(func(t record.Turn) bool { return t.State == record.Held && t.Channel.ID == r.message.Channel.ID })
	if len(held) == 0 {
		return "", nil
	}
	if !r.operator(r.message.Author) {
		return onlyOperatorsContinue, nil
	}
	chain, err := record.OrZero(g.store.Chain(ctx, held[len(held)-1].Chain))
	if err == nil {
		_, err = g.release(ctx, c, chain)
	}
	return continuing, err
}
