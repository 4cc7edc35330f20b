package gateway

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"postern/internal/record"
)

// A requestKey names a request: the turn that asks, and the profile that is asked.
type requestKey struct{ asker, to string }

func keyOf(r record.Request) requestKey { return requestKey{r.Asker, r.To} }

// openRequests holds the requests that are not closed, as they are stored.
type openRequests struct {
	byAsker map[string][]record.Request // Oldest first.
	// passedOn counts the requests that an asked agent has made in order to answer.
	// If Stella asks Bob, and Bob asks Kimmy, the count for Stella's request is one.
	passedOn map[requestKey]int
}

func newOpenRequests() openRequests {
	return openRequests{byAsker: make(map[string][]record.Request), passedOn: make(map[requestKey]int)}
}

func (o *openRequests) apply(requests []record.Request) {
	for _, r := range requests {
		list := slices.Clone(o.byAsker[r.Asker]) // A step may be ranging over the old list.
		if i := slices.IndexFunc(list, func(old record.Request) bool { return old.To == r.To }); i >= 0 {
			o.count(list[i], -1)
			list = slices.Delete(list, i, i+1)
		}
		if r.State != record.RequestClosed {
			o.count(r, +1)
			list = append(list, r)
		}
		slices.SortStableFunc(list, oldestFirst)
		if o.byAsker[r.Asker] = list; len(list) == 0 {
			delete(o.byAsker, r.Asker)
		}
	}
}

func oldestFirst(a, b record.Request) int {
	return cmp.Or(a.Asked.Compare(b.Asked), cmp.Compare(a.To, b.To))
}

func (o *openRequests) count(r record.Request, delta int) {
	for _, asker := range r.Askers {
		add(o.passedOn, requestKey{asker, r.From}, delta)
	}
}

// get returns a request, or the zero Request.
func (o *openRequests) get(key requestKey) record.Request {
	for _, r := range o.byAsker[key.asker] {
		if r.To == key.to {
			return r
		}
	}
	return record.Request{}
}

// where returns the requests that match, oldest first.
func (o *openRequests) where(match func(record.Request) bool) (found []record.Request) {
	for list := range maps.Values(o.byAsker) {
		for _, r := range list {
			if match(r) {
				found = append(found, r)
			}
		}
	}
	slices.SortFunc(found, oldestFirst)
	return found
}

// postedBy returns the open request that a turn's post makes.
func (o *openRequests) postedBy(turn string) (_ record.Request, ok bool) {
	found := o.where(func(r record.Request) bool { return r.Post == turn && r.State == record.RequestOpen })
	if len(found) == 0 {
		return record.Request{}, false
	}
	return found[0], true
}

// newRequest returns an open request that a turn's own post makes.
func newRequest(asker record.Turn, to string) record.Request {
	return record.Request{
		Asker: asker.ID, To: to, Chain: asker.Chain, From: asker.Profile, Channel: asker.Channel, Askers: asker.Askers,
		Asked: time.Now(), Post: asker.ID, Message: asker.Posted, State: record.RequestOpen,
	}
}

// request returns a request as c leaves it, or the zero Request.
func (c *change) request(key requestKey) record.Request {
	if i, ok := c.requestAt[key]; ok {
		return c.Requests[i]
	}
	return c.core.requests.get(key)
}

func (c *change) putRequest(r record.Request, state record.RequestState) {
	if r.State == record.RequestOpen && state != record.RequestOpen {
		r.Ended = time.Now()
	}
	r.State = state
	if i, ok := c.requestAt[keyOf(r)]; ok {
		c.Requests[i] = r
		return
	}
	if c.requestAt == nil {
		c.requestAt = make(map[requestKey]int)
	}
	c.requestAt[keyOf(r)], c.Requests = len(c.Requests), append(c.Requests, r)
}

// expect updates the open requests that askers have made of a profile. failure is what they will be
// told if no answer comes. until is the deadline of a profile that answers with no turn open, or zero.
func (c *change) expect(askers []string, profile, failure string, until time.Time) {
	for _, asker := range askers {
		if r := c.request(requestKey{asker, profile}); r.State == record.RequestOpen && (r.Failure != failure || !r.Until.Equal(until)) {
			r.Failure, r.Until = failure, until
			c.putRequest(r, record.RequestOpen)
		}
	}
}

// abandon closes a request whose asker is not to be woken. failure is what those who wait for that asker will hear.
func (c *change) abandon(r record.Request, failure string) {
	c.putRequest(r, record.RequestClosed)
	c.expect(r.Askers, r.From, failure, time.Time{})
}

// noteOutcomes records how the turns that c ends leave their requests. It does not
// read the store, and whether a request has failed is for the gatherer to find.
func (c *change) noteOutcomes() {
	if len(c.core.requests.byAsker) == 0 {
		return
	}
	for _, t := range c.Turns {
		switch {
		case t.State.Open(), t.State == record.Merged:
		case t.Mode == record.Asking:
			if r, ok := c.core.requests.postedBy(t.ID); ok && t.State != record.Replied && c.request(keyOf(r)).State == record.RequestOpen {
				r.Failure = "could not be asked: the post was " + outcomeOf(t)
				c.putRequest(r, record.RequestFailed)
			}
		case t.State == record.Forwarded:
			c.expect(t.Askers, t.Profile, "said nothing within its AGENT_TIMEOUT", time.Now().Add(c.profile(t.Profile).Timeout))
		default:
			c.expect(t.Askers, t.Profile, failureOf(t), time.Time{})
		}
	}
}

// failureOf says how a turn failed its askers, as the rest of a sentence about its profile.
func failureOf(t record.Turn) string {
	switch t.State {
	case record.Replied:
		return ""
	case record.Silent:
		return "said nothing"
	case record.Failed:
		return "could not answer: " + t.Detail
	}
	return "did not answer: its turn was " + outcomeOf(t)
}

func outcomeOf(t record.Turn) string {
	if t.Detail == "" {
		return string(t.State)
	}
	return string(t.State) + " (" + t.Detail + ")"
}

// haltRequests closes the requests whose askers a halt covers, and stops waiting for a connected bot that it covers.
func (c *change) haltRequests(h record.Halt) {
	failure := "was halted by " + h.By
	for _, r := range c.core.requests.where(func(r record.Request) bool { return h.Covers(r.From, r.Channel) || h.Covers(r.To, r.Channel) }) {
		if h.Covers(r.From, r.Channel) {
			c.abandon(r, failure)
		} else if !r.Until.IsZero() {
			c.expect([]string{r.Asker}, r.To, failure, time.Time{})
		}
	}
}
