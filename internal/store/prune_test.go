package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/chat"
	"postern/internal/record"
)

const day = 24 * time.Hour

// exchange returns a message of some age with its chain and turn, all called name.
func exchange(name string, age time.Duration, state record.TurnState) record.Change {
	at := time.Now().Add(-age)
	m := said(chat.IDAt(at), name)
	m.Chain, m.Decisions[0].Profile = name, name
	return record.Change{
		Received: []record.Message{m},
		Chains:   []record.Chain{{ID: name, Updated: at}},
		Turns:    []record.Turn{{ID: name, Chain: name, Profile: "bob", Message: m.ID, State: state, Started: at, Updated: at}},
		Links:    []record.Link{{Channel: general, Bot: m.ID, Chain: name, At: at}},
	}
}

func (d *database) prune(keep time.Duration) int64 {
	return value(d.Prune(d.t.Context(), time.Now().Add(-keep)))
}

func TestPruningKeepsWhatIsRecentOrUnfinished(t *testing.T) {
	d := open(t)
	d.commit(exchange("held", 41*day, record.Held))
	d.commit(exchange("forgotten", 40*day, record.Replied))
	d.commit(exchange("recent", 29*day, record.Replied))
	d.history(5) // A copy in memory must not outlive the record.
	wantEqual(t, "pruned", d.prune(30*day), 3)
	wantEqual(t, "history", d.history(5), []string{"held", "recent"})
	wantEqual(t, "turns", d.column("SELECT id FROM turns ORDER BY id"), "held recent")
	wantEqual(t, "chains", d.column("SELECT id FROM chains ORDER BY id"), "held recent")
	wantEqual(t, "links", d.column("SELECT chain FROM links"), "recent")
	wantEqual(t, "pruned again", d.prune(30*day), 0)
}

func TestPrunedTextLeavesTheDisk(t *testing.T) {
	const count = 1234 // More than one transaction's worth.
	d, first := open(t), chat.IDAt(time.Now().Add(-2*day))
	var old []record.Message
	for i := range chat.ID(count) {
		old = append(old, said(first+i, "a private matter"))
	}
	d.commit(received(old...))
	wantEqual(t, "on disk before", d.onDisk("private"), true)
	wantEqual(t, "pruned", d.prune(day), count)
	wantEqual(t, "on disk after", d.onDisk("private"), false)
	wantEqual(t, "cursor", value(d.Cursors(t.Context()))[general], first+count-1)
}

func TestAShortRetentionDoesNotRefillTheHourlyBudget(t *testing.T) {
	d := open(t)
	d.commit(exchange("counted", 10*time.Minute, record.Replied))
	d.prune(time.Minute)
	wantEqual(t, "history", d.history(5), nil)
	wantEqual(t, "turns this hour", value(d.CountedTurns(t.Context(), "bob", time.Now().Add(-time.Hour))), 1)
}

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

func TestPruningKeepsTheSlotsOfAnOpenTurn(t *testing.T) {
	d := open(t)
	d.commit(exchange("open", 2*day, record.Running))
	d.commit(record.Change{Slots: []record.Slot{{Name: "open", Message: 1}, {Name: "open/remark/0", Message: 2}, {Name: "over/remark/0", Message: 3}}})
	d.column("UPDATE slots SET updated = 0 RETURNING name")
	d.prune(day)
	wantEqual(t, "slots", d.column("SELECT name FROM slots ORDER BY name"), "open open/remark/0")
}
