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
	if !e.attach(ctx, out, s.limitCheckOf(ctx, turn), turn) {
		return adapters.Reply{}, nil // A prompt came first, and its reply has all that was said.
	}
	if !w.agent.pool.takeSession(s) { // The process has ended meanwhile.
		reply, err := e.end(sdk.PromptResponse{}, nil)
		noteUnsaved(&reply, s.saveAccount(ctx))
		return reply, err
	}
	return w.agent.use(ctx, s, func() (adapters.Reply, error) {
		defer e.stop(nil)
		e.checkLimits()
		reply, err := s.endExchange(sdk.PromptResponse{}, e.awaitPause())
		if err == nil {
			s.collect(&reply)
			noteUnsaved(&reply, s.saveAccount(ctx))
		}
		return reply, err
	})
}

// awaitPause waits until the agent pauses. It fails if the turn has been stopped, even if the agent has paused too.
func (e *exchange) awaitPause() error {
	for {
		var paused <-chan time.Time
		if silence, ok := e.silenceNeeded(); ok {
			paused = time.After(silence)
		}
		select {
		case <-e.changed:
			continue
		case <-paused:
		case <-e.process.drained:
			e.exited()
		case <-e.ctx.Done():
		}
		return context.Cause(e.ctx)
	}
}

// silenceNeeded returns how long the agent must now be silent to have paused. No silence will do while it waits for a tool or an operator.
func (e *exchange) silenceNeeded() (_ time.Duration, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.openRequests > 0:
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
