package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/proc"
)

// A Diff is all that a worktree has changed since it left its base branch, committed or not.
type Diff struct {
	Summary string // As in "2 files changed, 5 insertions(+)". It is empty if nothing has changed.
	Patch   []byte
	// NamesOnly means that the changes are too large to send, so Patch only lists the files.
	NamesOnly bool
}

// Diff changes nothing in the worktree or in its index, so agents may be at work meanwhile.
func (m *Manager) Diff(ctx context.Context, w Worktree) (d Diff, _ error) {
	if w.missing() {
		return d, fmt.Errorf("the folder of this thread's worktree is gone; the next turn here checks out %s again", w.Branch)
	}
	scratch, err := os.MkdirTemp("", "postern-diff-")
	if err != nil {
		return d, err
	}
	defer os.RemoveAll(scratch)

	// git diff shows only the files that an index knows, so the new ones go into an index of our own.
	g := m.inWorktree(ctx, w)
	untracked := g.list("ls-files", "-z", "--others", "--exclude-standard")
	staged := g.list("diff-index", "-z", "--cached", "--name-only", "--diff-filter=A", "HEAD", "--")
	files := slices.DeleteFunc(append(untracked, staged...), func(name string) bool {
		info, err := os.Lstat(filepath.Join(w.Path, name))
		return err != nil || info.IsDir() // git add would refuse a file that is gone, or a nested repository.
	})
	g.command.Shared = []string{scratch}
	g.setenv("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if g.run("read-tree", "HEAD"); len(files) > 0 {
		g.pipe(strings.Join(files, "\x00"), "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	base := g.run(append([]string{"merge-base", "HEAD"}, g.mergeTargets(w)...)...)
	diff := func(format ...string) string {
		return g.pipe("", slices.Concat([]string{
			"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short",
		}, format, []string{base, "--"})...)
	}
	d.Summary, d.Patch = strings.TrimSpace(diff("--shortstat")), []byte(diff("--patch"))
	if errors.Is(g.err, proc.ErrOutputLimit) && d.Summary != "" {
		g.err = nil
		d.Patch, d.NamesOnly = []byte(diff("--numstat")), true
	}
	return d, g.err
}
