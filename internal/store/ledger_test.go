package store

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"

	"postern/migrations"
)

func TestAnUpgradeCarriesTheDaysTokensIntoTheLedger(t *testing.T) {
	path := filepath.Join(t.TempDir(), "postern.db")
	old := connect(path, url.Values{})
	value(value(goose.NewProvider(goose.DialectSQLite3, old, migrations.FS)).UpTo(t.Context(), 7))
	value(old.ExecContext(t.Context(), "INSERT INTO route_tokens VALUES ('bob', 86400000, 1234)"))
	value(0, old.Close())

	s := value(Open(t.Context(), path))
	defer s.Close()
	got := value(Query(s, func(c DBTX) (row string, err error) {
		err = c.QueryRowContext(t.Context(), "SELECT concat_ws(' ', route, at, fresh + cached + output, cost IS NULL, source) FROM ledger").Scan(&row)
		return row, err
	}))
	if want := "bob 86400000 1234 1 unknown"; got != want {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}
