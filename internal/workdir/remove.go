package workdir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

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
		return true, os.Remove(w.recordPath())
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
	return true, os.Remove(w.recordPath())
}
