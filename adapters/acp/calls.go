package acp

import (
	"postern/adapters"
	"postern/internal/cost"
)

// A callTally estimates a turn's tokens from its model calls, each of which reads the whole
// context again. The protocol does not mark a call, so one is taken to begin with whatever
// follows the prompt or the end of a tool. Agents report the context's size at different times:
//
//	Claude Code  at the start and the end of a call
//	Gemini CLI   at its end
//	Codex        after its tools
//	OpenCode     at the end of the turn, with the cost
//
// Until a call has a report, its size is a guess from the bytes that have passed. That guess misses
// the agent's own instructions and tools until the first report. Any estimate misses the calls that
// the agent does not show, such as a subagent's, and reasoning that is not streamed.
type callTally struct {
	size  int64 // The context's tokens at the last report.
	bytes int64 // What the context has gained since.

	counted      adapters.Usage // The calls that have a report.
	guessedCalls int64          // The calls since then,
	guessedInput int64          // what they have read,
	written      int64          // and the bytes that they have written.

	calls       int
	inCall      bool // What comes next belongs to the last call.
	usedTool    bool
	hasReport   bool
	reportsEach bool // The agent reports every call, so at most one is waiting for its report.
}

// context returns how many tokens a call would read now.
func (t *callTally) context() int64 { return t.size + cost.EstimateTokens(t.bytes) }

// read notes that the context has grown, as by a prompt or a tool's result.
func (t *callTally) read(bytes int) { t.bytes += int64(bytes) }

// write notes the model's output.
func (t *callTally) write(bytes int) {
	if !t.inCall && (!t.reportsEach || t.guessedCalls == 0) {
		t.calls++
		t.guessedCalls++
		t.guessedInput += t.context()
	}
	if t.inCall = true; t.guessedCalls > 0 {
		t.written += int64(bytes)
	}
	t.read(bytes)
}

// report takes the context's size, and reports whether that is the first sign of a new call.
// A summary may be about several calls, or repeat the report before it.
func (t *callTally) report(size int64, summary bool) (began bool) {
	output := min(cost.EstimateTokens(t.written), size)
	switch {
	case t.guessedCalls > 1 && summary: // Each guess was out by as much as the last.
		t.counted.Input += max(size-output, t.guessedInput+t.guessedCalls*(size-t.context()))
		t.counted.Output += output
	case t.guessedCalls > 0:
		t.counted.Input += size - output
		t.counted.Output += output
	case t.inCall:
		t.counted.Output += max(0, size-t.size)
	case !summary || size != t.size:
		t.counted.Input += size
		t.calls++
		t.inCall, began = true, true
	}
	t.size, t.bytes, t.guessedCalls, t.guessedInput, t.written = size, 0, 0, 0, 0
	t.hasReport, t.reportsEach = true, t.reportsEach || !summary
	return began
}

func (t *callTally) usage() adapters.Usage {
	u := adapters.Usage{Input: t.counted.Input + t.guessedInput, Output: t.counted.Output + cost.EstimateTokens(t.written)}
	u.Estimated = u.Tokens() > 0
	return u.Clamped()
}
