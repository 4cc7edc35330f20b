package acp_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"postern/adapters"
	"postern/internal/cost"
)

const cent = cost.Dollar / 100

// obey has the agent run a script as its turn.
func (b *bench) obey(ctx context.Context, script string, proceed func(adapters.Usage) error) (adapters.Reply, error) {
	b.t.Helper()
	if err := os.WriteFile(b.path("orders"), []byte(script), 0o600); err != nil {
		b.t.Fatal(err)
	}
	turn := turnOf("obey")
	turn.Proceed = proceed
	return b.Answer(ctx, turn, b)
}

// usageOf returns what a turn has used, whether or not it fails.
func (b *bench) usageOf(script string) adapters.Usage {
	b.t.Helper()
	reply, _ := b.obey(b.t.Context(), script, func(adapters.Usage) error { return nil })
	return reply.Usage
}

func (b *bench) wantUsage(script string, want adapters.Usage) {
	b.t.Helper()
	if got := b.usageOf(script); got != want {
		b.t.Errorf("%s: got %+v, want %+v", script, got, want)
	}
}

// wantCost checks a turn's reported cost. Zero stands for none, so that its tokens are priced.
func (b *bench) wantCost(script string, want cost.USD) {
	b.t.Helper()
	if got := b.usageOf(script); got.Cost != want || got.Reported != (want > 0) {
		b.t.Errorf("%s: got %+v, want %s", script, got, want)
	}
}

func (b *bench) restartWith(variable string) {
	b.config.Environ = append(b.config.Environ, variable)
	b.restart()
}

func TestTheTotalTellsWhatInputAndOutputInclude(t *testing.T) {
	b := newBench(t)
	for report, want := range map[string]adapters.Usage{
		`"cachedReadTokens":60,"cachedWriteTokens":30,"totalTokens":200`: {Input: 190, Cached: 60, CacheWrite: 30, Output: 10},
		`"cachedReadTokens":60,"totalTokens":110`:                        {Input: 100, Cached: 60, Output: 10},
		`"cachedReadTokens":60,"thoughtTokens":80,"totalTokens":190`:     {Input: 100, Cached: 60, Output: 90},
		`"cachedReadTokens":60,"thoughtTokens":4,"totalTokens":170`:      {Input: 160, Cached: 60, Output: 10},
		`"cachedReadTokens":-1,"totalTokens":0`:                          {Input: 100, Output: 10},
	} {
		b.wantUsage(`usage='{"inputTokens":100,"outputTokens":10,`+report+`}'`, want)
	}
	b.wantUsage(`say Hello; tool tool_call completed; usage=null`, adapters.Usage{})
}

func TestTheModelIsNamedButAnAliasIsNot(t *testing.T) {
	b := newBench(t)
	const option = `"configOptions":[{"id":"m","name":"Model","category":"model","type":"select","options":[],"currentValue":"NAME"}]`
	named := func(name string) string { return strings.Replace(option, "NAME", name, 1) }
	for _, tt := range []struct{ settings, script, want string }{
		{named("gpt-5.5") + `,"models":{"currentModelId":"gpt-5.5[medium]"}`, "", "gpt-5.5"},
		{`"models":{"currentModelId":"gemini-2.5-pro"}`, "", "gemini-2.5-pro"},
		{named("default"), "", ""},
		{named("sonnet[1m]"), "", ""},
		{named("default"), `used 5 ',"_meta":{"_claude/model":"claude-x-1"}'`, "claude-x-1"},
		{named("gpt-5.5"), `update '{"sessionUpdate":"config_option_update",` + named("o3") + `}'`, "o3"},
	} {
		b.config.Sessions = &sessions{}
		b.restartWith("SETTINGS=," + tt.settings)
		if got := b.usageOf(tt.script).Model; got != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

func TestARunningCostBecomesDifferences(t *testing.T) {
	b := newBench(t)
	b.wantCost("spent 9 0", 0)
	b.wantCost("spent 9 0.05", 5*cent)
	b.wantCost("spent 9 0.07", 2*cent)
	b.restart()
	b.wantCost("spent 9 0.10", 3*cent)
	b.wantCost("spent 9 0.14; error -32603 Overloaded; return", 4*cent)
	b.wantCost("spent 9 0.15", cent)
	b.wantCost("spent 9 0.02", 2*cent) // It has started again.
	b.wantCost("spent 9 5 EUR", 0)
}

func TestSpendingThatWasEstimatedIsNotChargedAgain(t *testing.T) {
	b := newBench(t)
	b.wantCost("spent 9 0.05", 5*cent)
	b.wantUsage("call 900; call 900; exit", adapters.Usage{Input: 1800, Cached: 594, Output: 100, Estimated: true}) // A third was cached before.
	b.wantCost("spent 9 3.00", 0)
	b.wantCost("spent 9 3.01", cent)
}

func TestACrashOfPosternInMidTurnLeavesNoTotalToChargeFrom(t *testing.T) {
	b := newBench(t)
	var stored string
	_, err := b.obey(t.Context(), "call 900", func(adapters.Usage) (err error) {
		stored, err = b.config.Sessions.Session(t.Context(), "general")
		return err
	})
	b.restart()
	if err := errors.Join(err, b.config.Sessions.SetSession(t.Context(), "general", stored)); err != nil {
		t.Fatal(err)
	}
	b.wantCost("spent 9 3.00", 0)
}

func TestASessionOfTheLastReleaseIsNotChargedItsHistory(t *testing.T) {
	b := newBench(t)
	b.touch("old")
	if err := b.config.Sessions.SetSession(t.Context(), "general", "0123456789abcdef old"); err != nil {
		t.Fatal(err)
	}
	b.wantCost("spent 9 40", 0)
	b.wantCost("spent 9 40.01", cent)
	b.wantSessions(0)
}

func TestTheTotalAfterWorkBetweenTurnsIsStored(t *testing.T) {
	b := newBench(t)
	work := <-b.betweenTurns("say Later.; spent 9 0.05")
	if _, err := work.Answer(t.Context(), adapters.Turn{}, b); err != nil {
		t.Fatal(err)
	}
	b.restart()
	b.wantCost("spent 9 0.06", cent)
}

func TestHermesReportsTheWholeConversation(t *testing.T) {
	b := newBench(t)
	b.restartWith("NAME=hermes-agent")
	b.wantUsage(`usage='{"inputTokens":100,"outputTokens":10,"totalTokens":110}'`, adapters.Usage{Input: 100, Output: 10})
	b.wantUsage(`usage='{"inputTokens":250,"outputTokens":15,"cachedReadTokens":90,"totalTokens":265}'`, adapters.Usage{Input: 150, Cached: 90, Output: 5})
	b.restart()
	b.wantUsage(`usage='{"inputTokens":300,"outputTokens":20,"totalTokens":320}'`, adapters.Usage{Input: 300, Output: 20})
}

func TestOpenCodeReportsOnlyItsLastCall(t *testing.T) {
	b := newBench(t)
	b.restartWith("NAME=OpenCode")
	const last = `say Done; usage='{"inputTokens":9000,"outputTokens":10,"totalTokens":9010}'`
	b.wantUsage(last, adapters.Usage{Input: 9000, Output: 10})
	b.wantCost("spent 9 0", 0)
	for _, report := range []string{"; spent 9010 0.05", ""} {
		u := b.usageOf("tool tool_call completed; tool tool_call completed; " + last + report)
		if u.Tokens() < 26_900 || u.Tokens() > 27_100 || !u.Estimated || u.Reported != (report != "") {
			t.Errorf("got %+v, want three calls of about 9,000 tokens", u)
		}
	}
}

func TestATurnThatIsCutOffIsEstimatedFromItsCalls(t *testing.T) {
	const tool = "tool tool_call pending; tool tool_call_update completed"
	for name, call := range map[string]string{
		"reports at both ends":    "call 89450",
		"reports at the end":      "used 89500; " + tool,
		"reports after the tools": tool + "; used 89500",
		"reports once a turn":     tool,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.usageOf("used 89500")
			b.restart()
			u := b.usageOf("for n in $(seq 10); do " + call + "; done; exit")
			if u.Tokens() < 895_000 || u.Tokens() > 900_000 || !u.Estimated {
				t.Errorf("got %+v, want about 895,000 tokens", u)
			}
		})
	}
}

func TestAnErrorBeforeAnyWorkUsesNothing(t *testing.T) {
	newBench(t).wantUsage("say 'No credit'; error -32603 'No credit'; return", adapters.Usage{})
}

var errLimit = errors.New("the limit is reached")

func TestALimitStopsATurnOnlyIfAnotherCallFollows(t *testing.T) {
	for script, stops := range map[string]bool{
		"used 2000": true,
		"used 900; used 2000; tool tool_call pending":  true,
		"call 900; used 900":                           true,
		"say Hm; spent 9 0.01; spent 9 0.06":           true,
		"say Hm; spent 9 0.06; say More":               true,
		"used 900; say Hm; used 2000; spent 2000 0.06": false,
		"say Hm; used 2000":                            false,
	} {
		t.Run(script, func(t *testing.T) {
			b := newBench(t)
			reply, err := b.obey(t.Context(), script, func(sofar adapters.Usage) error {
				if sofar.Tokens() > 1000 || sofar.Cost > 5*cent {
					return errLimit
				}
				return nil
			})
			if errors.Is(err, errLimit) != stops || (len(b.living()) == 0) != stops || reply.Usage.IsZero() {
				t.Errorf("got %+v, %v, with %v alive", reply, err, b.living())
			}
		})
	}
}

func TestALimitStopsWorkBetweenTurns(t *testing.T) {
	b := newBench(t)
	work := <-b.betweenTurns("used 2000; tool tool_call pending")
	reply, err := work.Answer(t.Context(), adapters.Turn{Proceed: func(adapters.Usage) error { return errLimit }}, b)
	if !errors.Is(err, errLimit) || reply.Usage.Input != 2000 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestHaltEndsTheAgentWhileALimitIsBeingChecked(t *testing.T) {
	b := newBench(t)
	ctx, halt := context.WithCancelCause(t.Context())
	defer halt(nil)
	checked := false
	_, err := b.obey(ctx, "used 900; hear; hear", func(adapters.Usage) error {
		halt(errHalted)
		b.until("the agent is gone", func() bool { return len(b.living()) == 0 })
		checked = true
		return nil
	})
	if !errors.Is(err, errHalted) || !checked {
		t.Errorf("got %v; the check had ended: %t", err, checked)
	}
}
