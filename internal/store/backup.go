package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

// Backup copies the database at path, which may be in use, to a new file that
// only its owner can read. If the database is corrupt, the error says so. The copy
// is then kept only if it is sound, which it is if copying needed no damaged page.
func Backup(ctx context.Context, path, to string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("there is no database to copy: %w", err)
	}
	to, err := filepath.Abs(to) // SQLite gives some relative names a meaning, such as ":memory:".
	if err != nil {
		return err
	}
	f, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w; name a new file in a folder that exists", err)
	}
	db := connect(path, url.Values{"mode": {"ro"}})
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", to)
	if err = errors.Join(err, f.Sync(), f.Close(), db.Close()); err == nil {
		err = Check(ctx, to)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("copy %s: %w", path, classify(err)), os.Remove(to))
	}
	if err := Check(ctx, path); err != nil {
		return fmt.Errorf("%s is a sound copy, but the original fails its check: %w", to, err)
	}
	return nil
}
