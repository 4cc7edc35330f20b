package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// A reminder is a job that an agent has added with the schedule tool. A one-off is a reminder with a single slot.

// here is the value of deliver that wakes an agent in the channel where it added the job.
const here = "here"

var errNowhere = errors.New("deliver: here is for a job that an agent adds in a channel; name a target, such as discord:general")

// oneOff returns the slot of a one-off.
func (j *job) oneOff() (slot time.Time, ok bool) {
	at, single := j.schedule.(once)
	return time.Time(at), single && j.owner.Reminder
}

// removeIfOneOff deletes a job that has no slot left, if it is a one-off.
func (s *Scheduler) removeIfOneOff(name string, f *file) {
	if f.job == nil {
		return
	}
	if _, ok := f.job.oneOff(); !ok {
		return
	}
	if err := s.removeFile(name); !errors.Is(err, fs.ErrNotExist) {
		s.Tasks.Warn("delete "+name, err)
	}
}

// describeReminder returns a reminder's announcement, in Markdown. Discord shows its time in each reader's own zone.
func (s *Scheduler) describeReminder(p *profiles.Profile, j *job, first time.Time) string {
	when := fmt.Sprintf("<t:%d:f> (<t:%[1]d:R>)", first.Unix())
	if _, single := j.schedule.(once); !single {
		when = markdown.Escape(j.when) + ", first on " + when
	}
	for _, to := range j.deliver {
		if to.IsMail() {
			when += ", with the reply by mail to " + markdown.Escape(s.redact(cmp.Or(to.Place(), "the operator")))
		} else {
			when += ", with the reply in <#" + to.Place() + ">"
		}
	}
	return fmt.Sprintf("⏰ **%s** has set a reminder for %s: %s", markdown.Escape(p.Name), when, s.excerpt(j))
}

// excerpt returns the start of a job's prompt, in Markdown.
func (s *Scheduler) excerpt(j *job) string {
	return markdown.Escape(markdown.Clip(s.redact(j.prompt), excerptLength))
}

// reminderNote tells an agent why a reminder has woken it. It is empty for any other job.
func (e *execution) reminderNote() string {
	o := e.job.owner
	if !o.Reminder {
		return ""
	}
	starter := o.Starter.Name
	if o.Starter.Kind == chat.Person {
		starter += " <@" + o.Starter.ID.String() + ">"
	}
	return fmt.Sprintf("\n\n(This is a reminder that you set on %s, while working for %s. It is due now: do what it says, and do not schedule it again.)",
		e.setAt.In(e.job.zone).Format(timeLayout), starter)
}

// endHere ends a run whose turn was one like any other in its channel: the gateway has posted the reply, or said why there is none.
func (e *execution) endHere(o work.Outcome) {
	switch e.run.Output = o.Reply; o.State {
	case record.Replied:
		e.setState(Done, o.Detail)
	case record.Held:
		e.setState(Done, "its turn is held until an operator continues it")
	default:
		e.setState(Failed, o.Detail)
	}
}

// reportMissed tells a reminder's channel of a run that woke nobody, in the two cases that no other
// notice covers: a one-off came due during a halt, or the reminder's turn was refused.
func (e *execution) reportMissed(ctx context.Context) error {
	_, oneOff := e.job.oneOff()
	e.mu.Lock()
	deleted := e.files[e.run.Job] == nil
	e.mu.Unlock()
	why := e.run.Detail
	switch {
	case deleted:
		return nil
	case e.run.State == Halted && oneOff:
		why = e.profile.Name + " is halted"
	case e.run.State != Failed || !e.job.here:
		return nil
	}
	if turn, err := e.Core.Outcome(ctx, e.turn()); err != nil || turn.State != "" {
		return err
	}
	if e.job.owner.Channel.ID == 0 {
		e.Alert(work.Alert{Kind: work.JobFailed, Text: e.redact(fmt.Sprintf("The job %s did not run: %s", e.run.Job, why))})
		return nil
	}
	// The notice is named after the job and not the run, so a reminder that keeps failing has one notice.
	return e.Core.Notify(ctx, chat.Post{Channel: e.job.owner.Channel, Text: fmt.Sprintf("⏰ A reminder of **%s** did not run (%s): %s",
		markdown.Escape(e.profile.Name), markdown.Escape(markdown.Clip(e.redact(why), excerptLength)), e.excerpt(e.job))}, work.OnceSlot+"missed/"+e.run.Job)
}
