package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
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

// halted reports whether a halt keeps a profile's jobs out of a channel.
func (s *Scheduler) halted(ctx context.Context, profile string, in chat.Channel) bool {
	guarded, release := s.Core.GuardAs(ctx, chat.Actor{Profile: profile, Channel: in})
	defer release(nil)
	return errors.Is(context.Cause(guarded), work.ErrHalted)
}

// channelsOf returns the channels that a job delivers to or, if there are none, the home channel.
func (s *Scheduler) channelsOf(profile string, j *job) (channels []chat.Channel) {
	for _, to := range j.deliver {
		if c := s.Delivery.Locate(profile, to); c.ID != 0 {
			channels = append(channels, c)
		}
	}
	if home := s.Delivery.Locate(profile, work.HomeChannel); channels == nil && home.ID != 0 {
		return []chat.Channel{home}
	}
	return channels
}

// openTargets returns the targets that no halt covers.
func (s *Scheduler) openTargets(ctx context.Context, profile string, targets []work.Target) []work.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(to work.Target) bool { return s.halted(ctx, profile, s.Delivery.Locate(profile, to)) })
}

// targetsHalted reports whether a job has targets, and halts cover them all.
func (s *Scheduler) targetsHalted(ctx context.Context, profile string, j *job) bool {
	return !j.here && len(s.openTargets(ctx, profile, j.deliver)) == 0
}

func (e *execution) setState(state State, why string) {
	e.run.State = state
	e.run.note(why)
}

func (e *execution) askAndDeliver(ctx context.Context) error {
	guarded, release := e.Core.GuardAs(ctx, e.actor(e.run.owner.Channel))
	defer release(nil)
	e.mu.Lock()
	e.stops[e.run.Job] = release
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
			e.complain(ctx, e.job.deliver, []string{fmt.Sprintf("The job %s has no reply: %s", e.run.Job, e.run.Detail)})
		}
		return nil
	case outcome.State != record.Replied: // A script-only job whose script failed has no turn at all.
		e.run.Output = outcome.Reply
		e.setState(Failed, outcome.Detail)
		fault := fmt.Sprintf("The job %s failed: %s", e.run.Job, e.run.Detail)
		if e.overBudget {
			fault += " For an hour, its profile's other jobs that meet a budget show only in `postern jobs list`."
		}
		e.complain(ctx, e.job.deliver, []string{fault})
		return nil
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
	e.complain(ctx, nil, []string{fmt.Sprintf("The job %s does not run: %s", e.run.Job, e.run.Detail)})
	return nil
}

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

// handOffChannel returns the channel in which the profile can hand off, if there is one that is not halted.
func (e *execution) handOffChannel(ctx context.Context) chat.Channel {
	if e.job.here {
		return e.job.owner.Channel
	}
	for _, c := range e.channelsOf(e.profile.ID, e.job) {
		if !e.halted(ctx, e.profile.ID, c) {
			return c
		}
	}
	return chat.Channel{}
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

// shows reports whether a reply that was posted in a channel has reached a target: the channel, or the forum that it is in.
func (e *execution) shows(to work.Target, posted chat.ID) bool {
	in := e.Delivery.Locate(e.profile.ID, to)
	if in.Forum {
		return e.Delivery.Locate(e.profile.ID, work.HomeChannel+work.Target(":"+posted.String())).Parent == in.ID
	}
	return in.ID == posted
}

func (e *execution) deliver(ctx context.Context, o work.Outcome) error {
	e.setState(Done, o.Detail)
	if e.run.Output = o.Reply; o.Reply == "" && len(o.Files) == 0 {
		e.setState(Silent, "its last reply has no text")
		return nil
	}
	post := work.PostRequest{Kind: work.Copy, Key: e.run.key(), Profile: e.profile.ID, Text: o.Reply, Files: o.Files, Mail: &chat.Mail{Subject: e.subject()}}
	post.NoPing = e.job.scriptOnly() // A script may print anyone's words.
	// The copies keep the run's starter, in a chain of their own since the run's may have been stopped.
	post.Actor = e.actor(e.run.owner.Channel)
	post.Actor.Chain = work.TurnID(e.run.key() + " copies")
	if o.Chain == record.ChainHeld || o.Chain == record.ChainStopped {
		o.Unanswered = "the exchange between the agents was " + string(o.Chain)
	}
	if o.Unanswered != "" {
		e.run.note(o.Unanswered)
		post.Text += "\n\n(From Postern: this may be unfinished, since " + markdown.Escape(o.Unanswered) + ")"
	}
	var targets []work.Target
	for _, to := range e.job.deliver {
		if o.Posted != 0 && e.shows(to, o.Posted) {
			e.run.Receipts = append(e.run.Receipts, work.Receipt{To: to, State: work.Sent})
		} else {
			targets = append(targets, to)
		}
	}
	receipts, err := e.Delivery.Deliver(ctx, post, targets)
	if err != nil {
		return err
	}
	e.run.Receipts = append(e.run.Receipts, receipts...)

	var working []work.Target
	var faults []string
	open := e.openTargets(ctx, e.profile.ID, e.job.deliver)
	for _, r := range e.run.Receipts {
		if !slices.Contains(open, r.To) { // A halt is no fault, and the receipt tells of it.
			continue
		}
		switch r.State {
		case work.Sent:
			working = append(working, r.To)
		case work.Failed:
			faults = append(faults, fmt.Sprintf("The job %s did not reach %s: %s", e.run.Job, r.To, r.Detail))
		case work.Queued:
			faults = append(faults, fmt.Sprintf("The job %s has not reached %s yet, and Postern keeps trying: %s",
				e.run.Job, r.To, cmp.Or(r.Detail, "it is waiting its turn")))
		}
	}
	e.complain(ctx, working, faults)
	return nil
}

func (e *execution) subject() string {
	return strings.TrimPrefix(e.run.Job, e.profile.ID+"/") + ", " + e.run.Started.In(e.job.zone).Format("2 January")
}
