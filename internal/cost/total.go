package cost

import "fmt"

// A Total sums rows of the ledger, each a model call or a turn.
type Total struct {
	Rows                  int64
	Fresh, Cached, Output int64
	Cost                  USD // Of the rows whose cost is known.
	// These count the rows that Cost leaves out, or has only a guess for.
	Unknown, Subscription, Estimated int64
}

// Tokens returns the tokens of all three kinds together.
func (t Total) Tokens() int64 { return t.Fresh + t.Cached + t.Output }

// Plus returns the sum of two totals.
func (t Total) Plus(u Total) Total { return t.add(u, 1) }

// Minus returns t without u.
func (t Total) Minus(u Total) Total { return t.add(u, -1) }

func (t Total) add(u Total, sign int64) Total {
	return Total{
		Rows: t.Rows + sign*u.Rows, Fresh: t.Fresh + sign*u.Fresh, Cached: t.Cached + sign*u.Cached, Output: t.Output + sign*u.Output,
		Cost: t.Cost + USD(sign)*u.Cost, Unknown: t.Unknown + sign*u.Unknown,
		Subscription: t.Subscription + sign*u.Subscription, Estimated: t.Estimated + sign*u.Estimated,
	}
}

// String returns the cost for people, such as "$1.20", "about $1.20", "at least $1.20"
// or "unknown". It never shows a cost that is not known as zero.
func (t Total) String() string {
	switch {
	case t.Unknown > 0 && t.Cost == 0:
		return "unknown"
	case t.Unknown > 0:
		return "at least " + t.Cost.String()
	case t.onlySubscription():
		return fmt.Sprintf("%s tokens by subscription", Count(t.Tokens()))
	case t.Estimated > 0 && t.Cost > 0:
		return "about " + t.Cost.String()
	}
	return t.Cost.String()
}

// Summary is like String, and always gives the tokens too.
func (t Total) Summary() string {
	if t.onlySubscription() {
		return t.String()
	}
	return fmt.Sprintf("%s, for %s tokens", t, Count(t.Tokens()))
}

func (t Total) onlySubscription() bool { return t.Subscription > 0 && t.Unknown == 0 && t.Cost == 0 }

// Count returns a number of tokens with its digits in groups of three.
func Count(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}
