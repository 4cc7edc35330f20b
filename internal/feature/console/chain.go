package console

import (
	"context"
	"slices"
	"time"

	"postern/breaker"
	"postern/internal/record"
	"postern/internal/store"
)

// Every query here stops after a few rows of an index, however much is stored.
const (
	// selectChains finds 8 chains with open turns, those that are merely held
	// last, and the 8 latest. A statement has no message, and wakes nobody itself.
	selectChains = `
		SELECT chain FROM (
			SELECT * FROM (
				SELECT chain, max(seq) AS last, 1 + max(state != 'held') AS urgency
				FROM (SELECT * FROM turns WHERE open LIMIT 500) WHERE message != 0
				GROUP BY chain ORDER BY urgency DESC, last DESC LIMIT 8)
			UNION ALL
			SELECT * FROM (
				SELECT chain, max(seq) AS last, 0
				FROM (SELECT seq, chain, message FROM turns ORDER BY seq DESC LIMIT 300) WHERE message != 0
				GROUP BY chain ORDER BY last DESC LIMIT 8)
		) GROUP BY chain ORDER BY max(urgency) DESC, CAST(chain AS INTEGER) DESC`

	selectTurns = `
		SELECT t.id, t.profile, woken_by, t.channel, state, detail, started, updated
		FROM messages m CROSS JOIN turns t ON t.message = m.id
		WHERE m.chain = ? AND m.chain != '' ORDER BY m.id DESC, seq DESC LIMIT ?`

	// maxTurns is how many of a chain's latest turns are drawn.
	maxTurns = 40
)

type chain struct {
	ID      string            `json:"id"`
	Starter actor             `json:"starter"`
	Text    string            `json:"text"`
	Began   time.Time         `json:"began"`
	Place   place             `json:"place"` // Of the latest turn.
	State   record.ChainState `json:"state"`
	Rule    breaker.Rule      `json:"rule,omitempty"` // What held it last.
	Verdict string            `json:"verdict,omitempty"`
	Left    int               `json:"left"`
	Budget  int               `json:"budget"`
	Turns   []turn            `json:"turns"`
	Cut     bool              `json:"cut,omitempty"` // There were earlier turns.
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
func (r reader) chains(ctx context.Context) ([]chain, error) {
	ids, err := store.All(ctx, r.Store, store.Scalar[string], selectChains)
	var chains []chain
	for _, id := range ids {
		c, err := r.chain(ctx, id)
		if err != nil {
			return chains, err
		}
		if len(c.Turns) > 0 { // Otherwise its messages have been pruned.
			chains = append(chains, c)
		}
	}
	return chains, err
}

func (r reader) chain(ctx context.Context, id string) (chain, error) {
	stored, err := record.OrZero(r.Store.Chain(ctx, id))
	if err != nil {
		return chain{}, err
	}
	turns, err := store.All(ctx, r.Store, turnFields, selectTurns, id, maxTurns+1)
	if err != nil || len(turns) == 0 {
		return chain{}, err
	}
	// The budget that applies is that of the profile being woken.
	limits := breaker.Defaults()
	if p := r.set.Get(turns[0].Profile); p != nil {
		limits = p.Limits
	}
	origin, err := store.One(ctx, r.Store, messageFields, selectMessage, stored.Origin)
	c := chain{
		ID: id, Starter: r.actor(stored.Starter), Text: r.text(origin.Message), Began: stored.Origin.Time(),
		Place: r.place(turns[0].Channel), State: stored.State, Rule: stored.Rule, Verdict: r.excerpt(stored.Breaker.Verdict()),
		Left: stored.Breaker.Left(limits), Budget: limits.MaxTurns, Cut: len(turns) > maxTurns,
	}
	for _, t := range slices.Backward(turns[:min(len(turns), maxTurns)]) {
		c.Turns = append(c.Turns, r.turn(t))
	}
	return c, err
}

func turnFields(t *record.Turn) []any {
	return []any{&t.ID, &t.Profile, store.JSON(&t.By), store.JSON(&t.Channel), &t.State, &t.Detail,
		store.Millis(&t.Started), store.Millis(&t.Updated)}
}

func (r reader) turn(t record.Turn) turn {
	if t.State == record.Merged || t.State == record.Held {
		t.Detail = "" // A turn's id or a rule's name.
	}
	return turn{t.ID, r.actor(t.By), r.profile(t.Profile), t.State, r.excerpt(t.Detail), t.Started, t.Updated}
}
