package console

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/breaker"
	"postern/internal/control"
	"postern/internal/record"
)

// maxTurns is how many of a chain's latest turns are drawn.
const maxTurns = 40

type chain struct {
	ID      string            `json:"id"`
	Starter actor             `json:"starter"`
	Text    string            `json:"text"`
	Began   time.Time         `json:"began"`
	Place   place             `json:"place"` // Of the latest turn.
	State   record.ChainState `json:"state"`
	Rule    breaker.Rule      `json:"rule,omitempty"` // The rule that last held the chain.
	Verdict string            `json:"verdict,omitempty"`
	Used    int               `json:"used"` // The turns that the breaker has counted, as a notice gives them.
	Left    int               `json:"left"`
	Budget  int               `json:"budget"`
	Turns   []turn            `json:"turns"`
	Cut     bool              `json:"cut,omitempty"` // Earlier turns are left out.
}

type turn struct {
	ID      string           `json:"id"`
	From    actor            `json:"from"`
	To      actor            `json:"to"`
	State   record.TurnState `json:"state"`
	Detail  string           `json:"detail,omitempty"`
	Started time.Time        `json:"started,omitzero"`
	Updated time.Time        `json:"updated"`
}

// chains returns the chains at work, then those held, then the latest of the rest.
// Each group is in the order of starting, so that busy chains do not swap places.
// A row that cannot be read is reported, and hides no other.
func (r reader) chains(ctx context.Context) (chains []chain, _ error) {
	ids, firstErr := r.Store.ActiveChains(ctx)
	for _, id := range ids {
		c, err := r.chain(ctx, id)
		firstErr = cmp.Or(firstErr, err)
		if len(c.Turns) > 0 { // Otherwise its messages have been pruned.
			chains = append(chains, c)
		}
	}
	return chains, firstErr
}

func (r reader) chain(ctx context.Context, id string) (chain, error) {
	turns, turnsErr := r.Store.LatestTurns(ctx, id, maxTurns+1)
	if len(turns) == 0 {
		return chain{}, turnsErr
	}
	stored, chainErr := record.OrZero(r.Store.Chain(ctx, id))
	origin, originErr := record.OrZero(r.Store.Message(ctx, stored.Origin))
	// The budget that applies is that of the profile being woken.
	limits := breaker.Defaults()
	if p := r.set.Get(turns[0].Profile); p != nil {
		limits = p.Limits
	}
	c := chain{
		ID: id, Starter: r.actor(stored.Starter), Text: r.text(ctx, origin), Began: stored.Origin.Time(),
		Place: r.place(turns[0].Channel), State: stored.State, Rule: stored.Rule, Verdict: r.excerpt(stored.Breaker.Verdict()),
		Used: stored.Breaker.Turns(), Left: stored.Breaker.Left(limits), Budget: limits.MaxTurns, Cut: len(turns) > maxTurns,
	}
	for _, t := range slices.Backward(turns[:min(len(turns), maxTurns)]) {
		t = r.withOutcomeOfWork(ctx, t)
		c.Turns = append(c.Turns, turn{t.ID, r.actor(t.By), r.profile(t.Profile), t.State, r.excerpt(t.Detail), t.Started, t.Updated})
	}
	return c, cmp.Or(turnsErr, chainErr, originErr)
}

// withOutcomeOfWork shows a worker's turn as failed if its run or deliberation went wrong, though the turn has replied to say so.
func (r reader) withOutcomeOfWork(ctx context.Context, t record.Turn) record.Turn {
	if t.Kind() == record.WorkerTurn && t.State == record.Replied {
		if item := r.workOf(ctx, t.ID); item.Failed {
			t.State, t.Detail = record.Failed, item.Name+": "+cmp.Or(item.Detail, item.State)
		}
	}
	return t
}

// workOf returns the run or the deliberation of a turn, or the zero Item. If one cannot be read, Needs you reports that.
func (r reader) workOf(ctx context.Context, turn string) control.Item {
	for _, find := range r.workOfTurn {
		if item, err := find(ctx, turn); err == nil {
			return item
		}
	}
	return control.Item{}
}
