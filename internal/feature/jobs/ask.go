package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// ask runs the script, wakes the profile, and waits for the end of the chain.
func (e *execution) ask(ctx context.Context) (work.Outcome, error) {
	if ctx.Err() != nil {
		return work.Outcome{}, context.Cause(ctx)
	}
	outcome, err := e.Core.Outcome(ctx, e.turn())
	if err == nil && outcome.State == "" {
		if err = e.submit(ctx); e.scriptErr != nil && ctx.Err() == nil && !errors.Is(err, work.ErrHalted) {
			e.run.note(scriptFailed + e.scriptErr.Error())
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, work.ErrHalted) && e.Core.Ready() == nil {
			e.overBudget = errors.Is(err, work.ErrOverBudget)
			return work.Outcome{State: record.Failed, Detail: err.Error()}, nil
		}
	}
	if err == nil {
		outcome, err = e.awaitChain(ctx)
	}
	if err == nil && outcome.State == record.Held && !e.job.here { // If it were continued, nobody would deliver its reply.
		if outcome.Detail = e.profile.Name + " has used its hourly budget (LOOP_MAX_TURNS_PER_HOUR)"; e.job.script != "" {
			outcome.Detail += ", or what the script sent has used the chain's (LOOP_MAX_TURNS)"
		}
		e.overBudget = true
		_, err = e.Core.Stop(ctx, e.turn(), outcome.Detail)
	}
	return outcome, err
}

// submit wakes the profile, after the script if there is one and the turn would be admitted.
func (e *execution) submit(ctx context.Context) error {
	scripted := e.job.script != "" && e.text == ""
	if scripted {
		// This wait comes first, so that a channel that cannot be read keeps no other job's script waiting.
		for _, in := range []chat.Channel{e.run.owner.Channel, e.handOffChannel(ctx)} {
			if err := e.Core.AwaitLive(ctx, in); err != nil {
				return err
			}
		}
		select {
		case e.scripts <- struct{}{}:
			defer func() { <-e.scripts }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if e.targetsHalted(ctx, e.profile.ID, e.job) {
		return work.ErrHalted
	}
	in := e.handOffChannel(ctx)
	trigger := work.Trigger{
		Key: e.run.key(), Profile: e.profile.ID, Channel: in, By: e.author(), Actor: e.actor(in),
		Quiet: !e.job.here, Fresh: e.job.fresh, Verbatim: e.job.scriptOnly(),
	}
	if !scripted {
		trigger.Text = cmp.Or(e.text, e.datedPrompt())
		return e.Core.Submit(ctx, trigger)
	}
	return e.Core.SubmitAfter(ctx, trigger, func(ctx context.Context, key string) string {
		e.text, e.scriptErr = e.textFromScript(ctx, key)
		return e.text
	})
}

func (e *execution) datedPrompt() string {
	return e.job.prompt + e.reminderNote() + time.Now().In(e.job.zone).Format("\n\n(It is Monday 2 January 2006, 15:04 MST.)")
}

// textFromScript runs the script, and returns the text of the run's turn, or "" if there
// is to be none. The error is the script's, and a prompt tells of it too.
func (e *execution) textFromScript(ctx context.Context, key string) (string, error) {
	text := e.datedPrompt()
	if err := e.storeScriptBegun(ctx); err != nil {
		return "", err
	}
	var environ []string
	if e.run.rerun {
		e.announceRerun(ctx)
		text, environ = text+"\n\n("+e.rerunWarning()+")", []string{rerunVariable}
	}
	printed, err := e.runScript(ctx, e.profile, e.job.script, key, environ...)
	if err == nil {
		e.skipped = e.job.whySkip(printed)
	}
	switch {
	case e.skipped != "":
		return "", nil
	case !e.job.scriptOnly():
	case err == nil:
		return printed, nil
	case printed == "":
		return "", err
	default: // Half a report is not delivered, but its end may say what went wrong.
		return "", fmt.Errorf("%w; its output ended with: %s", err, markdown.Clip(lastLine(printed), excerptLength))
	}
	if err != nil {
		text += fmt.Sprintf("\n\n(The script %s failed: %v)", e.job.script, err)
	}
	return text + fmt.Sprintf("\n\n(The output of %s:)\n%s\n(End of the output)", e.job.script, printed), err
}
