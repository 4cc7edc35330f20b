package work

import (
	"context"
	"errors"
	"fmt"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/secret"
	"postern/profiles"
)

type actorKey struct{}

// WithActor returns a context whose model calls are charged to an actor.
func WithActor(ctx context.Context, a chat.Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, a)
}

// ActorOf returns the actor that WithActor gave a context, or the zero Actor.
func ActorOf(ctx context.Context) chat.Actor {
	a, _ := ctx.Value(actorKey{}).(chat.Actor)
	return a
}

// VoiceRoute stands for the profile and the route in the charges for voice notes, which are no agent's.
const VoiceRoute = "voice notes"

// A Charge is what one model call or one turn has used so far. It replaces the last Charge with its ID.
type Charge struct {
	ID    string
	Actor chat.Actor
	Route *profiles.Profile // The actor's own profile, or a fallback.
	// Address is the provider's, by which the price table is read. If it is empty, the route's URL is.
	Address      string
	Usage        cost.Usage // Zero if it is not known.
	Subscription bool       // A login paid for it, and not an API key.
	Final        bool       // No other Charge with this ID follows.
	Withdrawn    bool       // Nothing was used after all, so the ledger keeps no row with this ID.
	// Audio is set for a transcription, which has a price of its own.
	Audio *cost.AudioUsage
}

// A Meter stands between child processes and their model. Any goroutine may use it.
type Meter interface {
	// Grant lets an agent key call the model of a metered route. It returns what
	// to add to the environment of the key's process, as NAME=VALUE.
	Grant(ctx context.Context, key secret.Value, route *profiles.Profile) ([]string, error)
	// Watch has saw hear of each call that an actor makes on a route, and of each piece of
	// its output, until stop is called. refusal is nil if the call is forwarded. saw must not block.
	Watch(a chat.Actor, route string, saw func(refusal error)) (stop func())
}

// The rules by which a limit on spending holds a chain. Their spelling is stored.
const (
	DailyTokens breaker.Rule = "daily_tokens" // A route has used AGENT_MAX_TOKENS_PER_DAY.
	DailyCost   breaker.Rule = "daily_cost"   // A route has spent AGENT_MAX_COST_PER_DAY.
	TotalCost   breaker.Rule = "total_cost"   // All routes together have spent POSTERN_MAX_COST_PER_DAY.
	ChainCost   breaker.Rule = "chain_cost"   // A chain has spent LOOP_MAX_COST.
)

// LimitKeys has the setting behind each of those rules.
var LimitKeys = map[breaker.Rule]string{
	DailyTokens: "AGENT_MAX_TOKENS_PER_DAY", DailyCost: "AGENT_MAX_COST_PER_DAY", TotalCost: "POSTERN_MAX_COST_PER_DAY", ChainCost: "LOOP_MAX_COST",
}

// A Limit is one limit on spending, and how much of it is used. Its amounts
// are tokens for DailyTokens, and otherwise millionths of a dollar.
type Limit struct {
	Rule  breaker.Rule
	Scope string // The route's ID, the chain's ID for ChainCost, or empty for TotalCost.
	Name  string // The route's name, if the limit is a route's.
	Spent int64
	Max   int64 // The setting.
	Base  int64 // What had been spent when an operator last pressed Continue. Max counts from there.
}

// Ceiling returns the amount at which spending stops.
func (l Limit) Ceiling() int64 { return l.Base + l.Max }

// Reached reports whether nothing more may be spent.
func (l Limit) Reached() bool { return l.Spent >= l.Ceiling() }

// Near reports whether 80% is used, which is when operators are warned.
func (l Limit) Near() bool { return l.Spent-l.Base >= l.Max-l.Max/5 }

// Format writes one of the limit's amounts with its unit.
func (l Limit) Format(amount int64) string {
	if l.Rule == DailyTokens {
		return cost.Count(amount) + " tokens"
	}
	return cost.USD(amount).String()
}

// String gives the figures, as in "Bob has used $4.10 today, and its limit is $5.00".
func (l Limit) String() string {
	spent, ceiling := l.Format(l.Spent), l.Format(l.Ceiling())
	switch l.Rule {
	case TotalCost:
		return fmt.Sprintf("all agents together have used %s today, and their limit is %s", spent, ceiling)
	case ChainCost:
		return fmt.Sprintf("this chain has used %s, and its limit is %s", spent, ceiling)
	}
	return fmt.Sprintf("%s has used %s today, and its limit is %s", l.Name, spent, ceiling)
}

// A LimitError is why work is refused or stopped that a limit on spending has no room for. It wraps ErrOverBudget.
type LimitError struct {
	Limit
	Route  string // The route that was refused.
	CutOff bool   // The work had begun.
}

func (e *LimitError) Error() string {
	text := e.String() + "; raise " + LimitKeys[e.Rule]
	if e.Rule != ChainCost {
		text += ", or wait until 00:00 UTC"
	}
	return text
}

func (e *LimitError) Unwrap() error { return ErrOverBudget }

// CutOff returns a refusal as the reason for stopping work that had begun.
func CutOff(refusal error) error {
	if limit, ok := errors.AsType[*LimitError](refusal); ok {
		return &LimitError{Limit: limit.Limit, Route: limit.Route, CutOff: true}
	}
	return refusal
}
