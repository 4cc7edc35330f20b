package acp

import (
	"context"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// The protocol has no word for the end of work that no prompt began, so a silence ends it.
const (
	pauseAfterText = 2 * time.Second
	// pauseAfterTool leaves a model time to read a tool's result and begin its answer.
	pauseAfterTool = 15 * time.Second
)

// lateWork is what an agent has begun to do between turns, as when a command that
// it ran in the background has ended. Its Answer sends no prompt, and only listens.
type lateWork struct {
	agent    *Agent
	session  *session
	exchange *exchange
}

// Answer returns what the agent has said so far even if it fails.
func (w lateWork) Answer(ctx context.Context, _ adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	s, e := w.session, w.exchange
	if !e.attach(ctx, out) {
		return adapters.Reply{}, nil // A prompt came first, and its reply has all that was said.
	}
	if !w.agent.pool.takeSession(s) { // The process has ended meanwhile.
		return e.end()
	}
	return w.agent.use(ctx, s, func() (adapters.Reply, error) {
		defer e.stop(nil)
		reply, err := s.finish(e.awaitPause())
		if err == nil {
			s.collect(&reply)
		}
		return reply, err
	})
}

// awaitPause waits until the agent pauses.
func (e *exchange) awaitPause() error {
	for {
		var paused <-chan time.Time
		if silence, ok := e.pause(); ok {
			paused = time.After(silence)
		}
		select {
		case <-e.changed:
		case <-paused:
			return nil
		case <-e.process.drained:
			e.exited()
			return nil
		case <-e.ctx.Done():
			return context.Cause(e.ctx)
		}
	}
}

// pause returns the silence that would now be a pause. There is none while the agent waits for a tool or an operator.
func (e *exchange) pause() (_ time.Duration, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.open > 0:
		return 0, false
	case e.phase == phaseDone:
		return 0, true
	case e.phase == phaseSpeaking:
		return pauseAfterText, true
	}
	return pauseAfterTool, len(e.tools) == 0
}

// exited notes that the process has ended. What the agent said before that is still worth posting.
func (e *exchange) exited() {
	why := e.process.exit()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.note("Its process has ended: " + why.Error())
}

// A phase is what an agent did last.
type phase int

const (
	phaseIdle phase = iota
	phaseWorking
	phaseSpeaking
	phaseDone // It has reported its cost, as Claude Code does once it has finished.
)

// after returns the phase that follows an update. Only text, a thought or a new
// tool call ends the idle phase: agents also send titles and lists between turns.
func (p phase) after(u sdk.SessionUpdate) phase {
	switch {
	case u.AgentMessageChunk != nil:
		return phaseSpeaking
	case u.AgentThoughtChunk != nil, u.ToolCall != nil:
		return phaseWorking
	case p != phaseIdle && u.UsageUpdate != nil && u.UsageUpdate.Cost != nil:
		return phaseDone
	}
	return p
}

// A callTally estimates the tokens of work between turns, for which no agent reports
// a total. Agents do report how full the context is. At the start of a model call
// that is its input, and what it has grown by at the end is its output.
type callTally struct {
	usage  adapters.Usage
	last   int64 // The last report.
	inCall bool  // The next report is about the same call.
}

func (t *callTally) report(u *sdk.SessionUsageUpdate) {
	switch used := u.Used; {
	case t.inCall:
		t.usage.Output += max(0, used-t.last)
	case u.Cost == nil || used != t.last: // The report with the cost repeats the one before.
		t.usage.Input += used
	}
	t.last, t.inCall = u.Used, u.Cost == nil
}

// toolEnded notes that the next report is about a new call, which reads the tool's result.
func (t *callTally) toolEnded() { t.inCall = false }
