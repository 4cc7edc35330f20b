package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/record"
	"postern/internal/work"
)

// A Remedy is what an operator needs to settle a Wait without Discord.
type Remedy struct {
	Detail  string    `json:"detail,omitempty"` // The question, or what permission is asked for.
	Advice  string    `json:"advice,omitempty"` // What to do where no button can. Commands are in backticks.
	Profile string    `json:"profile,omitempty"`
	Chain   string    `json:"chain,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Buttons []Button  `json:"buttons,omitempty"`
	// Question is set if the Wait takes a typed answer. It is the Arg of a press of AnswerButton.
	Question string `json:"question,omitempty"`
}

// A Button is one way to settle a Wait.
type Button struct {
	Label  string `json:"label"`
	Danger bool   `json:"danger,omitempty"`
	Press
}

// A Press is the use of a Button.
type Press struct {
	Name ButtonName `json:"name"`
	Arg  string     `json:"arg"`
	Text string     `json:"text,omitempty"` // An answer.
}

// A ButtonName says what a Button does.
type ButtonName string

// The names of buttons, each with what its Arg is.
const (
	ApproveButton  ButtonName = "approve"   // A choice.
	AnswerButton   ButtonName = "answer"    // A question.
	ContinueButton ButtonName = "continue"  // A held turn.
	StopButton     ButtonName = "stop"      // A chain.
	RenewButton    ButtonName = "renew"     // A daily limit, as limitID names it.
	RetryButton    ButtonName = "retry"     // A turn that has ended.
	RetryRunButton ButtonName = "retry-run" // A run's number. Only the console takes it.
)

// Press does what a Button offers. by says from where, as in "the console".
func (s *Service) Press(ctx context.Context, by string, p Press) (Result, error) {
	switch p.Name {
	case ApproveButton:
		return Result{"Passed on to the agent."}, s.Core.Approve(ctx, p.Arg, by)
	case AnswerButton:
		return s.Answer(ctx, by, Answer{p.Arg, p.Text})
	case ContinueButton:
		return Result{"Continuing."}, s.Core.Continue(ctx, p.Arg, by)
	case StopButton:
		return Result{"Stopped the chain."}, s.Core.StopChain(ctx, p.Arg, "stopped by "+by)
	case RetryButton:
		return Result{"Trying again."}, s.Core.Retry(ctx, p.Arg, by)
	case RenewButton:
		return Result{"The limit has room again."}, s.renew(ctx, by, p.Arg)
	}
	return Result{}, fmt.Errorf("there is no button called %.40q; reload the page", p.Name)
}

// limitID includes the ceiling, so that each renewal's button works once.
func limitID(l work.Limit) string { return fmt.Sprint(l.Rule, "/", l.Scope, "/", l.Ceiling()) }

// renew grants a daily limit's amount once more, and continues the chains that the limit holds.
func (s *Service) renew(ctx context.Context, by, id string) error {
	limits, err := s.Ledger.DailyLimits(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(limits, func(l work.Limit) bool { return l.Reached() && limitID(l) == id })
	if i < 0 {
		return errors.New("that limit has been renewed or changed meanwhile")
	}
	limit := limits[i]
	turns, err := s.Store.OpenTurns(ctx)
	if err = unlessDamaged(err); err != nil {
		return err
	}
	for _, t := range turns {
		if t.State != record.Held || t.HeldBy != limit.Rule {
			continue
		}
		if chain, err := s.Store.Chain(ctx, t.Chain); err != nil {
			return err
		} else if limit.Rule == work.TotalCost || chain.LimitedRoute == limit.Scope {
			return s.Core.Continue(ctx, t.ID, by) // That renews the limit, for all that it holds.
		}
	}
	return s.Ledger.Renew(ctx, limit)
}
