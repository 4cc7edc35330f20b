package route

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

const (
	probeTimeout = 45 * time.Second
	probePrompt  = "This is a health check. Use no tools, and reply with the one word OK."
)

var errProbeTimeout = fmt.Errorf("time-out after %s on a one-line prompt; see whether it waits for a login, or is still loading its model", probeTimeout)

// Probe sends a real one-line prompt through a profile's own route, and
// returns why no answer came. Its tokens count towards the daily limit, and a
// failure opens the route's circuit.
func (t *Table) Probe(ctx context.Context, p *profiles.Profile) error {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	return t.probe(ctx, candidates[0], nil)
}

// ProbeWithFallbacks is like Probe, but goes on until a route answers. It
// tells whether a turn would be answered, and if not, the cause for each route.
func (t *Table) ProbeWithFallbacks(ctx context.Context, p *profiles.Profile) error {
	return t.ProbeUnderLease(ctx, p, nil)
}

// ProbeUnderLease is like ProbeWithFallbacks, and takes a lease for each process, as a turn does.
func (t *Table) ProbeUnderLease(ctx context.Context, p *profiles.Profile, take func(context.Context) (adapters.Lease, error)) error {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	causes := make([]error, len(candidates))
	for i, c := range candidates {
		if causes[i] = t.probe(ctx, c, take); causes[i] == nil || ctx.Err() != nil {
			return causes[i]
		}
	}
	return t.failure(candidates, causes)
}

func (t *Table) probe(ctx context.Context, c candidate, take func(context.Context) (adapters.Lease, error)) error {
	if err := t.admit(ctx, c); err != nil {
		return err
	}
	if HasCheck(c.profile) {
		_, err := t.Check(ctx, c.profile)
		return err
	}
	// A separate agent leaves neither an idle process nor a session id behind.
	var agent adapters.Agent
	if err := t.catch(func() { agent = t.open(c.profile, sessions{noStore{}, c.id}) }); err != nil {
		return err
	}
	defer t.closeAgent(agent)
	limited, cancel := work.WithTimeout(ctx, probeTimeout, errProbeTimeout)
	defer cancel()
	turn := adapters.Turn{Conversation: "probe-" + rand.Text(), New: []adapters.Line{{Author: "Postern", Text: probePrompt}}}
	if take != nil {
		turn.Lease = func(ctx context.Context) (adapters.Lease, error) {
			lease, err := take(ctx)
			lease.Variable = secret.AgentKeyEntry(secret.NoAgentKey) // A probe may ask nothing of Postern.
			return lease, err
		}
	}
	reply, err := t.ask(limited, c, agent, turn, adapters.Discard{})
	if err == nil && strings.TrimSpace(reply.Text) == "" { // A warning alone is no answer.
		err = errEmpty
	}
	c.recordProbe(routeResult(ctx, err))
	return err
}
