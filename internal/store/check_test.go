package store

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"postern/internal/record"
)

func TestAnyZeroedPageIsNamedAsCorruption(t *testing.T) {
	const pageSize = 4096
	d, ctx := open(t), t.Context()
	d.commit(everything())
	must(t, d.Check(ctx))
	must(t, Check(ctx, d.path))
	wantEqual(t, "free pages", d.column("PRAGMA freelist_count"), "0")
	must(t, d.Close())
	sound := value(os.ReadFile(d.path))
	for start := 0; start < len(sound); start += pageSize {
		path, damaged := filepath.Join(t.TempDir(), "postern.db"), slices.Clone(sound)
		clear(damaged[start:][:pageSize])
		must(t, os.WriteFile(path, damaged, 0o600))
		wantIs(t, Check(ctx, path), record.ErrCorrupt)
		s, err := Open(ctx, path)
		if err == nil {
			err = s.Check(ctx)
			wantEqual(t, "remembered", s.Corrupt(), true)
			must(t, s.Close())
		}
		wantIs(t, err, record.ErrCorrupt)
	}
}

// zeroRoot closes the database, zeroes the first page of a table or an index, and opens it again.
func (d *database) zeroRoot(name string) *database {
	var start int64
	must(d.t, d.conn.QueryRowContext(d.t.Context(), "SELECT (rootpage - 1) * 4096 FROM sqlite_schema WHERE name = ?", name).Scan(&start))
	must(d.t, d.Close())
	damaged := value(os.ReadFile(d.path))
	clear(damaged[start:][:4096])
	must(d.t, os.WriteFile(d.path, damaged, 0o600))
	return openAt(d.t, d.path)
}

func TestABackupThatEscapesTheDamageIsKeptAndNamesIt(t *testing.T) {
	d, to := open(t), filepath.Join(t.TempDir(), "copy.db")
	d.commit(received(said(1, "hello")))
	d = d.zeroRoot("turns_by_message") // The index of an empty table is not read.
	wantError(t, Backup(t.Context(), d.path, to), to+" is a sound copy", record.ErrCorrupt.Error())
	wantEqual(t, "the copy", openAt(t, to).history(1), []string{"hello"})
}

func TestReadsWritesAndBackupsNameCorruption(t *testing.T) {
	d, ctx := open(t), t.Context()
	d.commit(everything())
	d = d.zeroRoot("chains")
	wantEqual(t, "corrupt before any read", d.Corrupt(), false)
	wantIs(t, errorOf(d.Chain(ctx, "chain")), record.ErrCorrupt)
	wantEqual(t, "corrupt after a read", d.Corrupt(), true)
	wantIs(t, d.Commit(ctx, everything()), record.ErrCorrupt)
	wantIs(t, Backup(ctx, d.path, filepath.Join(t.TempDir(), "copy.db")), record.ErrCorrupt)
	d.commit(received(said(11, "the other tables still work")))
}
