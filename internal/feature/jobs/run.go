package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// An execution is a run in progress. Each of its steps acts once for the
// run's key, so after a restart it begins again from the top.
type execution struct {
	*Scheduler
	run     Run
	job     *job
	profile *profiles.Profile
	setAt   time.Time // When the job's version was saved.

	// The script runs once, however often execute is tried.
	text      string // The prompt, or a script-only job's output.
	scriptErr error
	skipped   string // Why the script left nothing to do.

	overBudget bool // The breaker had no room for the run.
}

// execute takes r to its end, as e.run. After an error it may be called again.
func (e *execution) execute(ctx context.Context, r Run) error {
	e.run, e.profile = r, e.Settings().Get(profileOf(r.Job))
	v, err := e.version(ctx, r.Job, r.Version)
	if err != nil {
		return err
	}
	switch e.job, err = v.parse(r.Job); {
	case v.Text == "":
		e.abort(fmt.Errorf("its version %d is missing from the database", r.Version))
	case err != nil:
		e.abort(err)
	case e.profile == nil:
		e.abort(errors.New("its profile is off or gone"))
	default:
		e.setAt = v.Saved
		if err := e.askAndDeliver(ctx); err != nil {
			return err
		}
		return e.reportMissed(ctx)
	}
	return nil
}

// abort fails a run whose targets cannot be told, and so alerts the operator.
func (e *execution) abort(cause error) {
	e.setState(Failed, e.redact(cause.Error()))
	e.Alert(work.Alert{Kind: work.JobFailed, Text: "The job " + e.run.Job + " failed: " + e.run.Detail})
}

func (s *Scheduler) redact(text string) string {
	return s.Settings().Redactor().Line(text)
}

func (e *execution) turn() string { return work.TurnID(e.run.key()) }

// author is who wakes the profile.
func (e *execution) author() chat.Author {
	return chat.Author{Kind: chat.Job, Name: strings.TrimPrefix(e.run.Job, e.profile.ID+"/")}
}

// actor returns whom the run acts as in a channel. An operator's job is its own starter.
func (e *execution) actor(in chat.Channel) chat.Actor {
	a := chat.Actor{Profile: e.profile.ID, Channel: in, Chain: e.run.chain(), Starter: e.author(), Kind: chat.JobWork}
	if e.run.owner.isAgent() {
		a.Starter, a.Guests = e.run.owner.Starter, e.run.owner.Guests
	}
	return a
}

func (e *execution) setState(state State, why string) {
	e.run.State = state
	e.run.note(why)
}

func (e *execution) askAndDeliver(ctx context.Context) error {
	guarded, release := e.Core.GuardAs(ctx, e.actor(e.run.owner.Channel))
	defer release(nil)
	e.mu.Lock()
	if e.stops[e.run.Job] = release; e.deleted[e.run.Job] {
		release(work.ErrHalted)
	}
	e.mu.Unlock()
	outcome, err := e.ask(guarded)
	switch {
	case guarded.Err() != nil && ctx.Err() == nil:
		return e.stop(ctx, context.Cause(guarded))
	case errors.Is(err, work.ErrHalted), outcome.State == record.Halted, outcome.Chain == record.ChainHalted:
		e.setState(Halted, "")
		return nil
	case err != nil:
		return err
	case e.skipped != "":
		e.setState(Skipped, e.skipped)
		return nil
	case outcome.State == record.Stopped && outcome.Chain == record.ChainStopped: // By a person.
		e.setState(Halted, outcome.Detail)
		return nil
	case e.job.here && outcome.State != record.Silent:
		e.endHere(outcome)
		return nil
	case outcome.State == record.Silent:
		if e.setState(Silent, ""); e.run.Detail != "" { // Or a broken script would pass for no news.
			return e.complain(ctx, e.job.deliver, []string{fmt.Sprintf("The job %s has no reply: %s", e.run.Job, e.run.Detail)})
		}
		return nil
	case outcome.State != record.Replied: // A script-only job whose script failed has no turn at all.
		e.run.Output = outcome.Reply
		e.setState(Failed, outcome.Detail)
		fault := fmt.Sprintf("The job %s failed: %s", e.run.Job, e.run.Detail)
		if e.overBudget {
			fault += " For an hour, its profile's other jobs that meet a budget show only in `postern jobs list`."
		}
		return e.complain(ctx, e.job.deliver, []string{fault})
	}
	return e.deliver(ctx, outcome)
}

// stop ends a run that is halted or deleted, or whose starter is no longer allowed.
func (e *execution) stop(ctx context.Context, cause error) error {
	if e.run.owner.isAgent() { // Its chain may be in another channel than the halt.
		if err := e.Core.StopChain(ctx, e.run.chain(), "its job was stopped"); err != nil {
			return err
		}
	}
	if errors.Is(cause, work.ErrHalted) {
		e.setState(Halted, "")
		return nil
	}
	e.setState(Failed, cause.Error())
	return e.complain(ctx, nil, []string{fmt.Sprintf("The job %s does not run: %s", e.run.Job, e.run.Detail)})
}
