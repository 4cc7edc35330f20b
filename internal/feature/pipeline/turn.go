package pipeline

import (
	"cmp"
	"context"
	"errors"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/record"
)

// openTurns returns the turns of the open runs.
func (p *Pipeline) openTurns(ctx context.Context) (turns []string, _ error) {
	open, err := p.tables.open(ctx)
	for _, r := range open {
		turns = append(turns, r.turn)
	}
	return turns, err
}

// awaitTurn ends a run once the gateway has ended its turn, as a HALT does. Work
// cannot do that: it is not running while the turn waits, and is not woken again
// after a crash.
func (p *Pipeline) awaitTurn(ctx context.Context, turn string) error {
	if _, err := p.Core.Await(ctx, turn); err != nil {
		return err
	}
	return p.endWithTurn(ctx, turn)
}

// EndAbandonedRuns ends the open runs whose turns have ended by now. A gateway that
// serves one command, such as `postern halt`, calls it in place of Run.
func (p *Pipeline) EndAbandonedRuns(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // Or a failing database would hold the command for ever.
	defer cancel()
	turns, err := p.openTurns(ctx)
	for _, turn := range turns {
		err = errors.Join(err, p.endWithTurn(ctx, turn))
	}
	return err
}

// endWithTurn ends a turn's run if the turn has ended.
func (p *Pipeline) endWithTurn(ctx context.Context, turn string) error {
	outcome, err := p.Core.Outcome(ctx, turn)
	if err != nil || outcome.State.Open() {
		return err
	}
	r, err := p.tables.runOf(ctx, turn)
	if err != nil {
		return err
	}
	exit := runner.NewExit(halted, "")
	if outcome.State != record.Halted && outcome.State != record.Stopped {
		exit = runner.NewExit(runner.Failed, cmp.Or(outcome.Detail, "Postern has no record of its turn"))
	}
	if r.Open() { // The notice comes first, since the next process looks only at open runs.
		return p.endAfter(ctx, r, exit, func(exit runner.Exit) error { return p.notifyOfEnd(ctx, r.Number, exit) })
	}
	// Work kills a halted run ahead of this, and the sweep may have recorded that already.
	if r.State == halted && exit.Result == halted {
		return p.notifyOfEnd(ctx, r.Number, exit)
	}
	return nil
}

// notifyOfEnd has Postern tell a run's thread of its end, since the profile may
// say no more. The slot keeps the notice from showing twice.
func (p *Pipeline) notifyOfEnd(ctx context.Context, number int, exit runner.Exit) error {
	r, err := p.tables.run(ctx, number)
	if err != nil || r.thread.ID == 0 {
		return err
	}
	if r.Open() {
		r = r.endedBy(exit)
	}
	return p.Core.Notify(ctx, chat.Post{Channel: r.thread, Text: headline(r), Buttons: resultButtons(r)}, r.turn+"/ended")
}

// turnMayBeOpen reports true unless the gateway says that a turn has ended or is unknown.
func (p *Pipeline) turnMayBeOpen(ctx context.Context, turn string) bool {
	outcome, err := p.Core.Outcome(ctx, turn) // The gateway reports a failing database.
	return err != nil || outcome.State.Open()
}
