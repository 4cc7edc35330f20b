package pipeline

import (
	"context"
	"errors"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// A Ledger keeps what runs spend.
type Ledger interface {
	Record(ctx context.Context, c work.Charge)
	Total(ctx context.Context, chain, turn string) (cost.Total, error)
}

// spending is one run's use of its model.
type spending struct {
	*Pipeline
	actor chat.Actor
	// refused ends, with the reason as its cause, once the run may spend no more.
	refused context.Context
	refuse  context.CancelCauseFunc
}

// watchSpending follows the model calls of a request's run until stop is called.
func (p *Pipeline) watchSpending(request work.Request) (_ *spending, stop func()) {
	s := &spending{Pipeline: p, actor: request.Actor}
	s.actor.Kind = chat.RunWork
	s.refused, s.refuse = context.WithCancelCause(context.Background())
	return s, p.Meter.Watch(s.actor, request.Profile.ID, s.sawCall)
}

// sawCall hears of a call of the model, with its refusal if it was not admitted.
func (s *spending) sawCall(refusal error) {
	if refusal != nil && !errors.Is(refusal, work.ErrHalted) { // A HALT ends the run by its turn.
		s.refuse(work.CutOff(refusal))
	}
}

// admit returns why a run, which may have waited for hours, may not begin.
func (s *spending) admit(ctx context.Context, profile *profiles.Profile) error {
	err := s.Core.AdmitSpending(ctx, s.actor, profile.ID)
	if err != nil {
		s.refuse(err)
	}
	return err
}

// recordUnknown enters a run without the meter as one row of unknown cost.
func (s *spending) recordUnknown(ctx context.Context, profile *profiles.Profile) {
	s.Ledger.Record(ctx, work.Charge{ID: "run-" + s.actor.Turn, Actor: s.actor, Route: profile, Final: true})
}

// begin admits a run on this machine, and returns the variables that make its processes its actor's.
func (s *spending) begin(ctx context.Context, profile *profiles.Profile) (environ []string, _ error) {
	if err := s.admit(ctx, profile); err != nil {
		return nil, err
	}
	key, err := s.Keys.IssueForRun(ctx, s.actor)
	if err != nil {
		return nil, err
	}
	if profile.Metered {
		environ, err = s.Meter.Grant(ctx, key, profile)
	} else {
		s.recordUnknown(ctx, profile)
	}
	return append(environ, secret.AgentKeyEntry(key)), err
}

// addTo puts the run's cost in its result, and the limit that ended it if one did.
func (s *spending) addTo(ctx context.Context, result *work.Result) {
	result.Limit, _ = errors.AsType[*work.LimitError](context.Cause(s.refused))
	switch total, err := s.Ledger.Total(ctx, s.actor.Chain, s.actor.Turn); {
	case err != nil:
		result.Text += "\n-# Cost: unknown, since the ledger cannot be read."
		s.Log.Error("a run's result has no cost", "turn", s.actor.Turn, "err", err)
	case total.Tokens() > 0:
		result.Text += "\n-# Cost: " + total.Summary() + "."
	case total.Rows > 0:
		result.Text += "\n-# Cost: " + total.String() + "."
	}
}
