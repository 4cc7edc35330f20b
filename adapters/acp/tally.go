package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
	"postern/internal/cost"
)

// A tally gathers what one exchange has used. The exchange's lock guards it.
type tally struct {
	standing // At the start of the turn. It is set by begin.
	calls    callTally
	costs    costTally
	// late is the estimate for what the agent did before the turn was attached.
	late adapters.Usage
	// due is set if another model call is to follow or has just begun, so that the limits must be checked.
	due bool
}

// A costTally follows an agent's reports of what its session has cost in all.
type costTally struct {
	reported    bool
	first, last cost.USD
	gained      cost.USD // Between those two.
	calls       int      // The model calls up to the last report,
	tokens      int64    // and their tokens.
	fresh       bool     // Nothing has followed the last report.
}

// gain returns what a total has gained. One that has fallen has started again.
func gain(before, now cost.USD) cost.USD {
	if now < before {
		return now
	}
	return now - before
}

// begin is called when a turn takes the exchange, which is idle unless the agent is at work already.
func (t *tally) begin(s standing, idle bool) {
	s.model = cmp.Or(t.model, s.model)
	if idle { // Any reports so far were about the turn before.
		if t.costs.reported && !s.CostKnown {
			s.Cost, s.CostKnown = t.costs.last, true
		}
		*t = tally{calls: callTally{size: cmp.Or(t.calls.size, s.Context)}}
	}
	t.standing, t.late = s, t.calls.usage()
}

// add takes in an update. running is the number of tools that have not ended before it.
func (t *tally) add(u sdk.SessionUpdate, running int) {
	switch {
	case u.UsageUpdate != nil:
		t.report(u.UsageUpdate, running)
	case u.AgentMessageChunk != nil:
		t.write(u.AgentMessageChunk.Content)
	case u.AgentThoughtChunk != nil:
		t.write(u.AgentThoughtChunk.Content)
	case u.ToolCall != nil:
		t.calls.write(len(u.ToolCall.Title) + len(u.ToolCall.RawInput))
		t.calls.usedTool, t.due, t.costs.fresh = true, true, false
	case u.ConfigOptionUpdate != nil:
		settings, _ := json.Marshal(u.ConfigOptionUpdate) // It has just been decoded.
		t.model = cmp.Or(modelOfSession(settings), t.model)
	}
}

func (t *tally) write(content sdk.ContentBlock) {
	if content.Text != nil {
		t.calls.write(len(content.Text.Text))
	}
	t.due, t.costs.fresh = t.costs.fresh, false // Only now is it clear that the cost did not close the turn.
}

// toolEnded notes a tool's result, which a new call will read.
func (t *tally) toolEnded(result []sdk.ToolCallContent) {
	for _, c := range result {
		if c.Content != nil && c.Content.Content.Text != nil {
			t.calls.read(len(c.Content.Content.Text.Text))
		}
	}
	t.calls.inCall = false
}

func (t *tally) report(u *sdk.SessionUsageUpdate, running int) {
	t.model = cmp.Or(modelOfMeta(u.Meta), t.model)
	between := running > 0 || t.calls.usedTool && !t.calls.inCall // The model has yet to read a tool's result.
	began := false
	if size := (adapters.Usage{Input: u.Used}).Clamped().Input; size > 0 {
		// Hermes Agent reports only before and after a turn.
		began = t.calls.report(size, u.Cost != nil || t.span == spanProcess)
	}
	if u.Cost == nil {
		t.due = t.due || began || between
		return
	}
	c, total := &t.costs, cost.FromDollars(u.Cost.Amount)
	t.due, t.calls.inCall = between || c.fresh && total != c.last, t.calls.inCall && running > 0
	if !strings.EqualFold(u.Cost.Currency, "USD") {
		return
	}
	if c.reported {
		c.gained += gain(c.last, total)
	} else {
		c.first = total
	}
	c.reported, c.fresh, c.last, c.calls, c.tokens = true, true, total, t.calls.calls, t.calls.usage().Tokens()
}

// sofar returns the usage of a turn that is still running.
func (t *tally) sofar() adapters.Usage { return t.withCost(t.estimate()) }

// estimate takes as much of the input to be cached as the agent last said was.
// In a session's first turn that is none, so a dollar limit stops that turn early.
func (t *tally) estimate() adapters.Usage {
	u := t.calls.usage()
	u.Cached = u.Input * t.CachedPercent / 100
	return u
}

// costLags reports whether the last cost leaves out more than the call in flight.
func (t *tally) costLags() bool { return t.calls.calls > t.costs.calls+1 && t.costs.tokens > 0 }

// withCost adds the model, and the cost if the agent's total has grown. A total that stays
// at zero says nothing: OpenCode reports that for a model whose price it does not know.
func (t *tally) withCost(u adapters.Usage) adapters.Usage {
	c := t.costs
	if u.Model, u.Cost = t.model, c.gained; t.CostKnown && c.reported {
		u.Cost += gain(t.Cost, c.first)
	}
	if u.Reported = u.Cost > 0; u.Reported && t.costLags() {
		u.Cost = cost.FromDollars(u.Cost.Dollars() * float64(t.calls.usage().Tokens()) / float64(c.tokens))
	}
	u.Estimated = u.Estimated || u.Reported && (t.costLags() || !t.CostKnown)
	return u
}

// close returns the usage of a turn that has ended with err, and the standing after it.
// result is empty for work between turns, and if the agent gave none.
//
// Spending is charged once: a turn that was not charged by the agent's total leaves that total
// unknown, so the next report only sets it again, and that turn too is priced by its tokens.
func (t *tally) close(result sdk.PromptResponse, err error) (adapters.Usage, standing) {
	next := t.standing
	t.model = cmp.Or(modelOfMeta(result.Meta), t.model)
	reported := tokensOf(result.Usage)
	if t.span == spanProcess && !reported.IsZero() {
		reported, next.tokens = since(t.tokens, reported), reported
	}
	if reported.Input > 0 {
		t.CachedPercent = 100 * reported.Cached / reported.Input
	}
	u := t.withCost(t.tokensUsed(reported, err))
	next.model, next.Context, next.CachedPercent = t.model, t.calls.context(), t.CachedPercent
	switch c := t.costs; {
	case c.reported:
		next.Cost, next.CostKnown = c.last, !t.costLags() && (u.Reported || t.calls.calls == c.calls)
	case !u.IsZero() || t.calls.usedTool:
		next.Cost, next.CostKnown = 0, false
	}
	return u, next
}

// tokensUsed chooses between the tokens that the agent has reported for a turn and the estimate.
func (t *tally) tokensUsed(reported adapters.Usage, err error) adapters.Usage {
	_, refused := errors.AsType[*agentError](err)
	switch {
	case !reported.IsZero() && t.span == spanLastCall && t.calls.calls > 1:
		if t.calls.guessedCalls > 0 {
			t.calls.report(reported.Tokens(), true)
		}
		u := t.estimate()
		u.Input, u.Output = max(u.Input, reported.Input), max(u.Output, reported.Output)
		return u
	case !reported.IsZero():
		return reported.Plus(t.late)
	case t.calls.hasReport:
	case err == nil, refused && !t.calls.usedTool:
		return adapters.Usage{}
	case t.calls.calls == 0 && t.calls.bytes > 0: // It was cut off in its first call.
		t.calls.write(0)
	}
	return t.estimate()
}
