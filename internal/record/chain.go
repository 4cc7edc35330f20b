package record

import (
	"time"

	"postern/breaker"
	"postern/internal/chat"
)

// A Chain is every turn that one starter caused.
type Chain struct {
	ID      string
	Origin  chat.ID // The starter's message.
	Starter chat.Author
	// Guests are the people, other than its starter and operators, who have woken an agent in the
	// chain by answering a question. From then on the chain has no right that one of them lacks.
	Guests  chat.Principals
	Members []string // The profiles that it has woken.
	State   ChainState
	Breaker breaker.Chain
	// Trips counts the times it was held, so that each Continue works once.
	Trips int
	Rule  breaker.Rule // What tripped last.
	// LimitedRoute is the route that was refused, if Rule is a limit on spending.
	LimitedRoute string
	HaltedBy     Scope
	Updated      time.Time
}

// A ChainState says whether a chain may start turns.
type ChainState string

// The states of a chain.
const (
	ChainOpen    ChainState = "open"
	ChainHeld    ChainState = "held"
	ChainStopped ChainState = "stopped"
	ChainHalted  ChainState = "halted"
)

// Ended reports whether the chain will never start a turn again.
func (c Chain) Ended() bool { return c.State == ChainStopped || c.State == ChainHalted }
