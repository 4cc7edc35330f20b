package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/record"
)

func TestABackupTakenDuringWritesHoldsWholeChanges(t *testing.T) {
	d := open(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var writer errgroup.Group
	wrote := make(chan struct{})
	writer.Go(func() (err error) {
		defer close(wrote)
		for i := 0; err == nil && ctx.Err() == nil; i++ {
			err = d.Commit(ctx, exchange(fmt.Sprint(i), time.Duration(i)*time.Hour, record.Waiting))
			if i == 0 {
				wrote <- struct{}{}
			}
		}
		return err
	})
	<-wrote
	to := filepath.Join(t.TempDir(), "copy.db")
	err := Backup(ctx, d.path, to)
	stop()
	must(t, writer.Wait())
	must(t, err)

	wantPrivate(t, to)
	backup := openAt(t, to)
	wantEqual(t, "integrity", backup.column("PRAGMA integrity_check"), "ok")
	wantEqual(t, "the first turn", backup.column("SELECT id FROM turns ORDER BY seq LIMIT 1"), "0")
	wantEqual(t, "messages beside turns", backup.column("SELECT text FROM messages ORDER BY 1"), backup.column("SELECT id FROM turns ORDER BY 1"))
}

func TestABackupGoesToTheFileNamed(t *testing.T) {
	d := open(t)
	d.commit(received(said(1, "hello")))
	must(t, d.Close())
	t.Chdir(t.TempDir())
	for _, name := range []string{"it's a copy.db", "file:copy.db", ":memory:"} {
		must(t, Backup(t.Context(), d.path, name))
		wantEqual(t, name, openAt(t, value(filepath.Abs(name))).history(1), []string{"hello"})
	}
}

func TestAFailedBackupOverwritesNothingAndLeavesNothing(t *testing.T) {
	d, dir := open(t), t.TempDir()
	notes, to := filepath.Join(dir, "notes"), filepath.Join(dir, "copy.db")
	must(t, os.WriteFile(notes, []byte("not a database"), 0o600))

	wantError(t, Backup(t.Context(), d.path, notes), notes, "name a new file")
	wantError(t, Backup(t.Context(), filepath.Join(dir, "none.db"), to), "no database to copy")
	wantError(t, Backup(t.Context(), notes, to), notes, "not a database")
	wantEqual(t, "files", value(filepath.Glob(filepath.Join(dir, "*"))), []string{notes})
	wantEqual(t, "notes", string(value(os.ReadFile(notes))), "not a database")
}
