package gateway

import (
	"context"
	"slices"

	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A handOff is what a profile's reply means for the profiles that asked for it.
// Requests nest like function calls. If Stella asks Bob and Bob asks Kimmy,
// Kimmy's answer wakes Bob, and Bob's next reply returns to Stella, not to Kimmy.
type handOff struct {
	from     record.Turn   // The turn that replies, with the askers that it still owes an answer.
	answered []record.Turn // The asking turns that the reply answers.
	back     []string      // The profiles that the reply returns to without mentioning them.
	notBack  []string      // Those to which it would, but for AGENT_HEAR_BACK.
	// delegated is the request that the post makes, if it is a tool's and no reply.
	delegated record.Request
}

// readHandOff finds out which of a turn's askers its reply answers: those that it addresses,
// or all of them if it addresses nobody. A turn that has asked by a tool has its result still to come.
func (rt *router) readHandOff(ctx context.Context, v view, t record.Turn, reading profiles.Reading) (handOff, error) {
	h, waits := handOff{from: t}, rt.hasAsked(t)
	h.from.Askers = nil
	for _, id := range t.Askers {
		asker, err := record.OrZero(rt.store.Turn(ctx, id))
		if err != nil {
			return h, err
		}
		addressed := slices.Contains(reading.Addressed, asker.Profile)
		owed := waits || !addressed && (len(reading.Addressed) > 0 || reading.Others)
		if owed {
			h.from.Askers = append(h.from.Askers, id)
		}
		switch p := v.Get(asker.Profile); {
		case addressed:
			h.answered = append(h.answered, asker)
		case !owed && p != nil && p.HearBack:
			h.answered = append(h.answered, asker)
			h.back = append(h.back, p.ID)
		case !owed && p != nil:
			h.notBack = append(h.notBack, p.ID)
		}
	}
	return h, nil
}

// markNotHeardBack names the setting in the decision of each asker that the reply does not return to.
func (r *routing) markNotHeardBack() {
	for i, d := range r.message.Decisions {
		if (d.Reason == chat.NotAddressed || d.Reason == chat.OtherAddressed) && slices.Contains(r.handOff.notBack, d.Profile) {
			by := r.Get(d.Profile).Settings.Lookup("AGENT_HEAR_BACK")
			r.message.Decisions[i] = chat.Decision{Profile: d.Profile, Reason: chat.HearBackOff, Key: by.Key, File: by.File}
		}
	}
}

// hasAsked reports whether a turn has a request that is not closed. While the turn runs, only a tool can have made one.
func (k *core) hasAsked(t record.Turn) bool { return len(k.requests.byAsker[t.ID]) > 0 }

func (h handOff) answers(profile string) bool {
	return slices.ContainsFunc(h.answered, func(t record.Turn) bool { return t.Profile == profile })
}

// askersOf returns the turns that will wait for a profile that the reply wakes.
func (h handOff) askersOf(profile string, reading profiles.Reading) (askers []string) {
	if !h.answers(profile) && h.from.ID != "" && slices.Contains(reading.Addressed, profile) {
		return []string{h.from.ID}
	}
	for _, t := range h.answered {
		if t.Profile == profile {
			askers = union(askers, t.Askers)
		}
	}
	return askers
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// gathers reports whether an answer to an asker must wait: for other answers, or for the asker's own end.
// by is the profile that answers, or "" for a person.
func (rt *router) gathers(asker, by string) bool {
	return rt.queue.open[asker] != nil || rt.queue.gathering[asker] > 0 ||
		slices.ContainsFunc(rt.requests.byAsker[asker], func(r record.Request) bool { return r.To != by })
}

// gatheringOf returns the asking turn whose other answers a message waits for before it wakes a profile, or "".
func (rt *router) gatheringOf(r *routing, p *profiles.Profile) string {
	if rt.scheduler.bots.serves(p) { // A connected bot is handed its messages one by one in any case.
		return ""
	}
	if q := r.question; q.From == p.ID && rt.gathers(q.Asker, "") {
		return q.Asker
	}
	for _, t := range r.handOff.answered {
		if t.Profile == p.ID && rt.gathers(t.ID, r.handOff.from.Profile) {
			return t.ID
		}
	}
	return ""
}

// routeReply routes a turn's reply, whole, now that Discord has all of it. A muted reply wakes nobody.
func (rt *router) routeReply(ctx context.Context, c *change, t record.Turn, by chat.Author, extras chat.Extras, muted bool) error {
	r := newRouting(c.view, chat.Message{ID: t.Posted, Channel: t.Channel, Author: by, Text: t.Reply, Extras: extras})
	err := rt.join(ctx, r, t.Chain)
	if err == nil {
		r.message.Elsewhere, err = rt.writtenElsewhere(ctx, t, r.chain)
	}
	if err == nil {
		err = rt.readReply(ctx, r, t, muted)
	}
	if err != nil {
		return err
	}
	askers := t.Askers
	t.Askers, t.Reply = r.handOff.from.Askers, ""
	c.putTurn(t, record.Replied, "")

	if r.reading.Order.Verb == profiles.Halt {
		r.message.Decisions = c.decideAll(chat.ControlWord)
		err = c.endChains(ctx, map[string]bool{t.Chain: true}, record.Scope{}, by.Name+" ended the chain")
	} else {
		if rt.decide(r); muted {
			r.message.Decisions = c.decideAll(chat.SilenceToken)
		}
		rt.route(ctx, c, r)
		rt.markAnswered(c, r, askers)
		rt.openRequests(c, r, muted)
	}
	c.Messages = append(c.Messages, r.message)
	return err
}

// readReply finds whom a turn's post addresses, and whom it answers.
func (rt *router) readReply(ctx context.Context, r *routing, t record.Turn, muted bool) (err error) {
	if t.Mode == record.Asking { // It is for whoever the tool named, whatever its text mentions.
		request, ok := rt.requests.postedBy(t.ID)
		r.reading.Others, r.handOff = true, handOff{from: record.Turn{ID: request.Asker}, delegated: request}
		if ok && !request.IsQuestion() {
			r.reading.Addressed = []string{request.To}
		}
		return nil
	}
	// A worker's result or a copy may hold anyone's words, so its mentions do not count.
	foreign := t.Kind() == record.WorkerTurn || t.Mode == record.Copy
	if !foreign {
		r.reading = r.Read(r.message.Message, "", r.dir)
	}
	if muted { // With Others set, it does not return to those who asked either.
		r.reading = profiles.Reading{Order: r.reading.Order, Others: true}
	}
	for _, asked := range rt.requests.byAsker[t.ID] { // "I have asked @Bob" must not ask him again.
		r.reading.Addressed, r.reading.Others = slices.DeleteFunc(r.reading.Addressed, func(id string) bool { return id == asked.To }), true
	}
	r.handOff, err = rt.readHandOff(ctx, r.view, t, r.reading)
	r.reading.Others = r.reading.Others || foreign // This keeps free-response profiles out.
	return err
}

// markAnswered ends the requests that a reply answers. askers are those that its turn had before.
func (rt *router) markAnswered(c *change, r *routing, askers []string) {
	h := r.handOff
	for _, asker := range askers {
		request := c.request(requestKey{asker, h.from.Profile})
		switch {
		case request.State == "", slices.Contains(h.from.Askers, asker) && !h.answers(request.From):
		case rt.gathers(asker, request.To):
			c.putRequest(request, record.RequestAnswered)
		default:
			c.putRequest(request, record.RequestClosed)
		}
	}
}

// openRequests adds the requests that a post makes: of each agent that it addresses and does
// not answer or else, if its turn owes an answer, of the people that it mentions.
func (rt *router) openRequests(c *change, r *routing, muted bool) {
	h := r.handOff
	if request := h.delegated; request.Asker != "" {
		request.Message = r.message.ID
		rt.putAsked(c, r, request)
		return
	}
	asked := slices.Concat(r.reading.Addressed, r.reading.Off)
	for _, id := range asked {
		if !h.answers(id) {
			rt.putAsked(c, r, newRequest(h.from, id))
		}
	}
	awaited := slices.ContainsFunc(h.from.Askers, func(asker string) bool {
		return c.request(requestKey{asker, h.from.Profile}).State == record.RequestOpen
	})
	if awaited && len(asked) == 0 && !muted && !rt.hasAsked(h.from) {
		c.putRequest(c.newQuestion(h.from, r.message.Text, peopleOf(r.reading.Users, r.chain.Starter)), record.RequestOpen)
	}
}

// putAsked adds a request whose post has been routed. It has failed if the post did not wake its agent.
func (rt *router) putAsked(c *change, r *routing, request record.Request) {
	state := record.RequestOpen
	switch i := slices.IndexFunc(r.message.Decisions, func(d chat.Decision) bool { return d.Profile == request.To }); {
	case request.IsQuestion():
	case i < 0:
		state, request.Failure = record.RequestFailed, "is off: its settings do not load"
	case !r.message.Decisions[i].Reason.Wakes():
		state, request.Failure = record.RequestFailed, "was not woken: "+r.cause(rt.refusalOf(r, r.message.Decisions[i]))
	}
	c.putRequest(request, state)
}

// refusalOf puts into words a decision that does not wake.
func (rt *router) refusalOf(r *routing, d chat.Decision) error {
	return r.refusal(rt.wakeRequest(r, d), admit.Verdict{Refusal: d.Reason})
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
