// Package breaker decides whether a chain of agent turns may go on. It does no
// I/O and reads no clock, so a replay and the gateway share one code path.
package breaker

import "cmp"

// Limits are the LOOP_* settings of the profile about to be woken.
type Limits struct {
	MaxTurns        int
	MaxTurnsPerHour int
	StaleTurns      int // Zero turns the no-progress rule off.
}

// Defaults returns the limits of a profile that sets none.
func Defaults() Limits { return Limits{MaxTurns: 30, MaxTurnsPerHour: 120, StaleTurns: 5} }

// A Rule is a reason to hold a chain.
type Rule string

// The rules, as metrics and replays name them.
const (
	Budget  Rule = "budget"  // The chain has used Limits.MaxTurns.
	Hourly  Rule = "hourly"  // The profile has used Limits.MaxTurnsPerHour.
	Stale   Rule = "stale"   // The last Limits.StaleTurns turns said nothing new.
	Referee Rule = "referee" // A model saw no progress.
)

// The budgets come first, so that an operator who lets a chain continue has
// been told of the costliest limit that this renews.
var precedence = [...]Rule{Budget, Hourly, Referee, Stale}

// A Chain is what the breaker knows of the turns caused by one starter. The
// zero value is a new chain, and a copy is independent of its original. It is
// not safe for concurrent use.
type Chain struct {
	observed   int // Texts, the starter's included.
	turns      int
	budgetFrom int    // The value of turns when the budget was last renewed.
	hourlyFrom int    // The value of turns when the hourly budget was last renewed.
	hourlyBase int    // The profile's turns in the hour before that renewal.
	continued  bool   // Extend has been called, so the next Admit says yes.
	condemned  bool   // The referee saw no progress.
	verdict    string // The referee's reason, if its last verdict was LOOP.
	progress   progress
}

// Observe records the starter's message and then every reply, in order.
func (c *Chain) Observe(text string) {
	c.progress.observe(text)
	if c.observed == 0 {
		c.progress.resetIdle() // However short, the request is not an idle turn.
	}
	c.observed++
}

// Admit reports whether a turn that no person triggered may begin and, if not,
// which rule holds it. lastHour is the number of such turns that the profile
// began in the past hour. A yes spends one turn; a refusal spends nothing.
func (c *Chain) Admit(l Limits, lastHour int) (Rule, bool) {
	for _, r := range precedence {
		if !c.reached(r, l, lastHour) {
			continue
		}
		if !c.continued {
			return r, false
		}
		c.renew(r, lastHour)
	}
	c.continued = false
	c.turns++
	return "", true
}

// Extend grants a fresh allowance of the limit that tripped. The next Admit
// says yes, and renews any other limit that would have held the same turn.
func (c *Chain) Extend(r Rule, lastHour int) {
	c.renew(r, lastHour)
	c.continued = true
	if !c.condemned {
		c.verdict = "" // A person has looked, so an earlier LOOP counts no more.
	}
}

// Turns returns the number of turns admitted so far.
func (c *Chain) Turns() int { return c.turns }

// Left returns the number of turns that remain of the chain's budget.
func (c *Chain) Left(l Limits) int { return max(0, l.MaxTurns-(c.turns-c.budgetFrom)) }

// RefereeDue reports whether the turn last observed calls for the referee: the
// 8th does, and every 4th after it. The starter's message is not a turn.
func (c *Chain) RefereeDue() bool {
	length := c.observed - 1
	return length >= refereeFirst && (length-refereeFirst)%refereeEvery == 0
}

// Judge records a verdict of the referee. Two of LOOP in a row condemn the
// chain; one of PROGRESS, or Extend, starts the count again. No verdict lifts a
// condemnation.
func (c *Chain) Judge(progress bool, reason string) {
	switch {
	case c.condemned:
	case progress:
		c.verdict = ""
	case c.verdict == "":
		c.verdict = cmp.Or(firstSentence(reason), noReason)
	default:
		c.Condemn(reason)
	}
}

// Condemn records that the referee saw no progress. Admit refuses until Extend.
func (c *Chain) Condemn(reason string) { c.condemned, c.verdict = true, firstSentence(reason) }

// Verdict returns the reason given to Condemn, as one bounded sentence, or ""
// if the chain does not stand condemned.
func (c *Chain) Verdict() string {
	if !c.condemned {
		return ""
	}
	return c.verdict
}

func (c *Chain) reached(r Rule, l Limits, lastHour int) bool {
	switch r {
	case Budget:
		return c.Left(l) == 0
	case Hourly:
		// An extension is counted in the chain's turns too, or it would come
		// back every hour.
		extended := lastHour-c.hourlyBase < l.MaxTurnsPerHour && c.turns-c.hourlyFrom < l.MaxTurnsPerHour
		return lastHour >= l.MaxTurnsPerHour && !extended
	case Stale:
		return l.StaleTurns > 0 && c.progress.stalled(l.StaleTurns)
	default:
		return c.condemned
	}
}

func (c *Chain) renew(r Rule, lastHour int) {
	switch r {
	case Budget:
		c.budgetFrom = c.turns
	case Hourly:
		c.hourlyFrom, c.hourlyBase = c.turns, lastHour
	case Stale:
		c.progress.resetIdle()
	case Referee:
		c.condemned, c.verdict = false, ""
	}
}
