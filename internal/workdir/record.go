package workdir

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"postern/internal/atomicfile"
	"postern/internal/chat"
)

const (
	recordExtension = ".json"
	// maxSlug is how many characters of a title go into a name.
	maxSlug = 40
)

// A Worktree is one thread's checkout of one repository. Its record is a file
// beside its folder, where no confined agent sees it. So the two stay together when
// the database is restored from a backup, or is thrown away as the sandbox's is.
type Worktree struct {
	Path       string       `json:"-"`
	LastUsed   time.Time    `json:"-"` // The record's time of modification.
	Thread     chat.Channel `json:"thread"`
	Repository string       `json:"repository"`
	Branch     string       `json:"branch"`
	Base       string       `json:"base"`  // The branch that it began from, or "" for a detached HEAD.
	Start      string       `json:"start"` // The commit that it began from.
	// Ready is false while git fills the folder, so that a crash leaves no half checkout in use.
	Ready bool `json:"ready"`
}

func worktreeName(repository string, thread chat.ID) string {
	sum := sha256.Sum256([]byte(repository))
	return fmt.Sprintf("%s%x", threadPrefix(thread), sum[:4])
}

func threadPrefix(thread chat.ID) string { return thread.String() + "-" }

var notInSlug = regexp.MustCompile(`[^\pL\pN]+`)

// branchName keeps only a title's letters and digits, which mean nothing to git or to a shell.
func branchName(thread chat.Channel) string {
	slug := []rune(strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(thread.Name), "-"), "-"))
	words := strings.TrimSuffix(string(slug[:min(len(slug), maxSlug)]), "-")
	return "postern/" + strings.TrimPrefix(words+"-"+thread.ID.String(), "-")
}

func (w Worktree) recordPath() string { return w.Path + recordExtension }

func readRecord(path string) (Worktree, error) {
	w := Worktree{Path: path}
	info, err := os.Stat(w.recordPath())
	if err != nil {
		return w, err
	}
	data, err := os.ReadFile(w.recordPath())
	if err != nil {
		return w, err
	}
	if err := json.Unmarshal(data, &w); err != nil {
		return w, fmt.Errorf("%s is damaged (%w); save the work in %s, and delete both", w.recordPath(), err, path)
	}
	w.LastUsed = info.ModTime()
	return w, nil
}

func (w Worktree) save() error {
	data, _ := json.Marshal(w) // It cannot fail.
	return atomicfile.Write(w.recordPath(), data)
}

func (w Worktree) touch() error { return os.Chtimes(w.recordPath(), time.Time{}, time.Now()) }

// missing reports whether the checkout is gone, or was never finished.
func (w Worktree) missing() bool { return !w.Ready || isEmpty(w.Path) }

// isEmpty reports whether a path is missing or is a folder with nothing in it.
func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0
}

// All returns the worktrees, oldest thread first, and an error for those whose record cannot be read.
func (m *Manager) All() ([]Worktree, error) { return m.withPrefix("") }

// InThread is like All, for one thread.
func (m *Manager) InThread(thread chat.ID) ([]Worktree, error) {
	return m.withPrefix(threadPrefix(thread))
}

// withPrefix selects worktrees by their names, since a damaged record does not say whose it is.
func (m *Manager) withPrefix(prefix string) (all []Worktree, err error) {
	entries, err := os.ReadDir(m.dir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, isRecord := strings.CutSuffix(entry.Name(), recordExtension)
		if !isRecord || !strings.HasPrefix(name, prefix) {
			continue
		}
		if w, failed := readRecord(filepath.Join(m.dir(), name)); failed == nil {
			all = append(all, w)
		} else if !errors.Is(failed, fs.ErrNotExist) { // It has just been removed.
			err = errors.Join(err, failed)
		}
	}
	return all, err
}
