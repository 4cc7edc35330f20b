package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/jobs/db"
	"postern/internal/record"
	"postern/internal/store"
)

const (
	// agentGap is the least time between two runs of an agent's job.
	agentGap = 5 * time.Minute
	// maxAgentJobs bounds the jobs that one profile's agent has added, and that can still run.
	maxAgentJobs = 10
)

// An owner is whose rights an agent's job has. The zero owner stands for an operator.
type owner struct {
	Profile string          `json:"profile"`          // The agent that added the job.
	Starter chat.Author     `json:"starter"`          // Who started the chain in which it did.
	Guests  chat.Principals `json:"guests,omitempty"` // Those of that chain. The job has no right that one of them lacks.
	Channel chat.Channel    `json:"channel,omitzero"` // Where, if anywhere. A HALT there stops the job.
	// NotBefore keeps agentGap between this job and the run that added it, or its own last run.
	NotBefore time.Time `json:"not_before,omitzero"`
	// Notice identifies the job's announcement, and is the argument of its Delete button.
	Notice string `json:"notice,omitempty"`
	// Reminder marks a job that the schedule tool has added. It leaves the lists once it is deleted.
	Reminder bool `json:"reminder,omitempty"`
}

func (o owner) isAgent() bool { return o.Profile != "" }

// ownerOf returns an owner with an agent's rights.
func ownerOf(by chat.Actor) owner {
	return owner{Profile: by.Profile, Starter: by.Starter, Guests: by.Guests, Channel: by.Channel}
}

func (o owner) principals() chat.Principals { return chat.Principals{o.Starter}.With(o.Guests...) }

// worksFor names the owner's starter and guests.
func (o owner) worksFor() string { return o.principals().Names("and") }

// addedBy returns the owner in words, or "" for an operator.
func (o owner) addedBy() string {
	switch {
	case !o.isAgent():
		return ""
	case o.Channel.ID == 0:
		return o.Profile + " for " + o.worksFor()
	}
	return o.Profile + " for " + o.worksFor() + " in " + o.Channel.Label()
}

func (o owner) encode() string {
	if !o.isAgent() {
		return ""
	}
	text, _ := json.Marshal(o) // Strings, ids and a time of this age always encode.
	return string(text)
}

// decodeOwner gives a damaged record a starter that no profile allows, so that it cannot pass for an operator's.
func decodeOwner(text string) (o owner) {
	if text != "" && (json.Unmarshal([]byte(text), &o) != nil || !o.isAgent()) {
		return owner{Profile: "an agent", Starter: chat.Author{Name: "someone whose record is damaged"}}
	}
	return o
}

// ownerFor returns the owner of what an agent adds or starts. During a job's run, the owner keeps the run's channel.
func (s *Scheduler) ownerFor(ctx context.Context, by chat.Actor) (owner, error) {
	o := ownerOf(by)
	run, err := record.OrZero(store.Read(ctx, s.tables, func(q *db.Queries) (db.JobRun, error) { return q.RunOfChain(ctx, by.Chain) }))
	if run.Job != "" {
		o.Channel, o.NotBefore = cmp.Or(decodeOwner(run.Owner).Channel, by.Channel), run.Started.Time().Add(agentGap)
	}
	return o, err
}

// hasAllRights reports whether a starter is an operator, or a job or a command of one.
func (s *Scheduler) hasAllRights(starter chat.Author) bool {
	return starter.Kind == chat.Job || s.IsOperator(starter)
}

// mayChange reports whether an agent may replace or cancel a job. Its starter must have
// all rights or be the job's, and the job must have been added for each of its guests too.
func (s *Scheduler) mayChange(asker, job owner) bool {
	if slices.ContainsFunc(asker.Guests, func(guest chat.Author) bool { return !job.principals().Has(guest) }) {
		return false
	}
	return s.hasAllRights(asker.Starter) || job.isAgent() && asker.Starter.Is(job.Starter)
}

// withLesserRights returns asker with no more rights than either the asker or the job's owner has.
func (s *Scheduler) withLesserRights(name string, asker, job owner) (owner, error) {
	switch {
	case !job.isAgent(), s.hasAllRights(job.Starter) && len(job.Guests) == 0:
	case !s.mayChange(asker, job):
		return asker, fmt.Errorf("%s was added for %s, and you are working for %s; add a job of your own", name, job.worksFor(), asker.worksFor())
	case !s.hasAllRights(job.Starter) && !asker.Starter.Is(job.Starter):
		asker.Starter = job.Starter
	}
	asker.Guests = asker.Guests.With(job.Guests...)
	return asker, nil
}

// ownerOfWrite returns the owner of a version that an agent writes, or why it may not.
func (s *Scheduler) ownerOfWrite(ctx context.Context, name string, by chat.Actor) (owner, error) {
	o, err := s.ownerFor(ctx, by)
	if err != nil {
		return o, err
	}
	if f := s.files[name]; f != nil && !s.mayChange(o, f.owner) {
		return o, fmt.Errorf("%s was added by %s, and you are working for %s; use another name, or ask an operator",
			name, cmp.Or(f.owner.addedBy(), "an operator"), o.worksFor())
	}
	set := s.Settings()
	for _, guest := range o.Guests { // An agent gets the result of its request even from a guest whom it does not allow.
		if p := set.Get(by.Profile); p != nil && !set.Allows(p, guest, s.Directory()) {
			return o, fmt.Errorf("%s does not allow %s, who answered a question that led to this, so the job could not run; say so in your reply", p.Name, guest.Name)
		}
	}
	if s.agentJobsBeside(name) >= maxAgentJobs {
		return o, fmt.Errorf("an agent may have %d jobs, and %s has them; cancel or replace one, or ask a person to delete one", maxAgentJobs, by.Profile)
	}
	earliest, err := s.earliestRerun(ctx, name)
	o.NotBefore = later(o.NotBefore, earliest)
	return o, err
}

// ownerOfRun returns the owner of a run that an agent starts, or why it may not.
func (s *Scheduler) ownerOfRun(ctx context.Context, name string, by chat.Actor) (owner, error) {
	o, err := s.ownerFor(ctx, by)
	if err != nil {
		return o, err
	}
	earliest, err := s.earliestRerun(ctx, name)
	if wait := earliest.Sub(s.now()); err != nil || wait > 0 {
		return o, cmp.Or(err, fmt.Errorf("an agent can have a job run at most every five minutes; %s can run in %s", name, wait.Round(time.Second)))
	}
	job := s.files[name].owner
	o.Channel = cmp.Or(job.Channel, o.Channel)
	return s.withLesserRights(name, o, job)
}

// agentJobsBeside counts the other jobs that agents have added to a job's profile. A one-time
// job counts until agentGap after its run, so that a series of them gains nothing.
func (s *Scheduler) agentJobsBeside(name string) (n int) {
	for other, f := range s.files {
		if other != name && profileOf(other) == profileOf(name) && f.owner.isAgent() && !s.spent(other, f) {
			n++
		}
	}
	return n
}

func (s *Scheduler) spent(name string, f *file) bool {
	if f.job == nil {
		return false
	}
	_, oneTime := f.job.schedule.(once)
	return oneTime && s.next(name, f).IsZero() && !s.busy(name) && s.now().Sub(s.positions[name].handled) >= agentGap
}

// earliestRerun returns when an agent may next have a job run, as far as its past says.
func (s *Scheduler) earliestRerun(ctx context.Context, name string) (earliest time.Time, _ error) {
	if f := s.files[name]; f != nil {
		earliest = s.notBefore(f.owner.NotBefore)
	}
	runs, err := store.Read(ctx, s.tables, func(q *db.Queries) ([]db.JobRun, error) { return q.Runs(ctx, name, 1) })
	if len(runs) > 0 {
		earliest = later(earliest, s.notBefore(runs[0].Started.Time().Add(agentGap)))
	}
	return earliest, err
}

// notBefore returns t, or zero if t is further off than agentGap, which means that the clock has gone back.
func (s *Scheduler) notBefore(t time.Time) time.Time {
	if t.Sub(s.clock.read()) > agentGap {
		return time.Time{}
	}
	return t
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
