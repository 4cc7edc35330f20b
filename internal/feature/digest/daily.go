package digest

import (
	"context"
	"errors"
	"slices"
	"time"

	"postern/internal/feature/digest/db"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/work"
)

// targetPoll is how often a target that is owed a digest is checked, until it can be reached.
const targetPoll = time.Second

// Alerts is the way to the targets of the alerts.
type Alerts interface {
	Targets() []work.Target
	// Reaches reports whether a target can be sent to now.
	Reaches(work.Target) bool
	// Publish sends Markdown to a target. However often it is called with one key, the target has it once.
	Publish(ctx context.Context, to work.Target, key, subject, text string) error
}

var errUnreached = errors.New("a target cannot be reached yet")

// Run sends the daily digest until ctx ends. It looks at the start of each minute, so that it follows a clock that is set.
func (s *Service) Run(ctx context.Context) error {
	for {
		reloaded := s.reloaded.Changed()
		unreached, err := s.sendDue(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The end of ctx is no failure.
		}
		s.Tasks.Warn("be sent", err)
		pause := time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))
		if unreached && err == nil {
			pause = targetPoll
		}
		select {
		case <-time.After(pause):
		case <-reloaded:
		case <-ctx.Done():
		}
	}
}

// Reload has Run look at the new settings.
func (s *Service) Reload() { s.reloaded.Notify() }

// Warnings says why no digest would be sent.
func (s *Service) Warnings() []string {
	if !s.schedule().off() && len(s.Alerts.Targets()) == 0 {
		return []string{"POSTERN_DIGEST is set, but the digest has nowhere to go; set POSTERN_ALERTS, as in POSTERN_ALERTS=email,discord:ops"}
	}
	return s.Tasks.Warnings()
}

// sendDue sends what each target is owed, and reports whether one that is owed a digest cannot be reached.
// Each has its own mark, so that mail goes out while Discord is away, and Discord misses nothing.
func (s *Service) sendDue(ctx context.Context) (unreached bool, _ error) {
	when, targets := s.schedule(), s.Alerts.Targets()
	if when.off() {
		targets = nil
	}
	failures := s.forgetOthers(ctx, targets)
	for _, to := range targets {
		if err := s.sendTo(ctx, to, when); errors.Is(err, errUnreached) {
			unreached = true
		} else {
			failures = errors.Join(failures, err)
		}
	}
	return unreached, failures
}

// forgetOthers deletes the marks of former targets, so that one which comes back is not owed the time between.
func (s *Service) forgetOthers(ctx context.Context, targets []work.Target) error {
	marked, err := store.Read(ctx, s.tables(), func(q *db.Queries) ([]string, error) { return q.Targets(ctx) })
	for _, reader := range marked {
		if err == nil && !slices.Contains(targets, work.Target(reader)) {
			err = s.tables().Write(ctx, func(q *db.Queries) error { return q.DeleteMark(ctx, reader) })
		}
	}
	return err
}

// sendTo sends a target its digest, if one is due. After a crash between the
// sending and the mark, the day's key keeps the second sending from showing.
func (s *Service) sendTo(ctx context.Context, to work.Target, when schedule) error {
	s.marking.Lock()
	defer s.marking.Unlock()
	now := s.now()
	at := column.MillisOf(now)
	due, day := when.latest(now)
	m, err := s.mark(ctx, string(to))
	switch {
	case err != nil:
		return err
	case m.Reader == "", m.Handled.Time().After(now.Add(time.Hour)): // The target is new, or the clock was wrong.
		return s.putMarks(ctx, db.DigestMark{Reader: string(to), Covered: column.MillisOf(due), Handled: at})
	case !due.After(m.Handled.Time()), day == m.Day:
		return nil
	case !s.Alerts.Reaches(to):
		return errUnreached
	}
	r, err := s.report(ctx, m.Covered.Time(), now)
	if err != nil {
		return err
	}
	style := discord
	if to.IsMail() {
		style = mail
	}
	if err := s.Alerts.Publish(ctx, to, "digest/"+day, r.subject(), r.render(style)); err != nil {
		return err
	}
	return s.putMarks(ctx, db.DigestMark{Reader: string(to), Covered: at, Handled: at, Day: day}, db.DigestMark{Reader: anyone, Covered: at})
}
