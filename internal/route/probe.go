package route

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/answer"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

const (
	probeTimeout = 45 * time.Second
	probePrompt  = "This is a health check. Use no tools, and reply with the one word OK."
	// probeQuoteLength is how much of a wrong answer is shown, in characters.
	probeQuoteLength = 200
)

var errProbeTimeout = fmt.Errorf("time-out after %s on a one-line prompt; see whether it waits for a login, or is still loading its model", probeTimeout)

// Probe sends a real one-line prompt through a profile's own route, and
// returns why the answer that it asks for did not come. It counts towards the
// limits on spending, and a failure opens the route's circuit.
func (t *Table) Probe(ctx context.Context, p *profiles.Profile) error {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	return t.probe(ctx, candidates[0], nil, saysOK)
}

// ProbeWithFallbacks is like Probe, but goes on until a route answers. It
// tells whether a turn would be answered, and if not, the cause for each route.
// An agent may answer in words of its own, unless they read as an error.
func (t *Table) ProbeWithFallbacks(ctx context.Context, p *profiles.Profile) error {
	return t.ProbeUnderLease(ctx, p, nil)
}

// ProbeUnderLease is like ProbeWithFallbacks, and takes a lease for each process, as a turn does.
func (t *Table) ProbeUnderLease(ctx context.Context, p *profiles.Profile, take func(context.Context) (adapters.Lease, error)) error {
	candidates := t.acquire(p.ID)
	defer release(candidates)
	causes := make([]error, len(candidates))
	for i, c := range candidates {
		if causes[i] = t.probe(ctx, c, take, isNoError); causes[i] == nil || ctx.Err() != nil {
			return causes[i]
		}
	}
	return t.failure(candidates, causes)
}

func (t *Table) probe(ctx context.Context, c candidate, take func(context.Context) (adapters.Lease, error), accept func(reply string) bool) error {
	actor := work.ActorOf(ctx)
	actor.Kind = chat.ProbeWork
	ctx = work.WithActor(ctx, actor)
	if err := t.admit(ctx, c); err != nil {
		return err
	}
	if t.driverOf(c.profile.Adapter).Check != nil {
		_, err := t.Check(ctx, c.profile)
		return err
	}
	// A separate agent leaves neither an idle process nor a session id behind.
	var agent adapters.Agent
	if err := t.catch(func() { agent = t.open(t.withProviderKeys(c.profile), sessions{noStore{}, c.id}) }); err != nil {
		return err
	}
	defer t.closeAgent(agent)
	limited, cancel := work.WithTimeout(ctx, probeTimeout, errProbeTimeout)
	defer cancel()
	turn := adapters.Turn{Conversation: "probe-" + rand.Text(), New: []adapters.Line{{Author: "Postern", Text: probePrompt}}}
	turn.Lease = take
	reply, err := t.ask(limited, c, agent, turn, adapters.Discard{})
	if err == nil {
		err = t.checkProbeReply(reply.Text, accept)
	}
	c.recordProbe(routeResult(ctx, err))
	return err
}

var (
	wordOK = regexp.MustCompile(`(?i)(^|[^\pL\pN])(ok|okay|o\.k)($|[^\pL\pN])`)
	// complaint matches an error that may have the word in it, as "HTTP 200 OK, but no choices" does.
	complaint = regexp.MustCompile(`(?i)\b(error|failed|not ok|HTTP|[45]\d\d)\b`)
)

// saysOK reports whether a reply has the word that probePrompt asks for.
func saysOK(reply string) bool {
	lastLine := reply[strings.LastIndexByte(reply, '\n')+1:] // Reasoning without tags comes before it.
	return wordOK.MatchString(reply) && !complaint.MatchString(reply) || wordOK.MatchString(lastLine) && !complaint.MatchString(lastLine)
}

func isNoError(reply string) bool { return saysOK(reply) || !complaint.MatchString(reply) }

// checkProbeReply reads the reply, since some agents send a provider's error as
// their reply, and end the turn as a success.
func (t *Table) checkProbeReply(text string, accept func(reply string) bool) error {
	switch text = answer.Read(text).Text; {
	case text == "":
		return errEmpty
	case accept(text):
		return nil
	}
	quote := markdown.Clip(t.settings().Redactor().Line(text), probeQuoteLength)
	return fmt.Errorf("it was asked for the word OK and answered \"%s\"; check its account, its login and its model", quote)
}
