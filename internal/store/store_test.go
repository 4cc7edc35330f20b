package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/record"
)

// A database is a Store on a file of its own, whose methods fail the test.
type database struct {
	*Store
	t    testing.TB
	path string
}

func open(t testing.TB) *database { return openAt(t, filepath.Join(t.TempDir(), "postern.db")) }

func openAt(t testing.TB, path string) *database {
	t.Helper()
	s, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() }) // The test may have closed it.
	return &database{s, t, path}
}

func (d *database) reopen() *database {
	d.t.Helper()
	must(d.t, d.Close())
	return openAt(d.t, d.path)
}

func (d *database) commit(c record.Change) {
	d.t.Helper()
	must(d.t, d.Commit(d.t.Context(), c))
}

func (d *database) exec(statement string) {
	d.t.Helper()
	_, err := d.conn.Conn.ExecContext(d.t.Context(), statement)
	must(d.t, err)
}

// column returns the values of a query with one column, joined by spaces.
func (d *database) column(query string) string {
	d.t.Helper()
	rows, err := d.conn.Conn.QueryContext(d.t.Context(), query)
	must(d.t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var v string
		must(d.t, rows.Scan(&v))
		values = append(values, v)
	}
	must(d.t, rows.Err())
	return strings.Join(values, " ")
}

// onDisk reports whether text lies anywhere in the files, free pages included.
func (d *database) onDisk(text string) bool {
	main, _ := os.ReadFile(d.path)
	log, _ := os.ReadFile(d.path + "-wal") // There may be none.
	return bytes.Contains(append(main, log...), []byte(text))
}

const general chat.ID = 7

func said(id chat.ID, text string) record.Message {
	return record.Message{
		Message:   chat.Message{ID: id, Channel: chat.Channel{ID: general}, Author: chat.Author{Kind: chat.Person, ID: 3, Name: "Ada"}, Text: text},
		Decisions: []chat.Decision{{Profile: "bob", Reason: chat.NotAddressed}},
	}
}

func received(messages ...record.Message) record.Change { return record.Change{Received: messages} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// value passes on the result of a read that cannot fail in a sound database.
func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, want one with %q", err, part)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %v, want %v", err, want)
	}
}

func wantPrivate(t testing.TB, path string) {
	t.Helper()
	wantEqual(t, filepath.Base(path), value(os.Stat(path)).Mode().Perm(), 0o600)
}

func TestTheFilesAreForTheirOwnerOnly(t *testing.T) {
	d := open(t)
	d.commit(received(said(1, "hello")))
	for _, suffix := range []string{"", "-wal", "-shm"} {
		wantPrivate(t, d.path+suffix)
	}
}

func TestFilesRestoredWithLoosePermissionsAreMadePrivate(t *testing.T) {
	d, path := open(t), filepath.Join(t.TempDir(), "postern.db")
	d.commit(received(said(1, "hello")))
	suffixes := []string{"", "-wal", "-shm"}
	for _, suffix := range suffixes {
		must(t, os.WriteFile(path+suffix, value(os.ReadFile(d.path+suffix)), 0o644))
	}
	wantEqual(t, "messages", openAt(t, path).column("SELECT text FROM messages"), "hello")
	for _, suffix := range suffixes {
		wantPrivate(t, path+suffix)
	}
}

func TestAPathIsNeverReadAsOptions(t *testing.T) {
	d := openAt(t, filepath.Join(t.TempDir(), "a 100%25 ü #1?mode=memory"))
	d.commit(received(said(1, "hello")))
	wantEqual(t, "the text is in that file", d.onDisk("hello"), true)
}

func TestANewerSchemaIsRefusedAndLeftAlone(t *testing.T) {
	d := open(t)
	d.exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	must(t, d.Close())
	before := value(os.ReadFile(d.path))

	_, err := Open(t.Context(), d.path)
	wantError(t, err, d.path, "a newer Postern", "schema 9999", "upgrade")
	wantEqual(t, "the file is unchanged", bytes.Equal(value(os.ReadFile(d.path)), before), true)
}

func TestAFileThatIsNoDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "postern.db"), strings.Repeat("notes\n", 100)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	_, err := Open(t.Context(), path)
	wantError(t, err, path, "not a database", "`postern backup`")
	wantEqual(t, "the file", string(value(os.ReadFile(path))), text)
}
