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

// A job that fails as it did before says so again after repeatAfter.
const repeatAfter = time.Hour

// An execution is a run in progress. Each of its steps acts once for the
// run's key, so after a restart it begins again from the top.
type execution struct {
	*Scheduler
	run     Run
	job     *job
	profile *profiles.Profile
}

// execute returns the run as it ended. An error means that it is to be tried again.
func (s *Scheduler) execute(ctx context.Context, r Run) (Run, error) {
	v, err := s.ledger.version(ctx, r.Job, r.Version)
	if err != nil {
		return r, err
	}
	p := &execution{Scheduler: s, run: r, profile: s.Settings().Get(profileOf(r.Job))}
	if p.job, err = parse(r.Job, v.Text); err != nil || p.profile == nil {
		p.end(Failed, cmp.Or(err, errors.New("its profile is off or gone")).Error())
		s.Alert(work.Alert{Kind: work.JobFailed, Text: "The job " + r.Job + " failed: " + p.run.Detail})
	} else if err := p.askAndDeliver(ctx); err != nil {
		return r, err
	}
	s.Log.Info("a job has ended", "job", r.Job, "state", p.run.State, "detail", p.run.Detail, "deliveries", p.run.Receipts)
	return p.run, nil
}

func (p *execution) key() string {
	return fmt.Sprintf("job %s %d", p.run.Job, p.run.Started.UnixMilli())
}

func (p *execution) turn() string { return work.TurnID(p.key()) }

func (p *execution) end(state State, why string) {
	p.run.State = state
	p.note(why)
}

func (p *execution) note(detail string) {
	p.run.Detail = strings.Trim(p.run.Detail+"; "+detail, "; ")
}

func (p *execution) askAndDeliver(ctx context.Context) error {
	guarded, release := p.Core.Guard(ctx, p.profile.ID)
	outcome, err := p.ask(guarded)
	release(nil)
	switch {
	case errors.Is(err, work.ErrHalted), outcome.State == record.Halted, outcome.Chain == record.ChainHalted:
		p.end(Halted, "")
		return nil
	case err != nil:
		return err
	case outcome.State == record.Stopped && outcome.Chain == record.ChainStopped: // By a person.
		p.end(Halted, outcome.Detail)
		return nil
	case outcome.State == record.Silent:
		if p.end(Silent, ""); p.run.Detail != "" { // Or a broken script would pass for no news.
			p.complain(ctx, p.job.deliver, []string{fmt.Sprintf("The job %s has no reply: %s", p.run.Job, p.run.Detail)})
		}
		return nil
	case outcome.State != record.Replied:
		p.run.Output = outcome.Reply
		p.end(Failed, outcome.Detail)
		p.complain(ctx, p.job.deliver, []string{fmt.Sprintf("The job %s failed: %s", p.run.Job, p.run.Detail)})
		return nil
	}
	return p.deliver(ctx, outcome)
}

// ask runs the script, wakes the profile, and waits for the end of the chain.
func (p *execution) ask(ctx context.Context) (work.Outcome, error) {
	outcome, err := p.Core.Outcome(ctx, p.turn())
	if err == nil && outcome.State == "" {
		trigger := work.Trigger{
			Key: p.key(), Profile: p.profile.ID, Text: p.prompt(ctx), Channel: p.venue(),
			By: chat.Author{Kind: chat.Job, Name: strings.TrimPrefix(p.run.Job, p.profile.ID+"/")}, Quiet: true,
		}
		if err = context.Cause(ctx); err == nil {
			err = p.Core.Submit(ctx, trigger)
		}
		if err != nil && !errors.Is(err, work.ErrHalted) && p.Core.Ready() == nil {
			return work.Outcome{State: record.Failed, Detail: err.Error()}, nil
		}
	}
	if err == nil {
		outcome, err = p.Core.AwaitChain(ctx, p.turn())
	}
	if err == nil && outcome.State == record.Held { // If it were continued, nobody would deliver its reply.
		outcome.Detail = p.profile.Name + " has used its hourly budget (LOOP_MAX_TURNS_PER_HOUR)"
		_, err = p.Core.Stop(ctx, p.turn(), outcome.Detail)
	}
	return outcome, err
}

// venue returns the channel in which the profile can hand off, if there is one.
func (p *execution) venue() chat.Channel {
	for _, to := range append(slices.Clip(p.job.deliver), work.HomeChannel) {
		if c := p.Delivery.Locate(p.profile.ID, to); c.ID != 0 {
			return c
		}
	}
	return chat.Channel{}
}

// prompt runs the script, if there is one.
func (p *execution) prompt(ctx context.Context) string {
	text := p.job.prompt + time.Now().In(p.job.zone).Format("\n\n(It is Monday 2 January 2006, 15:04 MST.)")
	if p.job.script == "" {
		return text
	}
	printed, err := p.runScript(ctx, p.profile, p.job.script, p.turn())
	if err != nil && ctx.Err() == nil {
		p.note("the script failed: " + err.Error())
		text += fmt.Sprintf("\n\n(The script %s failed: %v)", p.job.script, err)
	}
	return text + fmt.Sprintf("\n\n(The output of %s:)\n%s\n(End of the output)", p.job.script, printed)
}

func (p *execution) deliver(ctx context.Context, o work.Outcome) error {
	p.end(Done, o.Detail)
	if p.run.Output = o.Reply; o.Reply == "" {
		p.end(Silent, "its last reply has no text")
		return nil
	}
	post := work.PostRequest{Kind: work.Copy, Key: p.key(), Profile: p.profile.ID, Text: o.Reply, Mail: &chat.Mail{Subject: p.subject()}}
	if o.Chain == record.ChainHeld || o.Chain == record.ChainStopped {
		o.Broken = "the exchange between the agents was " + string(o.Chain)
	}
	if o.Broken != "" {
		p.note(o.Broken)
		post.Text += "\n\n(From Postern: this may be unfinished, since " + markdown.Escape(o.Broken) + ")"
	}
	var targets []work.Target
	for _, to := range p.job.deliver {
		if o.Posted != 0 && p.Delivery.Locate(p.profile.ID, to).ID == o.Posted {
			p.run.Receipts = append(p.run.Receipts, work.Receipt{To: to, State: work.Sent})
		} else {
			targets = append(targets, to)
		}
	}
	receipts, err := p.Delivery.Deliver(ctx, post, targets)
	if err != nil {
		return err
	}
	p.run.Receipts = append(p.run.Receipts, receipts...)

	var working []work.Target
	var faults []string
	for _, r := range p.run.Receipts {
		switch r.State {
		case work.Sent:
			working = append(working, r.To)
		case work.Failed:
			faults = append(faults, fmt.Sprintf("The job %s did not reach %s: %s", p.run.Job, r.To, r.Detail))
		case work.Queued:
			faults = append(faults, fmt.Sprintf("The job %s has not reached %s yet, and Postern keeps trying: %s",
				p.run.Job, r.To, cmp.Or(r.Detail, "it is waiting its turn")))
		}
	}
	p.complain(ctx, working, faults)
	return nil
}

func (p *execution) subject() string {
	return strings.TrimPrefix(p.run.Job, p.profile.ID+"/") + ", " + p.run.Started.In(p.job.zone).Format("2 January")
}

// A complaint is the last one that a job made.
type complaint struct {
	about []string
	at    time.Time
}

// complain tells the targets of faults, or else the operator.
func (p *execution) complain(ctx context.Context, to []work.Target, faults []string) {
	if !p.isNews(faults) {
		return
	}
	heard := false
	for _, target := range to {
		heard = p.Delivery.Announce(ctx, p.profile.ID, target, "Trouble with the job "+p.run.Job, faults) == nil || heard
	}
	for _, fault := range faults {
		if p.Log.Error("a job had trouble", "job", p.run.Job, "err", fault); !heard {
			p.Alert(work.Alert{Kind: work.JobFailed, Text: fault})
		}
	}
}

// isNews goes by what failed, and not by the causes, whose words may differ each time.
func (p *execution) isNews(faults []string) bool {
	var about []string
	for _, fault := range faults {
		what, _, _ := strings.Cut(fault, ": ")
		about = append(about, what)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.told[p.run.Job]; about == nil || slices.Equal(about, last.about) && time.Since(last.at) < repeatAfter {
		return false
	}
	p.told[p.run.Job] = complaint{about, time.Now()}
	return true
}
