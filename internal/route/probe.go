package route

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"postern/adapters"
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
	legs := t.borrow(p.ID)
	defer legs.release()
	return t.probe(ctx, legs[0])
}

// ProbeWithFallbacks is like Probe, but goes on until a route answers. It
// tells whether a turn would be answered, and if not, the cause for each route.
func (t *Table) ProbeWithFallbacks(ctx context.Context, p *profiles.Profile) error {
	legs := t.borrow(p.ID)
	defer legs.release()
	causes := make([]error, len(legs))
	for i, l := range legs {
		if causes[i] = t.probe(ctx, l); causes[i] == nil || ctx.Err() != nil {
			return causes[i]
		}
	}
	return t.failure(legs, causes)
}

func (t *Table) probe(ctx context.Context, l leg) error {
	if err := t.admit(ctx, l); err != nil {
		return err
	}
	if HasCheck(l.profile) {
		_, err := t.Check(ctx, l.profile)
		return err
	}
	// An agent of its own leaves neither an idle process nor a session id behind.
	agent := t.open(l.profile, sessions{noStore{}, l.id})
	defer closeAgent(agent)
	limited, cancel := context.WithTimeoutCause(ctx, probeTimeout, errProbeTimeout)
	defer cancel()
	turn := adapters.Turn{Conversation: "probe-" + rand.Text(), New: []adapters.Line{{Author: "Postern", Text: probePrompt}}}
	reply, err := t.ask(limited, l, agent, turn, adapters.Discard{})
	if err == nil && strings.TrimSpace(reply.Text) == "" { // A warning alone is no answer.
		err = errEmpty
	}
	l.probed(verdict(ctx, err))
	return err
}
