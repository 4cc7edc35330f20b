package driver

import (
	"context"

	"postern/adapters"
	"postern/internal/chat"
)

// An Attempt lets an agent that runs elsewhere tell its route what the route cannot see for itself.
type Attempt struct {
	// Pause stops the clock of AGENT_STALL_AFTER until resume is called.
	Pause func() (resume func())
	// SawCall reports that a meter has seen a call of the model, so that the reply's usage is not
	// charged a second time. A refusal ends the attempt.
	SawCall func(refusal error)
	// ChargeAs gives the attempt's row in the ledger an ID that lasts across a restart, and names
	// the provider's address, by which the usage is priced. It must come before Turn.Proceed.
	// stored means that an earlier gateway has left a row with that ID.
	ChargeAs func(id, address string, stored bool)
}

type attemptKey struct{}

// WithAttempt returns the context for an agent's Answer.
func WithAttempt(ctx context.Context, a Attempt) context.Context {
	return context.WithValue(ctx, attemptKey{}, a)
}

// AttemptOf returns ctx's attempt or, outside a route, one that does nothing.
func AttemptOf(ctx context.Context) Attempt {
	if a, ok := ctx.Value(attemptKey{}).(Attempt); ok {
		return a
	}
	return Attempt{Pause: func() func() { return func() {} }, SawCall: func(error) {}, ChargeAs: func(string, string, bool) {}}
}

// An Attacher is an agent whose files are not on this machine.
type Attacher interface {
	// Attach returns files with those at paths, and notes on any that it leaves out.
	Attach(by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string)
}
