package workdir

import (
	"context"

	"postern/profiles"
)

// Folders returns the folders of a profile's AGENT_WORKDIR.
func Folders(p *profiles.Profile) (folders []string) {
	for _, m := range mappingsOf(p) {
		folders = append(folders, m.path(p))
	}
	return folders
}

// HasWorktrees reports whether a profile works in a worktree when it is in a thread.
func HasWorktrees(p *profiles.Profile) bool {
	return mappingsOf(p) != nil && keyWorktree.Get(p.Settings) == perThread
}

// CheckClone reports why a worktree could not begin from a clone. Unlike Validate, it runs git.
func (m *Manager) CheckClone(ctx context.Context, folder string) error {
	g := m.inRepository(ctx, Worktree{Repository: realPath(folder)})
	if g.commitOf("HEAD") == "" && g.err == nil {
		return errNoCommit(folder)
	}
	return g.err
}
