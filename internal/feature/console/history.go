package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
	"postern/internal/store"
)

const (
	historyPage = 25
	maxSearch   = 200 // In characters.
)

// A history is a page of the chains that match a search, newest first.
type history struct {
	Chains []entry `json:"chains,omitempty"`
	// Next is the parameter "before" of the next page, if there may be one. A page can be empty and still have it.
	Next chat.ID `json:"next,omitempty"`
}

// An entry is a chain in a list. Once retention has deleted the chain, it has only an ID and a cost.
type entry struct {
	ID      string    `json:"id"`
	Starter string    `json:"starter,omitempty"`
	Text    string    `json:"text,omitempty"`
	Began   time.Time `json:"began,omitzero"`
	Place   string    `json:"place,omitempty"`
	Cost    amount    `json:"cost"`
	// Only a search gives these.
	Outcome string   `json:"outcome,omitempty"`
	Agents  []string `json:"agents,omitempty"`
	Turns   int      `json:"turns,omitempty"`
}

func (r reader) history(request *http.Request) (h history, _ error) {
	ctx, query := request.Context(), request.URL.Query()
	search, err := parseSearch(query)
	if err != nil {
		return h, err
	}
	found, next, err := r.Store.SearchChains(ctx, search)
	if err != nil {
		return h, err
	}
	questions, err := r.Questions(ctx)
	if err != nil {
		return h, err
	}
	h.Next = next
	for _, c := range found {
		outcome := r.outcomeOf(ctx, c, questions)
		if want := query.Get("outcome"); want != "" && outcome != want {
			continue
		}
		if len(h.Chains) == historyPage {
			h.Next = c.Origin + 1
			break
		}
		e, err := r.entry(ctx, c.ID)
		if err != nil {
			return h, err
		}
		e.Outcome, e.Turns = outcome, c.Turns
		for _, id := range c.Profiles {
			e.Agents = append(e.Agents, r.profile(id).Name)
		}
		h.Chains = append(h.Chains, e)
	}
	return h, nil
}

// parseSearch reads a search from a query, in which every parameter is optional.
func parseSearch(query url.Values) (store.ChainSearch, error) {
	s := store.ChainSearch{Since: 1, Before: math.MaxInt64, Profile: query.Get("agent"), Text: strings.TrimSpace(query.Get("text"))}
	if utf8.RuneCountInString(s.Text) > maxSearch {
		return s, fmt.Errorf("search for at most %d characters", maxSearch)
	}
	for name, id := range map[string]*chat.ID{"since": &s.Since, "until": &s.Before} {
		if t, err := time.Parse(time.RFC3339, query.Get(name)); err == nil {
			*id = chat.IDAt(t)
		} else if query.Get(name) != "" {
			return s, fmt.Errorf("%s is %.40q; give a time such as 2030-12-31T00:00:00Z", name, query.Get(name))
		}
	}
	for name, id := range map[string]*chat.ID{"before": &s.Before, "channel": &s.Channel} {
		if parsed, err := chat.ParseID(query.Get(name)); err == nil && parsed != 0 {
			*id = parsed
		} else if query.Get(name) != "" {
			return s, fmt.Errorf("%s is %.40q; give an id", name, query.Get(name))
		}
	}
	return s, nil
}

// outcomeOf names how a chain stands. Its stored state is "open" even once it has finished, so its turns decide.
func (r reader) outcomeOf(ctx context.Context, c store.ChainSummary, open control.Questions) string {
	has := func(state record.TurnState) bool { return slices.Contains(c.States, state) }
	switch {
	case has(record.Running), has(record.Posting):
		return "running"
	case !has(record.Held) && slices.ContainsFunc(open, func(q control.Question) bool { return q.Chain == c.ID }):
		return "asking"
	case has(record.Waiting):
		return "running"
	case has(record.Held):
		return "held"
	case slices.ContainsFunc(c.States, record.TurnState.Failure),
		slices.ContainsFunc(c.WorkerReplies, func(turn string) bool { return r.workOf(ctx, turn).Failed }):
		return "failed"
	case has(record.Halted), c.State == record.ChainHalted:
		return "halted"
	case has(record.Stopped), c.State == record.ChainStopped:
		return "stopped"
	}
	return "finished"
}

func (r reader) entry(ctx context.Context, id string) (entry, error) {
	total, totalErr := r.Ledger.Total(ctx, id, "")
	chain, chainErr := readable(r.Store.Chain(ctx, id))
	e := entry{ID: id, Cost: amountOf(total)}
	if chain.Origin == 0 {
		return e, cmp.Or(totalErr, chainErr)
	}
	origin, originErr := readable(r.Store.Message(ctx, chain.Origin))
	first, firstErr := readable(r.Store.ChainTurns(ctx, id, 0, 1))
	e.Starter, e.Text, e.Began = r.actor(chain.Starter).Name, r.text(ctx, origin), chain.Origin.Time()
	if len(first) == 0 {
		return e, cmp.Or(totalErr, chainErr, originErr, firstErr)
	}
	t, in := first[0], first[0].Source()
	if t.Activity != nil { // Its turn has moved to a thread.
		in = t.Activity.From
	}
	if in.ID != 0 {
		e.Place = r.place(in).Label
	}
	if t.Kind() == record.PostTurn && origin.ID == 0 { // A job's report answers no message.
		origin, originErr = readable(r.Store.Message(ctx, t.Posted))
		e.Text = r.text(ctx, origin)
	}
	return e, cmp.Or(totalErr, chainErr, originErr, firstErr)
}

// readable takes a missing row as its zero value, and a damaged row as it would be after its repair.
func readable[T any](value T, err error) (T, error) {
	if _, damaged := errors.AsType[*record.DamagedError](err); damaged {
		return value, nil
	}
	return record.OrZero(value, err)
}
