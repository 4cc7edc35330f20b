package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ensure returns the worktree at want.Path, which it makes if that is new, was removed, or was deleted by hand.
func (m *Manager) ensure(ctx context.Context, want Worktree) (Worktree, error) {
	if err := m.changing.Acquire(ctx, 1); err != nil {
		return want, context.Cause(ctx)
	}
	defer m.changing.Release(1)
	w, err := readRecord(want.Path)
	switch isNew := errors.Is(err, fs.ErrNotExist); {
	case isNew && !isEmpty(want.Path):
		return w, errDetached(want)
	case isNew:
		w = want
		w.Branch = branchName(w.Thread)
	case err != nil:
		return w, err
	case !w.missing() && !w.attached():
		return w, errDetached(w)
	case !w.missing():
		return w, w.touch()
	}
	return w, m.create(ctx, w)
}

func errDetached(w Worktree) error {
	return fmt.Errorf("%s has files, but is no longer a worktree of %s; move the folder away, and ask again", w.Path, w.Repository)
}

func errNoCommit(repository string) error {
	return fmt.Errorf("%s has no commit to begin from; make one there, as with `git commit --allow-empty -m Start`", repository)
}

// attached reports whether the folder and the repository still know of each other.
func (w Worktree) attached() bool {
	_, err := os.Stat(gitDirOf(w.Path))
	return err == nil && w.registered()
}

// registered reports whether the repository lists the worktree.
func (w Worktree) registered() bool {
	_, err := os.Stat(filepath.Join(gitDirOf(w.Repository), "worktrees", filepath.Base(w.Path)))
	return err == nil
}

// create checks out the worktree's branch. A new branch begins at the repository's HEAD.
func (m *Manager) create(ctx context.Context, w Worktree) error {
	g := m.inRepository(ctx, w)
	head, isNewBranch := g.commitOf("HEAD"), g.commitOf("refs/heads/"+w.Branch) == ""
	if isNewBranch || w.Start == "" {
		w.Start, w.Base = head, g.run("branch", "--show-current")
	}
	if g.err != nil {
		return g.err
	}
	if w.Start == "" {
		return errNoCommit(w.Repository)
	}
	w.Ready = false
	if err := errors.Join(os.MkdirAll(m.dir(), 0o700), w.save()); err != nil {
		return err
	}
	if err := m.deleteFolder(ctx, w); err != nil {
		return err
	}
	if err := os.Mkdir(w.Path, 0o700); err != nil {
		return err
	}
	if g = m.inRepository(ctx, w, w.Path); isNewBranch {
		g.run("branch", "--no-track", w.Branch, w.Start)
	}
	// A confined agent cannot see the other threads' worktrees, so without the lock its `git gc` would prune them.
	if g.run("worktree", "add", "--quiet", "--lock", "--no-checkout", w.Path, w.Branch); g.err != nil {
		return g.err
	}
	g = m.inWorktree(ctx, w) // The config may have filters that apply only there.
	if g.run("reset", "--quiet", "--hard", "--no-recurse-submodules"); g.err != nil {
		return g.err
	}
	w.Ready = true
	return w.save()
}

// deleteFolder deletes a worktree's folder, whatever it holds, and has the repository forget it.
func (m *Manager) deleteFolder(ctx context.Context, w Worktree) error {
	if err := os.RemoveAll(w.Path); err != nil || !w.registered() {
		return err
	}
	g := m.inRepository(ctx, w)
	g.run("worktree", "remove", "--force", "--force", filepath.Base(w.Path)) // Twice, for the lock.
	return g.err
}
