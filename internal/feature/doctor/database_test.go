package doctor_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/app"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/record"
)

func TestMain(m *testing.M) { harness.Main(m) }

// damagedHome returns a home whose database has zeros for the first page of a table.
func damagedHome(t *testing.T, table string) *harness.Rig {
	r := harness.NewParallel(t).Start()
	r.Stop()
	var page, size int64
	db := r.DB()
	assert.NoError(t, db.QueryRow("SELECT rootpage, page_size FROM sqlite_schema, pragma_page_size WHERE name = ?", table).Scan(&page, &size))
	assert.NoError(t, db.Close())
	file, err := os.OpenFile(filepath.Join(r.Home, "postern.db"), os.O_WRONLY, 0)
	assert.NoError(t, err)
	defer file.Close()
	_, err = file.WriteAt(make([]byte, size), (page-1)*size)
	assert.NoError(t, err)
	return r
}

func wantCorruptionNamed(t *testing.T, r *harness.Rig) {
	t.Helper()
	o := app.Options{Home: r.Home, Environ: r.Environ(), Version: "dev", Log: slog.New(slog.DiscardHandler)}
	status, err := app.Status(t.Context(), o)
	if text := fmt.Sprint(status, err); !strings.Contains(text, record.ErrCorrupt.Error()) {
		t.Errorf("status does not name the corruption:\n%s", text)
	}
	report := app.Doctor(t.Context(), o, false)
	if report.Healthy || !strings.Contains(report.String(), record.ErrCorrupt.Error()) {
		t.Errorf("doctor does not name the corruption:\n%s", report)
	}
}

func TestCorruptionIsNamedWithoutAGateway(t *testing.T) {
	for _, table := range []string{"links", "halts", "turns"} {
		t.Run(table, func(t *testing.T) { wantCorruptionNamed(t, damagedHome(t, table)) })
	}
}

func TestCorruptionIsNamedBesideAGatewayAndInItsLog(t *testing.T) {
	r := damagedHome(t, "links") // A start needs nothing from this table.
	r.Start()
	r.Until("the log to name the corruption", func() bool { return strings.Contains(r.Log(), "the database is corrupt") })
	wantCorruptionNamed(t, r)
}
