package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// botThinking is how long after a chain last spoke to an outside bot it still
// counts as running, though no profile has a turn.
const botThinking = 2 * time.Minute

const (
	nothingHeld    = "Nothing is held, so there is nothing to continue. A halt is lifted with `RESUME`, and an agent goes on if you ask it in ordinary words."
	notAllowedHere = "No agent here takes orders from you. `DISCORD_ALLOWED_USERS` says whom an agent hears, and `DISCORD_ALLOWED_CHANNELS` where."
)

// The controls are how people steer the agents: HALT, RESUME, stop, CONTINUE and
// reset. This file has them as typed words, and command.go as commands and buttons.
type controls struct {
	*core
	unreconciled atomic.Bool   // The settings or the halts have changed since reconcile last ran.
	reconciled   *profiles.Set // The settings that it saw then. Only the loop may touch this.
}

// obey carries out the message if it is a control word, and reports whether it
// was. No agent gets a turn for a control word.
func (k *controls) obey(ctx context.Context, c *change, r *routing) (bool, error) {
	m, order := r.message.Message, r.reading.Order
	if !r.looksLikeOrder() || !c.mayControl(m.Author, m.Channel) {
		return false, nil
	}
	var response string
	var err error
	switch {
	case order.Verb == profiles.Stop:
		response, err = k.obeyStop(ctx, c, m, order.Profiles)
	case order.Verb == profiles.Halt:
		response, err = k.obeyHalt(ctx, c, m, order)
	case m.Spoken() && order.Verb == profiles.Resume: // A transcriber mishears, and invents words in silence.
		response = "A voice note never resumes. Type `RESUME`."
	case m.Edited && order.Verb == profiles.Resume:
		response = "An edit never resumes. Send `RESUME` as a new message."
	case order.Verb == profiles.Resume:
		response = k.obeyResume(c, m, order)
	case order.Verb == profiles.Continue && !m.Edited:
		response, err = k.obeyContinue(ctx, c, r)
	}
	if err != nil {
		return false, err
	}
	if response == "" {
		c.explainOrder(r)
		return false, nil
	}
	r.message.Decisions = c.decideAll(chat.ControlWord)
	c.notify(chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: response})
	return true, nil
}

// explainOrder answers a message that is written like an order and is none. The
// message stays an ordinary one, since "RESUME the upload" may be meant for an agent.
func (c *change) explainOrder(r *routing) {
	m, verb := r.message, strings.ToUpper(string(r.reading.Marked))
	if verb == "" || m.Edited || m.Missed && c.tooOld(m.ID) || r.speaksToSomeone() && (!r.reading.MarkedFirst || r.reading.Marked == profiles.Continue) {
		return
	}
	forms := fmt.Sprintf("`%[1]s` alone for this channel, or `%[1]s #channel`, `%[1]s @Name` or `%[1]s all`", verb)
	if r.reading.Marked == profiles.Continue {
		forms = "`CONTINUE` alone where a chain is held"
	}
	c.notify(chat.Post{Channel: m.Channel, ReplyTo: m.ID, Text: "Nothing was done: that order was not understood. Type " + forms + "."})
}

// typedHalts returns what a typed HALT applies to, or why it is refused.
func (c *change) typedHalts(m chat.Message, order profiles.Order) (_ []record.Halt, refusal string) {
	if m.Edited {
		return c.core.haltsFor(c.view, order, m.Author, m.Channel, c.core.gate.now())
	}
	return c.core.haltsFor(c.view, order, m.Author, m.Channel, m.ID)
}

func (k *controls) obeyHalt(ctx context.Context, c *change, m chat.Message, order profiles.Order) (string, error) {
	halts, refusal := c.typedHalts(m, order)
	if refusal != "" {
		return refusal, nil
	}
	if m.Missed || m.Spoken() {
		if halts = c.skipLifted(halts); len(halts) == 0 {
			return "🛑 This HALT was read only after its RESUME; " + prompt.Plural(len(c.Turns), "turn") + " from before that stopped.", nil
		}
	}
	// Ending turns does not end scripts and idle processes, and PreemptHalt sees no missed, spoken or edited HALT.
	c.after(func() { k.gate.cancelCovered(halts) })
	summary, err := c.halt(ctx, halts)
	return haltNotice(summary, halts), err
}

func (k *controls) obeyResume(c *change, m chat.Message, order profiles.Order) string {
	lifts, refusal := k.haltsFor(c.view, order, m.Author, m.Channel, m.ID)
	if refusal != "" {
		return refusal
	}
	response := resumeNotice(c.resume(lifts, m.Channel, m.ID))
	if len(c.Resumed) > 0 {
		response += byLine(m.Author.Name)
	}
	return response
}

// obeyStop ends the chains that are running here, or those of the profiles
// named. If there are none, it returns no response: the message is ordinary.
func (k *controls) obeyStop(ctx context.Context, c *change, m chat.Message, named []string) (string, error) {
	here := func(t record.Turn) bool { return t.HaltScope().Within(m.Channel.ID) }
	running := chainsOf(k.queue.where(here))
	maps.Copy(running, k.questionChains(func(q record.Request) bool { return q.Channel.Within(m.Channel.ID) }))
	chains := maps.Clone(running)
	links, err := k.recentLinks(ctx, m.Channel.ID, botThinking)
	if err != nil {
		return "", err
	}
	for _, l := range links {
		chains[l.Chain] = true
	}
	for _, a := range k.leases.conversations() { // An agent's process may work on after its turn.
		if a.Channel.Within(m.Channel.ID) {
			chains[a.Chain] = true
		}
	}
	var members []string
	for id := range chains {
		chain, err := record.OrZero(k.store.Chain(ctx, id))
		if err != nil {
			return "", err
		}
		if chain.Ended() && !running[id] || !slices.ContainsFunc(chain.Members, func(p string) bool { return len(named) == 0 || slices.Contains(named, p) }) {
			delete(chains, id)
			continue
		}
		members = union(members, chain.Members)
	}
	for i, id := range members {
		members[i] = c.bold(id)
	}
	if notes := c.stopNotes(m, named); notes > 0 {
		members = append(members, prompt.Plural(notes, "voice note"))
	} else if len(chains) == 0 {
		return "", nil
	}
	why := "stopped by " + m.Author.Name
	c.endTurns(func(t record.Turn) bool { return chains[t.Chain] && here(t) }, record.Stopped, why)
	return "⏹️ Stopped " + list(members) + ". Nothing is halted: a new message starts afresh.", c.endChains(ctx, chains, record.Scope{}, why)
}

// obeyContinue releases the chain that was held last here, or in the channels named. If
// there is none and the word may be meant for someone, it returns no response: the message is ordinary.
func (k *controls) obeyContinue(ctx context.Context, c *change, r *routing) (string, error) {
	m, places := r.message, []chat.Channel{r.message.Channel}
	if named := r.reading.Order.Channels; len(named) > 0 {
		places = nil
		for _, name := range named {
			places = append(places, k.findChannels(name, m.Channel)...)
		}
	}
	chain, err := k.lastHeld(ctx, places, m.Channel)
	if err == nil && r.reading.Marked != "" {
		chain, err = k.laterStoppedAtLimit(ctx, places, chain)
	}
	if err != nil {
		return "", err
	}
	if chain.ID != "" {
		if !c.isOperator(m.Author) {
			return "Only an operator can continue a held chain.", nil
		}
		if m.Spoken() {
			return "A voice note never continues a held chain. Press Continue, or type `CONTINUE`.", nil
		}
		if response, err := c.release(ctx, chain); response != "" || err != nil {
			return response, err
		}
	}
	if r.reading.Marked == "" && r.speaksToSomeone() {
		return "", nil
	}
	return nothingHeld, nil
}

// lastHeld returns the chain that was held last in the places or their threads, or the zero Chain.
// One in the channel here comes before the others.
func (k *controls) lastHeld(ctx context.Context, places []chat.Channel, here chat.Channel) (record.Chain, error) {
	var last record.Turn
	for _, t := range k.queue.where(func(t record.Turn) bool {
		return t.State == record.Held && slices.ContainsFunc(places, func(in chat.Channel) bool { return t.Channel.Within(in.ID) })
	}) {
		if t.Channel.ID == here.ID || last.Channel.ID != here.ID {
			last = t
		}
	}
	if last.ID != "" {
		return k.store.Chain(ctx, last.Chain)
	}
	// A flood's later chains may have displaced every turn of the chain that has their shared notice.
	for _, in := range places {
		links, err := k.recentLinks(ctx, in.ID, holdLife)
		if err != nil {
			return record.Chain{}, err
		}
		for _, l := range links {
			if chain, err := record.OrZero(k.store.Chain(ctx, l.Chain)); err != nil || chain.State == record.ChainHeld && sharesNotice(chain) {
				return chain, err
			}
		}
	}
	return record.Chain{}, nil
}

// Stop ends one turn, if it is open, and reports whether it was.
func (g *Gateway) Stop(ctx context.Context, turn, why string) (bool, error) {
	return update(ctx, g.core, func(_ context.Context, c *change) (bool, error) {
		o := g.core.queue.open[turn]
		if o != nil {
			c.endTurn(o.Turn, record.Stopped, why)
		}
		return o != nil, nil
	})
}
