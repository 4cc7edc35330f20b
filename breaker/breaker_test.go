package breaker_test

import (
	"slices"
	"testing"

	"postern/breaker"
)

// spend admits turns of one profile, whose hourly count begins at lastHour,
// until one is held.
func spend(t *testing.T, c *breaker.Chain, l breaker.Limits, lastHour int) (turns int, by breaker.Rule) {
	t.Helper()
	for turns := range 1000 {
		if rule, ok := c.Admit(l, lastHour+turns); !ok {
			return turns, rule
		}
	}
	t.Fatal("the chain is never held")
	return 0, ""
}

func wantSpend(t *testing.T, c *breaker.Chain, l breaker.Limits, lastHour, turns int, by breaker.Rule) {
	t.Helper()
	if got, rule := spend(t, c, l, lastHour); got != turns || rule != by {
		t.Fatalf("held by %q after %d turns, want by %q after %d", rule, got, by, turns)
	}
}

// staleChain returns a chain that the default patience has just run out on.
func staleChain() *breaker.Chain {
	var c breaker.Chain
	for range 1 + breaker.Defaults().StaleTurns {
		c.Observe("OK")
	}
	return &c
}

func TestTheBudgetAdmitsExactlyMaxTurns(t *testing.T) {
	var c breaker.Chain
	wantSpend(t, &c, breaker.Defaults(), 0, 30, breaker.Budget)
	wantSpend(t, &c, breaker.Defaults(), 0, 0, breaker.Budget)
	if c.Turns() != 30 {
		t.Errorf("%d turns counted, want 30: a refusal spends nothing", c.Turns())
	}
}

func TestTheBudgetIsThatOfTheProfileAboutToBeWoken(t *testing.T) {
	var c breaker.Chain
	strict, lax := breaker.Limits{MaxTurns: 2, MaxTurnsPerHour: 99}, breaker.Limits{MaxTurns: 5, MaxTurnsPerHour: 99}
	wantSpend(t, &c, strict, 0, 2, breaker.Budget)
	if left := c.Left(lax); left != 3 {
		t.Errorf("%d turns left of the larger budget, want 3", left)
	}
	wantSpend(t, &c, lax, 0, 3, breaker.Budget)
	if left := c.Left(strict); left != 0 {
		t.Errorf("%d turns left of the smaller budget, want 0", left)
	}
}

func TestContinueGrantsOneMoreBudget(t *testing.T) {
	var c breaker.Chain
	l := breaker.Limits{MaxTurns: 4, MaxTurnsPerHour: 99}
	wantSpend(t, &c, l, 0, 4, breaker.Budget)
	c.Extend(breaker.Budget, 4)
	c.Extend(breaker.Budget, 4) // Extensions do not add up.
	wantSpend(t, &c, l, 4, 4, breaker.Budget)
}

func TestTheHourlyBudgetCountsOtherChainsAndIsExtendedOnce(t *testing.T) {
	var c breaker.Chain
	l := breaker.Limits{MaxTurns: 99, MaxTurnsPerHour: 10}
	wantSpend(t, &c, l, 7, 3, breaker.Hourly)
	c.Extend(breaker.Hourly, 10)
	wantSpend(t, &c, l, 10, 10, breaker.Hourly)
	// An hour later the profile is at its limit again.
	wantSpend(t, &c, l, 10, 0, breaker.Hourly)
}

func TestContinueRenewsThePatienceAndNotTheBudget(t *testing.T) {
	c, l := staleChain(), breaker.Defaults()
	wantSpend(t, c, l, 0, 0, breaker.Stale)
	c.Extend(breaker.Stale, 0)
	for range l.StaleTurns {
		if rule, ok := c.Admit(l, 0); !ok {
			t.Fatalf("held by %q after %d turns", rule, c.Turns())
		}
		c.Observe("OK")
	}
	wantSpend(t, c, l, 0, 0, breaker.Stale)
	c.Extend(breaker.Stale, 0)
	wantSpend(t, c, l, 0, l.MaxTurns-l.StaleTurns, breaker.Budget)
}

func TestOneContinueRunsATurnThatEveryRuleHolds(t *testing.T) {
	c := staleChain()
	wantSpend(t, c, breaker.Limits{MaxTurns: 3, MaxTurnsPerHour: 99}, 0, 3, breaker.Budget)
	c.Condemn("They only agree.")
	l := breaker.Limits{MaxTurns: 3, MaxTurnsPerHour: 3, StaleTurns: 5}
	wantSpend(t, c, l, 3, 0, breaker.Budget)
	c.Extend(breaker.Budget, 3)
	wantSpend(t, c, l, 3, 3, breaker.Budget)
}

func TestACondemnedChainIsHeldUntilContinued(t *testing.T) {
	var c breaker.Chain
	c.Condemn("They only agree. Also,\nthis is a second sentence.")
	c.Observe("Here are 12 new results, in results.csv.")
	wantSpend(t, &c, breaker.Defaults(), 0, 0, breaker.Referee)
	if got := c.Verdict(); got != "They only agree." {
		t.Errorf("the verdict is %q", got)
	}
	c.Extend(breaker.Referee, 0)
	if got := c.Verdict(); got != "" {
		t.Errorf("the verdict is still %q", got)
	}
	wantSpend(t, &c, breaker.Defaults(), 0, 30, breaker.Budget)
}

func TestOnlyTwoLoopVerdictsInARowHoldAChain(t *testing.T) {
	// L and P are verdicts, 0 is a LOOP without a reason, and C is Continue.
	for events, held := range map[string]bool{
		"L": false, "LL": true, "00": true, "LPL": false, "PLPLL": true, "LLP": true,
		"LCL": false, "LCLL": true, "LLCL": false, "LLCLL": true,
	} {
		c := new(breaker.Chain)
		for _, event := range events {
			switch c = restart(t, c); event {
			case 'C':
				c.Extend(breaker.Budget, 0)
				c.Admit(breaker.Defaults(), 0)
			case '0':
				c.Judge(false, "")
			default:
				c.Judge(event == 'P', "They only agree.")
			}
		}
		if rule, ok := c.Admit(breaker.Defaults(), 0); ok == held || held && rule != breaker.Referee || !held && c.Verdict() != "" {
			t.Errorf("%s: got %q, %v with the verdict %q; want held to be %v", events, rule, ok, c.Verdict(), held)
		}
	}
}

func TestTheRefereeIsDueAtTurnEightAndEveryFourth(t *testing.T) {
	var c breaker.Chain
	var due []int
	for turn := range 22 { // Turn 0 is the request.
		if c.Observe("text"); c.RefereeDue() {
			due = append(due, turn)
		}
	}
	if want := []int{8, 12, 16, 20}; !slices.Equal(due, want) {
		t.Errorf("due after turns %v, want %v", due, want)
	}
}
