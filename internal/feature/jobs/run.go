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
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// A job that fails as it did before says so again after repeatAfter.
const repeatAfter = time.Hour

// An execution is a run in progress. Each of its steps acts once for the
// run's key, so after a restart it begins again from the top.
type execution struct {
	*Scheduler
	run     Run
	job     *job
	profile *profiles.Profile

	// The script runs once, however often execute is tried.
	prompt    string
	scriptErr error
}

// execute takes r to its end, as e.run. After an error it may be called again.
func (e *execution) execute(ctx context.Context, r Run) error {
	e.run, e.profile = r, e.Settings().Get(profileOf(r.Job))
	text, err := e.versionText(ctx, r.Job, r.Version)
	if err != nil {
		return err
	}
	switch e.job, err = parse(r.Job, text); {
	case text == "":
		e.abort(fmt.Errorf("its version %d is missing from the database", r.Version))
	case err != nil:
		e.abort(err)
	case e.profile == nil:
		e.abort(errors.New("its profile is off or gone"))
	default:
		return e.askAndDeliver(ctx)
	}
	return nil
}

// abort fails a run whose targets cannot be told, and so alerts the operator.
func (e *execution) abort(cause error) {
	e.setState(Failed, secret.RedactLine(cause.Error(), e.Settings().Secrets()))
	e.Alert(work.Alert{Kind: work.JobFailed, Text: "The job " + e.run.Job + " failed: " + e.run.Detail})
}

func (e *execution) key() string {
	return fmt.Sprintf("job %s %d", e.run.Job, e.run.Started.UnixMilli())
}

func (e *execution) turn() string { return work.TurnID(e.key()) }

func (e *execution) setState(state State, why string) {
	e.run.State = state
	e.run.note(why)
}

func (e *execution) askAndDeliver(ctx context.Context) error {
	guarded, release := e.Core.Guard(ctx, e.profile.ID)
	outcome, err := e.ask(guarded)
	release(nil)
	switch {
	case errors.Is(err, work.ErrHalted), outcome.State == record.Halted, outcome.Chain == record.ChainHalted:
		e.setState(Halted, "")
		return nil
	case err != nil:
		return err
	case outcome.State == record.Stopped && outcome.Chain == record.ChainStopped: // By a person.
		e.setState(Halted, outcome.Detail)
		return nil
	case outcome.State == record.Silent:
		if e.setState(Silent, ""); e.run.Detail != "" { // Or a broken script would pass for no news.
			e.complain(ctx, e.job.deliver, []string{fmt.Sprintf("The job %s has no reply: %s", e.run.Job, e.run.Detail)})
		}
		return nil
	case outcome.State != record.Replied:
		e.run.Output = outcome.Reply
		e.setState(Failed, outcome.Detail)
		e.complain(ctx, e.job.deliver, []string{fmt.Sprintf("The job %s failed: %s", e.run.Job, e.run.Detail)})
		return nil
	}
	return e.deliver(ctx, outcome)
}

// ask runs the script, wakes the profile, and waits for the end of the chain.
func (e *execution) ask(ctx context.Context) (work.Outcome, error) {
	outcome, err := e.Core.Outcome(ctx, e.turn())
	if err == nil && outcome.State == "" {
		if e.prompt == "" {
			e.prompt, e.scriptErr = e.buildPrompt(ctx)
		}
		if e.scriptErr != nil && ctx.Err() == nil {
			e.run.note("the script failed: " + e.scriptErr.Error())
		}
		trigger := work.Trigger{
			Key: e.key(), Profile: e.profile.ID, Text: e.prompt, Channel: e.handOffChannel(),
			By: chat.Author{Kind: chat.Job, Name: strings.TrimPrefix(e.run.Job, e.profile.ID+"/")}, Quiet: true,
		}
		if err = context.Cause(ctx); err == nil {
			err = e.Core.Submit(ctx, trigger)
		}
		if err != nil && !errors.Is(err, work.ErrHalted) && e.Core.Ready() == nil {
			return work.Outcome{State: record.Failed, Detail: err.Error()}, nil
		}
	}
	if err == nil {
		outcome, err = e.Core.AwaitChain(ctx, e.turn())
	}
	if err == nil && outcome.State == record.Held { // If it were continued, nobody would deliver its reply.
		outcome.Detail = e.profile.Name + " has used its hourly budget (LOOP_MAX_TURNS_PER_HOUR)"
		_, err = e.Core.Stop(ctx, e.turn(), outcome.Detail)
	}
	return outcome, err
}

// handOffChannel returns the channel in which the profile can hand off, if there is one.
func (e *execution) handOffChannel() chat.Channel {
	for _, to := range append(slices.Clip(e.job.deliver), work.HomeChannel) {
		if c := e.Delivery.Locate(e.profile.ID, to); c.ID != 0 {
			return c
		}
	}
	return chat.Channel{}
}

// buildPrompt runs the script, if there is one. The error is the script's, and the prompt tells of it too.
func (e *execution) buildPrompt(ctx context.Context) (string, error) {
	text := e.job.prompt + time.Now().In(e.job.zone).Format("\n\n(It is Monday 2 January 2006, 15:04 MST.)")
	if e.job.script == "" {
		return text, nil
	}
	printed, err := e.runScript(ctx, e.profile, e.job.script, e.turn())
	if err != nil {
		text += fmt.Sprintf("\n\n(The script %s failed: %v)", e.job.script, err)
	}
	return text + fmt.Sprintf("\n\n(The output of %s:)\n%s\n(End of the output)", e.job.script, printed), err
}

func (e *execution) deliver(ctx context.Context, o work.Outcome) error {
	e.setState(Done, o.Detail)
	if e.run.Output = o.Reply; o.Reply == "" {
		e.setState(Silent, "its last reply has no text")
		return nil
	}
	post := work.PostRequest{Kind: work.Copy, Key: e.key(), Profile: e.profile.ID, Text: o.Reply, Mail: &chat.Mail{Subject: e.subject()}}
	if o.Chain == record.ChainHeld || o.Chain == record.ChainStopped {
		o.Unanswered = "the exchange between the agents was " + string(o.Chain)
	}
	if o.Unanswered != "" {
		e.run.note(o.Unanswered)
		post.Text += "\n\n(From Postern: this may be unfinished, since " + markdown.Escape(o.Unanswered) + ")"
	}
	var targets []work.Target
	for _, to := range e.job.deliver {
		if o.Posted != 0 && e.Delivery.Locate(e.profile.ID, to).ID == o.Posted {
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
	for _, r := range e.run.Receipts {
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

// A complaint is what a job last told its targets had failed.
type complaint struct {
	about []string
	at    time.Time
}

// complain tells the targets of faults, or else the operator.
func (e *execution) complain(ctx context.Context, to []work.Target, faults []string) {
	if !e.isNews(faults) {
		return
	}
	heard := false
	for _, target := range to {
		heard = e.Delivery.Announce(ctx, e.profile.ID, target, "Trouble with the job "+e.run.Job, faults) == nil || heard
	}
	for _, fault := range faults {
		if e.Log.Error("a job had trouble", "job", e.run.Job, "err", fault); !heard {
			e.Alert(work.Alert{Kind: work.JobFailed, Text: fault})
		}
	}
}

// isNews reports whether faults differ from the job's last complaint, or are due to be
// repeated. It compares what failed, and not the causes, whose words may differ each time.
func (e *execution) isNews(faults []string) bool {
	var about []string
	for _, fault := range faults {
		what, _, _ := strings.Cut(fault, ": ")
		about = append(about, what)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if last := e.complaints[e.run.Job]; about == nil || slices.Equal(about, last.about) && time.Since(last.at) < repeatAfter {
		return false
	}
	e.complaints[e.run.Job] = complaint{about, time.Now()}
	return true
}
