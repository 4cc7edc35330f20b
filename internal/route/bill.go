package route

import (
	"context"
	"crypto/rand"
	"sync/atomic"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/work"
)

// A Ledger keeps what the routes spend.
type Ledger interface {
	Record(ctx context.Context, c work.Charge)
	// Exhausted returns the daily limit that a route has reached, or nil. It does not wait for the disk.
	Exhausted(route string) error
}

// noLedger is for work that leaves no record, such as a replay.
type noLedger struct{}

func (noLedger) Record(context.Context, work.Charge) {}
func (noLedger) Exhausted(string) error              { return nil }

// A bill charges one attempt at a turn to its route, and stops the attempt at a limit.
// If the meter sees the attempt's calls, each has a row of its own and the bill has none.
type bill struct {
	table     *Table
	route     candidate
	id        string
	actor     chat.Actor
	address   string // The provider's, if the route's own settings do not have it.
	stop      context.CancelCauseFunc
	unwatch   func()
	inherited bool                           // An earlier gateway has stored a row for the attempt.
	noModel   bool                           // The turn calls no model.
	started   atomic.Bool                    // A process has been started for the attempt.
	metered   atomic.Bool                    // The meter has seen a call.
	sofar     atomic.Pointer[adapters.Usage] // What has been charged in mid-turn.
}

// openBill returns a bill for ctx's actor, and a context that ends if the meter refuses one of its calls.
// late marks work that began between turns. onCall is called at each call, and each piece of output, that the meter sees.
func (t *Table) openBill(ctx context.Context, c candidate, late bool, onCall func()) (context.Context, *bill) {
	b := &bill{table: t, route: c, id: rand.Text(), actor: work.ActorOf(ctx), unwatch: func() {}}
	ctx, b.stop = context.WithCancelCause(ctx)
	if t.meters(c.profile) {
		b.metered.Store(late && c.usesMeter.Load()) // Work between turns is heard of only after its first call.
		b.unwatch = t.meter.Watch(b.actor, c.id, func(refusal error) { onCall(); b.sawCall(refusal) })
	}
	return ctx, b
}

func (b *bill) sawCall(refusal error) {
	b.metered.Store(true)
	b.route.usesMeter.Store(true)
	if refusal != nil {
		b.stop(cutOff(refusal))
	}
}

// proceed is the attempt's Turn.Proceed.
func (b *bill) proceed(ctx context.Context, sofar adapters.Usage) error {
	if b.metered.Load() {
		return nil
	}
	if !sofar.IsZero() {
		b.sofar.Store(&sofar)
		b.table.ledger.Record(ctx, work.Charge{ID: b.id, Actor: b.actor, Route: b.route.profile, Address: b.address, Usage: cost.Usage(sofar)})
	}
	return cutOff(b.table.admitSpending(ctx, b.actor, b.route.id))
}

// cutOff returns the error of an attempt that is refused in mid-work, or nil if refusal is.
func cutOff(refusal error) error {
	if refusal == nil {
		return nil
	}
	return refusedError{work.CutOff(refusal)}
}

// close charges what the attempt has used. err is how it ended.
func (b *bill) close(ctx context.Context, usage adapters.Usage, err error) {
	b.unwatch()
	b.stop(nil)
	t, c, sofar := b.table, b.route, b.sofar.Load()
	switch {
	case b.noModel:
		return
	case (sofar != nil || b.inherited) && b.metered.Load(): // The estimate came before the first call, and the calls have their own rows.
		t.ledger.Record(ctx, work.Charge{ID: b.id, Actor: b.actor, Route: c.profile, Withdrawn: true, Final: true})
		return
	case sofar != nil && usage.IsZero(): // The last estimate stands.
		usage = *sofar
	case sofar != nil: // The report replaces the estimate.
	case b.metered.Load(), c.profile.Script != "": // The calls have their own rows, or there is no model.
		return
	case !usage.IsZero(): // The report is charged as it is.
	case b.inherited && err != nil: // The earlier gateway's estimate stands.
		return
	case t.meters(c.profile), err != nil && !b.started.Load(): // No model was called.
		return
	default:
		usage.Estimated = err != nil // It had no chance to report.
	}
	t.ledger.Record(ctx, work.Charge{ID: b.id, Actor: b.actor, Route: c.profile, Address: b.address, Usage: cost.Usage(usage), Final: true})
	b.warnIfUnlimited(usage, err)
}

// warnIfUnlimited warns, once for a route, of an agent that bypasses the meter, or reports no tokens for its limit to count.
func (b *bill) warnIfUnlimited(usage adapters.Usage, err error) {
	t, c := b.table, b.route
	switch {
	case err != nil:
	case t.meters(c.profile):
		c.warnUnlimited.Do(func() {
			t.log.Warn("an agent calls its model past the meter; its own reports are counted instead", "profile", c.id)
			t.alert(work.Alert{Kind: work.Spending, Text: c.id + " calls its model past the meter, so only its own reports are counted; see its recipe in docs/recipes.md"})
		})
	case usage.Tokens() == 0 && c.profile.MaxTokensPerDay > 0:
		c.warnUnlimited.Do(func() {
			t.log.Warn("an agent reports no tokens, so AGENT_MAX_TOKENS_PER_DAY cannot limit it; set AGENT_METER=true", "profile", c.id)
		})
	}
}
