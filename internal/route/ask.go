package route

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"postern/adapters"
	"postern/internal/work"
)

var (
	errOff            = errors.New("its profile is off or has been removed; see `postern status`")
	errFallbackHalted = errors.New("its profile is halted or has been removed; see `postern status`")
	errEmpty          = errors.New("its agent returned nothing")
)

// admit returns why a candidate may take no turn, whatever its health: it is off, or at its daily limit.
func (t *Table) admit(ctx context.Context, c candidate) error {
	if c.route == nil {
		return errOff
	}
	return t.ledger.admit(ctx, c.profile)
}

// Exhausted returns why neither a profile nor any fallback of it may take a turn today, or nil.
func (t *Table) Exhausted(ctx context.Context, profile string) error {
	candidates := t.acquire(profile)
	defer release(candidates)
	causes := make([]error, len(candidates))
	for i, c := range candidates {
		if causes[i] = t.admit(ctx, c); causes[i] == nil {
			return nil
		}
	}
	if candidates[0].route == nil { // A worker or a connected bot answers for it.
		return nil
	}
	return t.failure(candidates, causes)
}

// ask has an agent answer within a candidate's time-out, and charges the tokens to that candidate.
// A panic is a failure like any other, so the circuit always gets a result.
func (t *Table) ask(ctx context.Context, c candidate, agent adapters.Agent, turn adapters.Turn, out adapters.Output) (reply adapters.Reply, err error) {
	errTimeout := fmt.Errorf("time-out after %s; raise AGENT_TIMEOUT if it needs longer", c.config.timeout)
	limited, cancel := work.WithTimeout(ctx, c.config.timeout, errTimeout)
	defer cancel()
	turn.Lease = t.leaseFor(c, turn.Lease)
	err = t.panics.Catch(panicPart, func() (err error) {
		reply, err = agent.Answer(limited, turn, out)
		reply.Usage = adapters.Usage{Input: clampTokens(reply.Usage.Input), Output: clampTokens(reply.Usage.Output)}
		t.charge(ctx, c, reply.Usage, err == nil)
		return err
	})
	return reply, err
}

func (t *Table) charge(ctx context.Context, c candidate, usage adapters.Usage, answered bool) {
	switch tokens := usage.Input + usage.Output; {
	case tokens > 0:
		t.metrics.used(c.id, usage)
		if err := t.ledger.add(ctx, c.id, tokens); err != nil {
			t.log.Error("cannot store a turn's tokens", "profile", c.id, "tokens", tokens, "err", err)
		}
	case answered && c.profile.MaxTokensPerDay > 0:
		c.warnUnmetered.Do(func() {
			t.log.Warn("an agent reports no tokens, so AGENT_MAX_TOKENS_PER_DAY cannot limit it", "profile", c.id)
		})
	}
}

// clampTokens keeps a server's absurd count from lowering or overflowing a total.
func clampTokens(tokens int64) int64 { return min(max(tokens, 0), 1<<40) }

func isEmpty(r adapters.Reply) bool {
	return strings.TrimSpace(r.Text) == "" && len(r.Files)+len(r.Notes) == 0
}

// routeResult returns the error to record for a route. A turn that was stopped, as by
// HALT, gives context.Canceled, which counts as neither success nor failure. So
// does one that got no lease.
func routeResult(ctx context.Context, err error) error {
	if _, refused := errors.AsType[leaseError](err); refused || ctx.Err() != nil {
		return context.Canceled
	}
	return err
}

// A watchedOutput notes whether an agent has shown anything. From then on the
// agent may have acted, so a fallback must not repeat the turn.
type watchedOutput struct {
	out  adapters.Output
	used atomic.Bool
}

func (w *watchedOutput) Draft(text string) {
	if strings.TrimSpace(text) != "" {
		w.used.Store(true)
	}
	w.out.Draft(text)
}

func (w *watchedOutput) Status(text string) {
	w.used.Store(true)
	w.out.Status(text)
}

func (w *watchedOutput) Approve(ctx context.Context, a adapters.Approval) string {
	w.used.Store(true)
	return w.out.Approve(ctx, a)
}
