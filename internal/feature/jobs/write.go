package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"postern/internal/atomicfile"
	"postern/internal/chat"
	"postern/internal/envfile"
	"postern/profiles"
)

func (s *Scheduler) add(ctx context.Context, by chat.Actor, a AddRequest) (Saved, error) {
	name, p, err := s.resolveToWrite(by, a.Name)
	switch {
	case err != nil:
		return Saved{}, err
	case s.files[name] != nil && !a.Replace:
		return Saved{}, fmt.Errorf("%s exists; add --replace, which keeps the old version", name)
	case s.files[name] == nil && !validName(name):
		return Saved{}, fmt.Errorf("%q is not a name for a job; after the slash use at most 60 letters, digits and hyphens", a.Name)
	}
	if a.Header.Schedule != "" {
		header, _ := yaml.Marshal(a.Header) // Strings cannot fail.
		a.Text = "---\n" + string(header) + "---\n" + strings.TrimSpace(a.Text) + "\n"
	}
	text, err := envfile.Decode([]byte(a.Text)) // As the file will be read.
	if err != nil {
		return Saved{}, err
	}
	j, err := s.checkNew(p, name, text)
	if err != nil {
		return Saved{}, err
	}
	switch {
	case by.IsAgent():
		if err := s.Delivery.CheckStarter(ctx, by, j.deliver); err != nil {
			return Saved{}, err
		}
		j.owner.Reminder = a.reminder
		return s.saveForAgent(ctx, by, p, name, text, j)
	case j.here:
		return Saved{}, errNowhere
	}
	return s.save(ctx, p, name, text, owner{})
}

// checkNew returns the job of a text that is about to be written, or why it would not run.
func (s *Scheduler) checkNew(p *profiles.Profile, name, text string) (*job, error) {
	j, err := parse(name, text)
	switch {
	case errors.Is(err, errNoHeader):
		return nil, errors.New("give --schedule and --deliver, or else a whole job's file on standard input")
	case err != nil:
		return nil, err
	case len(text) > maxFile:
		return nil, errors.New("the job is larger than 1 MiB; make it smaller")
	}
	if at, ok := j.schedule.(once); ok && time.Time(at).Before(time.Now()) {
		return nil, fmt.Errorf("%s has passed; it is now %s", j.when, time.Now().In(j.zone).Format(timeLayout))
	}
	return j, s.check(p, name, j)
}

// restore writes a version back. If an operator asks, it has its old owner again.
func (s *Scheduler) restore(ctx context.Context, by chat.Actor, r RestoreRequest) (Saved, error) {
	name, p, err := s.resolveToWrite(by, r.Name)
	if err != nil {
		return Saved{}, err
	}
	v, err := s.versionToRestore(ctx, name, r.Version)
	if err != nil {
		return Saved{}, err
	}
	if !by.IsAgent() {
		return s.save(ctx, p, name, v.Text, v.owner)
	}
	j, err := s.checkNew(p, name, v.Text)
	if err != nil {
		return Saved{}, err
	}
	if err := s.Delivery.CheckStarter(ctx, by, j.deliver); err != nil {
		return Saved{}, err
	}
	j.owner = v.owner
	return s.saveForAgent(ctx, by, p, name, v.Text, j)
}

func (s *Scheduler) versionToRestore(ctx context.Context, name string, number int) (Version, error) {
	versions, err := s.versions(ctx, name)
	if err != nil || len(versions) == 0 {
		return Version{}, cmp.Or(err, errUnknown(name))
	}
	isFallback := func(v Version) bool {
		_, err := parse(name, v.Text)
		return err == nil && (s.files[name] == nil || s.files[name].text != v.Text)
	}
	for _, v := range versions {
		if v.Number == number || number == 0 && isFallback(v) {
			return v, nil
		}
	}
	return Version{}, fmt.Errorf("%s has no such version, or no other valid one; `postern jobs history %[1]s` lists them", name)
}

// resolveToWrite is resolve for a file that may be written with nothing lost.
func (s *Scheduler) resolveToWrite(by chat.Actor, typed string) (string, *profiles.Profile, error) {
	name, p, err := s.resolve(by, typed)
	if err == nil && p == nil {
		err = fmt.Errorf("no profile called %s is loaded; `postern status` lists the profiles", profileOf(name))
	} else if f := s.files[name]; f != nil && errors.Is(f.err, errUnreadable) {
		err = fmt.Errorf("%w; mend it or move it away first", f.err)
	}
	return name, p, err
}

// saveForAgent saves and announces the text of j, with no more rights than the agent or j's owner has.
func (s *Scheduler) saveForAgent(ctx context.Context, by chat.Actor, p *profiles.Profile, name, text string, j *job) (Saved, error) {
	o, err := s.ownerOfWrite(ctx, name, by)
	if err == nil {
		o, err = s.withLesserRights(name, o, j.owner)
	}
	if err == nil && j.here && o.Channel.ID == 0 {
		err = errNowhere
	}
	if err != nil {
		return Saved{}, err
	}
	o.Notice, o.Reminder = s.noticeFor(name, o), j.owner.Reminder
	_, replaces := s.positions[name]
	saved, err := s.save(ctx, p, name, text, o)
	if err != nil {
		return saved, err
	}
	s.Log.Info("an agent has added a job", "job", name, "starter", o.Starter.Name, "schedule", j.when)
	if !replaces { // A new job was announced by activate, during save.
		return saved, nil
	}
	j.owner = o
	if err := s.announce(ctx, p, s.position(name, j), j); err != nil {
		return saved, fmt.Errorf("%s is written, but not announced: %w", name, err)
	}
	return saved, nil
}

// save writes a job's file and its version. Whichever of the two a crash leaves out, an
// agent's text is never taken for an operator's.
func (s *Scheduler) save(ctx context.Context, p *profiles.Profile, name, text string, o owner) (Saved, error) {
	path := s.pathOf(p, name)
	if s.inSandbox() && o.isAgent() {
		path = s.sandboxPath(name)
	}
	defer s.stale.Store(true) // In case a step fails.
	if f := s.files[name]; f != nil {
		f.version = 0 // The owner may change while the text stays.
	}
	if o.isAgent() {
		if _, err := s.addVersion(ctx, name, text, &o); err != nil {
			return Saved{}, err
		}
	}
	if err := atomicfile.Write(path, []byte(text)); err != nil {
		return Saved{}, err
	}
	if _, err := s.addVersion(ctx, name, text, &o); err != nil {
		return Saved{}, err
	}
	if err := s.scan(ctx, 0); err != nil {
		return Saved{}, err
	}
	saved := Saved{Entry: s.entry(name), File: path}
	if f := s.files[name]; f != nil {
		saved.Warnings = s.warningsOf(name, f)
	}
	return saved, nil
}
