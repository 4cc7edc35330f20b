package acp

import (
	"context"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

const (
	// methodSteer is an extension of ACP, which Claude Code and Codex have.
	methodSteer = "_session/steering"
	// steerTimeout bounds the handing over of one message.
	steerTimeout = 15 * time.Second
	// steerRetry is the pause before an agent that has yet to begin on its prompt is asked again.
	steerRetry = 200 * time.Millisecond
)

type steerRequest struct {
	SessionID sdk.SessionId      `json:"sessionId"`
	Prompt    []sdk.ContentBlock `json:"prompt"`
	Meta      sdk.Meta           `json:"_meta"`
}

type steerResponse struct{ Outcome string }

// onlyInTurn keeps an idle agent from beginning a turn that no prompt owns.
var onlyInTurn = sdk.Meta{"steering": []byte(`{"idleBehavior":"promptRequired"}`)}

// acceptFollowUps lets a turn be steered until stop is called, which returns the
// lines that the agent has taken. stop waits for a message that is on its way, so that
// the message is either part of this turn or left for the next.
func (s *session) acceptFollowUps(e *exchange, turn adapters.Turn) (stop func() []adapters.Line) {
	var taken []adapters.Line
	open, endOpen := context.WithCancel(e.ctx)
	done := make(chan struct{})
	var steer adapters.Steer
	if s.steerable {
		steer = func(lines []adapters.Line) bool {
			ok := s.steer(open, e, lines)
			if ok {
				taken = append(taken, lines...)
			}
			return ok
		}
	}
	go func() {
		defer close(done)
		if turn.FollowUps != nil {
			e.catch(func() { turn.FollowUps(open, steer) })
		}
	}()
	return func() []adapters.Line {
		endOpen()
		// Only the end of its process frees a write to an agent that does not read.
		defer context.AfterFunc(e.ctx, func() { logPanic(func() { _ = s.process.child.Stop() }) })()
		<-done
		return taken
	}
}

// steer reports whether the agent has taken the lines. open ends when its prompt does.
func (s *session) steer(open context.Context, e *exchange, lines []adapters.Line) bool {
	blocks, err := s.blocksOf(adapters.Turn{New: lines, TextOnly: true})
	if err != nil {
		return false // The message gets a turn of its own, which reports the cause.
	}
	ctx, cancel := context.WithTimeout(e.ctx, steerTimeout)
	defer cancel()
	// While a request for permission is open, Claude Code would put the message off until it has finished.
	for open.Err() == nil && !e.awaitsOperator() {
		response, err := send[steerResponse](ctx, s.process, methodSteer, steerRequest{e.session, blocks, onlyInTurn})
		if err == nil && response.Outcome == "injected" {
			e.prompted(blocks[0].Text.Text)
			return true
		}
		if err != nil || response.Outcome != "promptRequired" {
			break
		}
		select {
		case <-time.After(steerRetry):
		case <-open.Done():
		}
	}
	return false
}

func (e *exchange) awaitsOperator() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.openRequests > 0
}
