package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"postern/internal/proc"
)

// sweeping serialises sweeps, or one would take the other's lock for a sign that a folder is in use.
var sweeping sync.Mutex

// prefix starts the names of the folders of one profile, so that a sweep
// touches neither another profile's nor another home's.
func prefix(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("postern-%x-", sum[:6])
}

// Sweep deletes the folders that were made for dir and that no living Postern
// holds, after killing the processes that were given them.
func Sweep(dir string) error {
	sweeping.Lock()
	defer sweeping.Unlock()
	temp, err := tempDir()
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(temp) // If it cannot be used, New says so.
	ours := prefix(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ours) {
			err = errors.Join(err, sweep(filepath.Join(temp, entry.Name())))
		}
	}
	return err
}

func sweep(path string) error {
	held, err := lock(path)
	if err != nil {
		return nil // It is in use, or another user's.
	}
	defer held.Close()
	if err := proc.KillMarked(variable(path)); err != nil {
		return fmt.Errorf("stop the agent that an earlier run left behind: %w", err)
	}
	_ = os.RemoveAll(path) // Files that cannot be deleted are no reason to refuse turns.
	return nil
}
