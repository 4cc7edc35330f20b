// Package worktrees shows the threads' git worktrees, with `postern worktrees`
// and /diff, and removes those that are idle.
package worktrees

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/node/remote"
	"postern/internal/supervisor"
	"postern/internal/workdir"
	"postern/profiles"
)

// sweepEvery is how often idle worktrees are looked for, besides at each reload.
const sweepEvery = time.Hour

// A Service is the feature. Any goroutine may use it.
type Service struct {
	Manager   *workdir.Manager
	Settings  func() *profiles.Set
	Directory func() *chat.Directory
	Channels  func() []chat.Channel // Empty while Postern is not connected.
	Nodes     *remote.Hub           // Nil unless nodes can connect.
	Tasks     *supervisor.Tasks
	Log       *slog.Logger

	reloaded broadcast.Signal
}

// Run removes idle worktrees until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	s.Tasks.Repeat(ctx, "remove an idle worktree", sweepEvery, &s.reloaded, s.sweep)
	return nil
}

// Reload applies a new POSTERN_WORKTREE_IDLE at once.
func (s *Service) Reload() { s.reloaded.Notify() }

func (s *Service) sweep(ctx context.Context) error {
	idle := workdir.KeyIdle.Get(s.Settings().Settings)
	if idle == 0 {
		return nil
	}
	removed, err := s.Manager.RemoveIdle(ctx, time.Now().Add(-idle))
	for _, w := range removed {
		s.Log.Info("removed an idle worktree", "path", w.Path, "thread", w.Thread.ID)
	}
	return err
}

// Warnings names the worktrees that cannot be removed, and the misspelt channels in AGENT_WORKDIR.
func (s *Service) Warnings() []string {
	warnings, known := s.Tasks.Warnings(), s.Channels()
	if len(known) == 0 {
		return warnings
	}
	for _, p := range s.Settings().Profiles {
		for _, name := range workdir.UnknownChannels(p, known) {
			warnings = append(warnings, fmt.Sprintf("the AGENT_WORKDIR of %s has a folder for %q, which is no channel that Postern sees; correct the name", p.ID, name))
		}
	}
	return warnings
}
