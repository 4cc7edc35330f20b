// Package council puts a question to other profiles in three rounds, names
// every member that fails with its cause, and leaves the transcript as a draft
// pull request. docs/deliberation.md has the rules.
package council

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/internal/work"
	"postern/profiles"
)

// A Core is what a council needs of the gateway, outside an activity.
type Core interface {
	Submit(ctx context.Context, t work.Trigger) error
	Outcome(ctx context.Context, turn string) (work.Outcome, error)
	Await(ctx context.Context, turn string) (work.Outcome, error)
	NoteBlocked(ctx context.Context, by chat.Actor, turnOrChain string) error
	Stop(ctx context.Context, turn, why string) (bool, error)
	Halts() []record.Halt
	Notify(ctx context.Context, p chat.Post, slot string) error
}

// A Service works for all the councils of a home. It is a work.Worker.
type Service struct {
	Settings func() *profiles.Set // Returns the settings in force.
	Store    *store.Store
	Core     Core
	// Targets returns where a synthesis could be built.
	Targets func(*profiles.Set) []Target
	// SandboxDir, if set, is a folder for a repository that stands in for every
	// council's checkout and remote. GitHub is then never called.
	SandboxDir string
	Log        *slog.Logger
	Tasks      *supervisor.Tasks

	opened   broadcast.Signal // Notified when a deliberation becomes Awaited.
	starting sync.Mutex       // Keeps two commands from claiming one deliberation.
	progress progress
}

// Warnings names the tasks that fail, and the members that cannot be asked.
func (s *Service) Warnings() []string {
	set, warnings := s.Settings(), s.Tasks.Warnings()
	for _, council := range councils(set) {
		for _, member := range membersOf(set, council) {
			if member.Failure != "" {
				warnings = append(warnings, fmt.Sprintf("the council %s lacks %s: %s", council.ID, member.label(), member.Failure))
			}
		}
	}
	return warnings
}

// councils returns the profiles that are councils.
func councils(set *profiles.Set) []*profiles.Profile {
	return slices.DeleteFunc(slices.Clone(set.Profiles), func(p *profiles.Profile) bool { return p.Adapter != Adapter })
}

// begin stores a new deliberation. The caller has filled in who asks what, and where.
func (s *Service) begin(ctx context.Context, council *profiles.Profile, d *Deliberation) error {
	if _, err := s.repoOf(council); err != nil {
		return err
	}
	set := s.Settings()
	d.Council, d.Began, d.Title = council.ID, time.Now(), titleOf(set.Redactor().Redact(d.fullQuestion()))
	d.Quorum, d.Members = keyQuorum.Get(council.Settings), membersOf(set, council)
	return s.save(ctx, d)
}

// deliberate runs the rounds, and publishes the transcript.
func (s *Service) deliberate(ctx context.Context, council *profiles.Profile, d *Deliberation, h work.Host) error {
	checkout, err := s.repoOf(council)
	if err != nil {
		return err
	}
	runner := &roundRunner{Deliberation: d, host: h, settings: s.Settings, save: s.save, checkout: checkout.dir}
	if err := runner.run(ctx); err != nil {
		return err
	}
	return s.publish(ctx, council, d)
}
