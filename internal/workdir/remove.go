package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"postern/internal/proc"
)

// A State is what a worktree holds that keeps it from being removed.
type State struct {
	Uncommitted int  `json:"uncommitted"` // Files that are changed or new, or whose changes git was told to overlook.
	Unmerged    int  `json:"unmerged"`    // Commits that the base branch lacks.
	Submodules  bool `json:"submodules"`  // Some are checked out. Postern does not look into them.
	InUse       bool `json:"in_use"`      // A turn or any process works in it.
	Missing     bool `json:"missing"`     // Its folder is gone. The thread's next turn makes it again.
}

func (s State) holdsWork() bool { return s.Uncommitted+s.Unmerged > 0 || s.Submodules }

// Inspect asks git what a worktree holds.
func (m *Manager) Inspect(ctx context.Context, w Worktree) (s State, err error) {
	s.Missing = w.missing()
	if s.InUse, err = proc.AnyWorksIn(realPath(w.Path)); err != nil {
		return s, err
	}
	s.InUse = s.InUse || m.hasTurn(w.Path)
	var g *git
	tips := []string{"refs/heads/" + w.Branch}
	if s.Missing {
		g = m.inRepository(ctx, w)
	} else {
		g, tips = m.inWorktree(ctx, w), append(tips, "HEAD") // An agent may have left the branch.
		s.Uncommitted = len(g.list("status", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty"))
		for _, entry := range g.list("ls-files", "-z", "--stage", "-v") { // TAG MODE OBJECT STAGE, a tab, and the name.
			about, name, _ := strings.Cut(entry, "\t")
			tag, about, _ := strings.Cut(about, " ")
			if strings.HasPrefix(about, submoduleMode) {
				s.Submodules = s.Submodules || !isEmpty(filepath.Join(w.Path, name))
			} else if slices.Contains(unwatchedTags, tag) && !isEmpty(filepath.Join(w.Path, name)) {
				s.Uncommitted++
			}
		}
	}
	s.Unmerged = len(strings.Fields(g.run(slices.Concat([]string{"rev-list", "--ignore-missing"}, tips, []string{"--not"}, g.mergeTargets(w), []string{"--"})...)))
	return s, g.err
}

// submoduleMode is a submodule's mode in git's index.
const submoduleMode = "160000"

// unwatchedTags mark the files whose changes git status does not report: assume-unchanged, skip-worktree, and both.
var unwatchedTags = []string{"h", "S", "s"}

// RemoveIdle removes the worktrees that have had no turn since a time, with
// their branches, unless they are in use or hold work. It returns those that it removed.
func (m *Manager) RemoveIdle(ctx context.Context, since time.Time) (removed []Worktree, _ error) {
	all, err := m.All()
	for _, w := range all {
		if gone, failed := m.removeIfIdle(ctx, w.Path, since); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", w.Path, failed))
		} else if gone {
			removed = append(removed, w)
		}
	}
	return removed, err
}

func (m *Manager) removeIfIdle(ctx context.Context, path string, since time.Time) (removed bool, _ error) {
	if err := m.changing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer m.changing.Release(1)
	w, err := readRecord(path) // A turn may have come and gone during the wait.
	if err != nil || w.LastUsed.After(since) {
		return false, err
	}
	if w.missing() && isEmpty(w.Repository) { // Both were deleted by hand.
		return true, os.Remove(w.record())
	}
	if s, err := m.Inspect(ctx, w); err != nil || s.InUse || s.holdsWork() {
		return false, err
	}
	w.Ready = false // After a crash, a folder that is half deleted must not pass for uncommitted work.
	if err := w.save(); err != nil {
		return false, err
	}
	if err := m.deleteFolder(ctx, w); err != nil {
		return false, err
	}
	g := m.inRepository(ctx, w)
	if g.commitOf("refs/heads/"+w.Branch) != "" {
		g.run("branch", "--delete", "--force", w.Branch) // Without --force, git would compare it only with HEAD.
	}
	if g.err != nil {
		return false, g.err
	}
	return true, os.Remove(w.record())
}
