package test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness/assert"
)

func TestAZeroedPageIsNamedAsCorruptionWithTheWayToRestore(t *testing.T) {
	const named = "the database is corrupt; stop Postern, move postern.db"
	// Whether `postern run` can start with the first page of each table or index zeroed.
	for name, starts := range map[string]bool{"chains": true, "messages_by_channel": true, "outbox": false, "sqlite_schema": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t).Start()
			backup, path := filepath.Join(t.TempDir(), "copy.db"), filepath.Join(r.Home, "postern.db")
			r.Postern("backup", backup)
			r.Stop()
			zeroFirstPage(t, path, name)

			output := func(args ...string) string {
				out, _ := r.Command(args...).CombinedOutput() // Most fail.
				return string(out)
			}
			diagnose := func() {
				assert.Contains(t, output("doctor", "--no-prompts"), "FAIL", "check "+path, named)
				assert.Contains(t, output("status"), named)
				assert.Contains(t, output("backup", filepath.Join(t.TempDir(), "copy.db")), named)
			}
			diagnose()
			if starts {
				r.Start()
				r.Until("the log to name the corruption", func() bool { return strings.Contains(r.Log(), named) })
				diagnose()
				r.Stop()
			} else {
				assert.Contains(t, output("run"), named)
			}

			for _, suffix := range []string{"-wal", "-shm"} {
				assert.NoError(t, os.RemoveAll(path+suffix))
			}
			assert.NoError(t, os.Rename(backup, path))
			assert.NotContains(t, r.Start().Postern("status"), "corrupt")
		})
	}
}

func zeroFirstPage(t *testing.T, path, name string) {
	db, err := sql.Open("sqlite3", path)
	assert.NoError(t, err)
	var page, size int64
	assert.NoError(t, db.QueryRow("SELECT coalesce((SELECT rootpage FROM sqlite_schema WHERE name = ?), 1), page_size FROM pragma_page_size", name).Scan(&page, &size))
	assert.NoError(t, db.Close())
	data, err := os.ReadFile(path)
	assert.NoError(t, err)
	clear(data[(page-1)*size:][:size])
	assert.NoError(t, os.WriteFile(path, data, 0o600))
}
