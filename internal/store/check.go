package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"postern/internal/record"
)

// Check reads the whole database at path, which may be in use, and changes
// nothing. If the file is damaged, the error wraps record.ErrCorrupt.
func Check(ctx context.Context, path string) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil // Postern has not run yet.
	}
	file := connect(path, url.Values{"mode": {"ro"}})
	if err := errors.Join(quickCheck(ctx, file), file.Close()); err != nil {
		return fmt.Errorf("check %s: %w", path, classify(err))
	}
	return nil
}

// Check is like the function Check, and Corrupt reports what it finds. It has
// a connection of its own, so it holds up no message.
func (s *Store) Check(ctx context.Context) error {
	// Emptying the write-ahead log would wait for this reader, and hold up messages meanwhile.
	s.checkpoints.running.Lock()
	defer s.checkpoints.running.Unlock()
	return s.failure("check "+s.path, quickCheck(ctx, s.db))
}

// Corrupt reports whether any call so far has found the database file damaged.
func (s *Store) Corrupt() bool { return s.corrupt.Load() }

func quickCheck(ctx context.Context, file *sql.DB) error {
	var finding string
	if err := file.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&finding); err != nil || finding == "ok" {
		return err
	}
	return fmt.Errorf("%s: %w", strings.TrimPrefix(finding, "*** in database main ***\n"), record.ErrCorrupt)
}
