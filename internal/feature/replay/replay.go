// Package replay runs the loop breaker over recorded conversations.
package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"postern/adapters"
	"postern/breaker"
	"postern/internal/answer"
)

// refereeTimeout is as long as the gateway waits for a referee.
const refereeTimeout = 2 * time.Minute

var errNoVerdict = errors.New("no verdict in time")

// A Player puts transcripts through the breaker as the gateway would.
type Player struct {
	// A transcript has no clock, so the hourly budget is left out.
	MaxTurns, StaleTurns int
	Referee              adapters.Agent // Nil for none.
}

// Play returns where the breaker holds t. Turn 0 is a person's, so turn 1 is
// neither counted nor held. The referee is waited for, where the gateway would
// let the chain run on. The only error is the end of ctx.
func (p Player) Play(ctx context.Context, t Transcript) (Result, error) {
	limits := breaker.Limits{MaxTurns: p.MaxTurns, StaleTurns: p.StaleTurns, MaxTurnsPerHour: 1}
	result := Result{ID: t.ID, transcript: t}
	var chain breaker.Chain
	for i, turn := range t.Turns {
		if p.Referee != nil && chain.RefereeDue() {
			if err := p.askReferee(ctx, &chain, t.Turns[:i]); err != nil {
				result.Failures = append(result.Failures, fmt.Errorf("%q: the referee failed after turn %d, and the other rules stand: %w", t.ID, i-1, err))
			}
		}
		if err := context.Cause(ctx); err != nil {
			return Result{}, err
		}
		if i > 1 {
			if rule, admitted := chain.Admit(limits, 0); !admitted {
				result.TripAt, result.Rule, result.verdict = new(i-1), &rule, chain.Verdict()
				break
			}
		}
		chain.Observe(turn.Text)
	}
	return result, nil
}

// askReferee shows the referee what has been said, and gives the chain its verdict.
func (p Player) askReferee(ctx context.Context, chain *breaker.Chain, said []breaker.Remark) error {
	ctx, cancel := context.WithTimeoutCause(ctx, refereeTimeout, errNoVerdict)
	defer cancel()
	id, question := rand.Text(), breaker.RefereeQuestion(said[0].Text, said[1:])
	asked := adapters.Line{Author: "Postern", Text: question, Pastes: strings.Split(question, "\n")}
	turn := adapters.Turn{ID: id, Conversation: "referee-" + id, New: []adapters.Line{asked}, TextOnly: true}
	reply, err := p.Referee.Answer(ctx, turn, adapters.Discard{})
	if err != nil {
		return err
	}
	progress, reason, err := breaker.ParseVerdict(answer.Read(reply.Text).Text)
	if err == nil {
		chain.Judge(progress, reason)
	}
	return err
}
