package store

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/migrations"
)

// openReleased opens a database that was left at schema 7 with the rows of some statements.
func openReleased(t *testing.T, statements string) *database {
	path := filepath.Join(t.TempDir(), "postern.db")
	old := connect(path, url.Values{"_journal_mode": {"WAL"}})
	value(value(goose.NewProvider(goose.DialectSQLite3, old, migrations.FS)).UpTo(t.Context(), 7))
	value(old.ExecContext(t.Context(), statements))
	must(t, old.Close())
	return openAt(t, path)
}

// fill stores 1,000 old messages, each decided differently by 100 profiles, and a recent message.
func (d *database) fill() {
	batch := make([]record.Message, 1000)
	for i := range batch {
		batch[i] = said(ago(2*day)+chat.ID(i), "a private matter")
		batch[i].Decisions = decisionsOf(100)
		batch[i].Decisions[i%100].Reason, batch[i].Decisions[i/100].Addressed = chat.Addressed, true
	}
	d.commit(received(batch...))
	d.commit(received(said(ago(0), "recent")))
}

func (d *database) megabytes() int64 {
	return (value(os.Stat(d.path)).Size() + value(os.Stat(d.path+"-wal")).Size()) / 1e6
}

func TestPruningGivesTheSpaceBack(t *testing.T) {
	for name, d := range map[string]*database{"new": open(t), "released": openReleased(t, "SELECT 1")} {
		for round := range 2 { // A released file is converted in the first.
			d.fill()
			wantEqual(t, name+" is large", d.megabytes() >= 4, true)
			d.prune(day)
			wantEqual(t, fmt.Sprint(name, " in round ", round), d.megabytes(), 0)
		}
		wantEqual(t, "history", d.history(5), []string{"recent", "recent"})
		wantEqual(t, "auto_vacuum", d.column("PRAGMA auto_vacuum"), fmt.Sprint(incrementalVacuum))
		wantEqual(t, "integrity", d.column("PRAGMA integrity_check"), "ok")
	}
}

func TestANewFileNeedsNoConversion(t *testing.T) {
	wantEqual(t, "auto_vacuum", open(t).column("PRAGMA auto_vacuum"), fmt.Sprint(incrementalVacuum))
}

func TestAReleasedFileIsPrunedButNotConvertedOnAFullDisk(t *testing.T) {
	d := openReleased(t, "SELECT 1")
	d.fill()
	d.freeBytes = func(string) (int64, error) { return 1 << 20, nil }
	wantError(t, errorOf(d.Prune(t.Context(), ago(day).Time())), d.path, "17 MiB free, not 1")
	wantEqual(t, "history", d.history(5), []string{"recent"})
	wantEqual(t, "pruned text on disk", d.onDisk("private"), false)

	d.freeBytes = freeBytes
	d.prune(day)
	wantEqual(t, "megabytes once there is room", d.megabytes(), 0)
}

func TestACorruptFileIsNotRebuilt(t *testing.T) {
	d := openReleased(t, "SELECT 1")
	d.fill()
	d = d.zeroRoot("turns_by_message")
	wantIs(t, errorOf(d.Prune(t.Context(), ago(day).Time())), record.ErrCorrupt)
	d.prune(day)
	wantEqual(t, "auto_vacuum", d.column("PRAGMA auto_vacuum"), "0")
	wantEqual(t, "history", d.history(5), []string{"recent"})
}

func TestShutdownDoesNotWaitForARebuild(t *testing.T) {
	d := openReleased(t, "SELECT 1")
	d.fill()
	ctx, stop := context.WithCancel(t.Context())
	d.freeBytes = func(path string) (int64, error) { stop(); return freeBytes(path) }
	wantIs(t, errorOf(d.Prune(ctx, ago(day).Time())), context.Canceled)
	wantEqual(t, "auto_vacuum", d.column("PRAGMA auto_vacuum"), "0")
	d.commit(received(said(ago(0)+1, "later")))
	wantEqual(t, "history", d.history(5), []string{"recent", "later"})
}

func TestPruningAfterSchema7KeepsWhatIsInUse(t *testing.T) {
	recent := ago(0)
	d := openReleased(t, fmt.Sprintf(`
		INSERT INTO verdicts VALUES (1, '[{"profile":"old"}]'), (2, '[{"profile":"bob"}]'), (3, '[{"profile":"unused"}]');
		INSERT INTO messages SELECT column1, 7, 'person', 3, 'Ada', '', 'hello', NULL, '', 0, column2 FROM (VALUES (1, 1), (2, 2), (%d, 2));
		INSERT INTO slots VALUES ('board/7', 1, 0), ('unvetted/7', 2, 0), ('gone/ended', 3, 0), ('approval', 4, 0)`, recent))
	d.prune(day)
	wantEqual(t, "verdicts", d.column("SELECT id FROM verdicts"), "2")
	wantEqual(t, "decisions", value(d.Message(t.Context(), recent)).Decisions, []chat.Decision{{Profile: "bob"}})
	wantEqual(t, "slots", d.column("SELECT name FROM slots ORDER BY name"), "board/7 unvetted/7")
}
