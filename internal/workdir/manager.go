package workdir

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sync/semaphore"

	"postern/internal/chat"
	"postern/internal/confine"
	"postern/profiles"
)

// A Manager keeps the worktrees of one home. Any goroutine may use it.
type Manager struct {
	home     string
	environ  []string // Postern's own.
	settings func() *profiles.Set
	changing *semaphore.Weighted // Held while a worktree is made or removed.

	mu    sync.Mutex
	turns map[string]int // The open turns in each worktree, by its path.
}

// NewManager returns a Manager, which writes nothing until a thread needs a worktree.
func NewManager(home string, environ []string, settings func() *profiles.Set) *Manager {
	return &Manager{home: home, environ: environ, settings: settings, changing: semaphore.NewWeighted(1), turns: map[string]int{}}
}

func (m *Manager) dir() string { return filepath.Join(m.home, confine.WorktreesDir) }

// A Place is where a turn works. The zero Place is the profile's own folder.
type Place struct {
	Dir      string
	Writable []string // Dir and, for a worktree, its repository's .git.
	Branch   string   // Set for a worktree.
}

// locate returns the folder of AGENT_WORKDIR for an actor, and the path of its thread's worktree. Either
// may be "". Referees, council members and probes only give an opinion, so they stay in their own folders.
func (m *Manager) locate(p *profiles.Profile, a chat.Actor) (folder, worktree string) {
	if a.Kind != chat.TurnWork && a.Kind != chat.JobWork {
		return "", ""
	}
	if folder = folderFor(p, a.Channel); folder == "" || a.Channel.Parent == 0 || !HasWorktrees(p) {
		return folder, ""
	}
	return folder, filepath.Join(m.dir(), worktreeName(realPath(folder), a.Channel.ID))
}

// realPath follows links, so that profiles that spell a repository differently share its worktrees.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Dir returns the folder in which a profile works as an actor, or "" for its own. It makes nothing.
func (m *Manager) Dir(p *profiles.Profile, a chat.Actor) string {
	folder, worktree := m.locate(p, a)
	if worktree != "" {
		return worktree
	}
	return folder
}

// Enter returns the place for a turn, and makes the thread's worktree if that is
// missing. The worktree is not removed before leave, which must be called unless Enter fails.
func (m *Manager) Enter(ctx context.Context, p *profiles.Profile, a chat.Actor) (_ Place, leave func(), _ error) {
	folder, path := m.locate(p, a)
	if folder == "" {
		return Place{}, func() {}, nil
	}
	if err := checkFolder(p, folder); err != nil { // It may have changed since the profile was loaded.
		return Place{}, nil, err
	}
	if path == "" {
		return Place{Dir: folder, Writable: []string{folder}}, func() {}, nil
	}
	m.countTurn(path, 1)
	w, err := m.ensure(ctx, Worktree{Path: path, Repository: realPath(folder), Thread: a.Channel})
	if err != nil {
		m.countTurn(path, -1)
		return Place{}, nil, fmt.Errorf("make this thread's worktree: %w", err)
	}
	return Place{Dir: path, Writable: []string{path, gitDirOf(folder)}, Branch: w.Branch}, func() {
		_ = w.touch() // Otherwise the idle time counts from the turn's start.
		m.countTurn(path, -1)
	}, nil
}

func (m *Manager) countTurn(path string, change int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.turns[path] += change; m.turns[path] == 0 {
		delete(m.turns, path)
	}
}

func (m *Manager) hasTurn(path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.turns[path] > 0
}
