package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// buttonDelete is part of posted messages, so it never changes.
	buttonDelete = "job-delete"
	// excerptLength is how much a notice shows of a job's prompt, targets or output.
	excerptLength = 200
)

// Actions returns /jobs and the Delete button.
func (s *Scheduler) Actions() []gateway.Action {
	return []gateway.Action{
		{Command: chat.Command{Name: "jobs", Description: "Show the scheduled jobs", Options: []chat.Option{
			{Name: "name", Description: "Part of a job's name, or of its agent's"},
		}}, Run: s.jobsCommand},
		{Command: chat.Command{Name: buttonDelete}, Run: s.deleteButton},
	}
}

// noticeFor returns the announcement of a version that o writes: the job's own, if that still names its starter and channel.
func (s *Scheduler) noticeFor(name string, o owner) string {
	if f := s.files[name]; f != nil && f.owner.isAgent() && f.owner.Starter.Is(o.Starter) && f.owner.Channel.ID == o.Channel.ID {
		return f.owner.Notice
	}
	return rand.Text()
}

// announce tells people of an agent's job. A later version edits the announcement.
func (s *Scheduler) announce(ctx context.Context, p *profiles.Profile, at position, j *job) error {
	name, o := at.job, j.owner
	does := cmp.Or(j.prompt, "it delivers what the script "+j.script+" prints")
	text := fmt.Sprintf("%s has added the job %s for %s (%s, to %s): %s",
		p.Name, name, o.worksFor(), j.when, markdown.Clip(joined(j.targets()), excerptLength), markdown.Clip(does, excerptLength))
	text = s.redact(text)
	shown := "🗓️ " + markdown.Escape(text)
	if o.Reminder {
		shown = s.describeReminder(p, j, s.nextFrom(at, j))
	}
	in := o.Channel
	for _, c := range s.channelsOf(p.ID, j) {
		in = cmp.Or(in, c)
	}
	if in.ID == 0 {
		s.Alert(work.Alert{Kind: work.JobAdded, Text: text})
		return nil
	}
	return s.Core.Notify(ctx, chat.Post{
		Channel: in, Text: shown,
		Buttons: []chat.Button{{Label: "Delete", Name: buttonDelete, Arg: o.Notice, Danger: true}},
	}, "job/"+o.Notice)
}

func (s *Scheduler) deleteButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.scan(ctx, 0); err != nil {
		return chat.Answer{}, err
	}
	for name, f := range s.files {
		switch {
		case !f.owner.isAgent() || f.owner.Notice != a.Arg:
		case !s.IsOperator(a.By) && !a.By.Is(f.owner.Starter):
			return chat.Answer{Text: "Only an operator, or the person for whom it was added, can delete this job."}, nil
		default:
			return s.delete(ctx, name, a)
		}
	}
	return chat.Answer{Text: "That job has been deleted or replaced since.", Spent: true}, nil
}

// removeFile deletes a job's file. The next scan forgets the job.
func (s *Scheduler) removeFile(name string) error {
	defer s.stale.Store(true)
	return os.Remove(s.pathOf(s.scanned.FindRoute(profileOf(name)), name))
}

// delete removes a job's file and ends its run. Its versions stay.
func (s *Scheduler) delete(ctx context.Context, name string, a chat.Action) (chat.Answer, error) {
	if err := s.removeFile(name); err != nil {
		return chat.Answer{}, err
	}
	if s.busy(name) {
		s.deleted[name] = true
	}
	if stop := s.stops[name]; stop != nil {
		stop(work.ErrHalted)
	}
	s.Log.Info("a job was deleted", "job", name, "by", a.By.Name)
	text := "🗑️ Deleted the job " + markdown.Escape(name) + ". An operator can bring it back with `postern jobs restore`."
	told := s.Core.Notify(ctx, chat.Post{Channel: a.Channel, Text: text + "\n-# By " + markdown.Escape(a.By.Name)}, "")
	return chat.Answer{Text: text, Spent: true}, errors.Join(told, s.scan(ctx, 0))
}
