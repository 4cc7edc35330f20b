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
func (w lateWork) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	s, e := w.session, w.exchange
	if !e.attach(ctx, out, s.proceedOf(ctx, turn), turn) {
		return adapters.Reply{}, nil // A prompt came first, and its reply has all that was said.
	}
	if !w.agent.pool.takeSession(s) { // The process has ended meanwhile.
		reply, err := e.end(sdk.PromptResponse{}, nil)
		noteUnsaved(&reply, s.settle(ctx))
		return reply, err
	}
	return w.agent.use(ctx, s, func() (adapters.Reply, error) {
		defer e.stop(nil)
		e.checkLimits()
		reply, err := s.finish(sdk.PromptResponse{}, e.awaitPause())
		if err == nil {
			s.collect(&reply)
			noteUnsaved(&reply, s.settle(ctx))
		}
		return reply, err
	})
}

// noteUnsaved tells of a failure to save, which is no reason to lose a reply.
func noteUnsaved(reply *adapters.Reply, err error) {
	if err != nil {
		reply.Notes = append(reply.Notes, "Postern could not "+err.Error()+".")
	}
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
