package route

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"postern/adapters"
	"postern/internal/route/driver"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// A route that is up is checked every checkEvery. A route that is down is
	// checked again after recheckAfter, and then half as often each time.
	checkEvery   = 30 * time.Second
	recheckAfter = 2 * time.Second
	checkTimeout = 20 * time.Second
)

var errCheckTimeout = fmt.Errorf("time-out after %s in a health check; see whether it is overloaded", checkTimeout)

// Health returns why a profile's own route is down, or nil. It reports the
// last known state, and waits for neither the agent nor the disk.
func (t *Table) Health(p *profiles.Profile) error {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	return t.health(candidates[0])
}

// StandIn returns the ID of the first of a profile's fallbacks that is up, or "".
func (t *Table) StandIn(p *profiles.Profile) string {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	for _, c := range candidates[1:] {
		if t.health(c) == nil {
			return c.id
		}
	}
	return ""
}

func (t *Table) health(c candidate) error {
	if c.route == nil {
		return errOff
	}
	return cmp.Or(t.ledger.Exhausted(c.id), c.health())
}

// checkLoop checks a route at once, and then until ctx ends.
func (t *Table) checkLoop(ctx context.Context, r *route) {
	var failingSince time.Time
	for retry := recheckAfter; ctx.Err() == nil; {
		pause := checkEvery
		if retry == recheckAfter { // The last check passed, so a failure of this one is the first.
			failingSince = time.Now()
		}
		if err := t.panics.Catch(panicPart, func() error { return t.check(ctx, r) }); err == nil {
			retry = recheckAfter
		} else {
			pause, retry = retry, min(2*retry, checkEvery)
			if time.Since(failingSince) >= recheckAfter && ctx.Err() == nil { // One quick failure may be a blip.
				r.abortStalled(err)
			}
		}
		select {
		case <-time.After(pause):
		case <-r.checkDue:
		case <-ctx.Done():
		}
	}
}

// check runs a route's health check, and logs a change of state.
func (t *Table) check(ctx context.Context, r *route) error {
	checker, ok := r.agent.(adapters.Checker)
	if !ok {
		return nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, checkTimeout, errCheckTimeout)
	defer cancel()
	err := t.panics.Catch(panicPart, func() error { return checker.Check(limited) }) // The route is then down.
	switch {
	case ctx.Err() != nil || !r.recordCheck(err):
	case err != nil:
		t.alertDown(r, err)
	default:
		t.log.Info("a route is up again", "profile", r.name)
	}
	if err == nil {
		t.recheck(limited, r)
	}
	return err
}

// recheck closes an open circuit if the agent can tell that its cause is gone.
func (t *Table) recheck(ctx context.Context, r *route) {
	rechecker, ok := r.agent.(driver.Rechecker)
	if cause := r.trippedBy(); ok && cause != nil && rechecker.Recovered(ctx, cause) {
		r.recordUncounted(nil)
		t.log.Info("a route is up again", "profile", r.name)
	}
}

func (t *Table) alertDown(r *route, cause error) {
	t.log.Warn("a route is down", "profile", r.name, "cause", t.redact(cause))
	t.alert(work.Alert{Kind: work.ProfileDown, Text: r.name + " is down: " + t.redact(cause)})
}

// RecheckElsewhere has the routes on other machines that are down checked at once, since one of those has come back.
func (t *Table) RecheckElsewhere() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.routes {
		if drivers[r.config.adapter].Elsewhere && r.health() != nil {
			r.checkSoon()
		}
	}
}
