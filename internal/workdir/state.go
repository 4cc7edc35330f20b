package workdir

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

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
