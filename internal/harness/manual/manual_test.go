package manual

import (
	"os"
	"path/filepath"
	"testing"
)

// failures records what would fail a test.
type failures struct {
	testing.TB
	count int
}

func (f *failures) Errorf(string, ...any) { f.count++ }

func TestCheck(t *testing.T) {
	const (
		stale   = "Before\n\n<!--generated:keys-->\n| Key |\n|---|\n| old |\n\n| Another table |\n"
		current = "Before\n\n<!--generated:keys-->\n| Key |\n|---|\n| `a\\|b`, `c` |\n\n| Another table |\n"
	)
	table := Table{Name: "keys", Header: []string{"Key"}, Rows: [][]string{{Code("a|b", "", "c")}}}
	for name, c := range map[string]struct {
		page, want string
		generate   bool
		failures   int
	}{
		"a current table passes":        {page: current, want: current},
		"a stale table fails":           {page: stale, want: stale, failures: 1},
		"a stale table is rewritten":    {page: stale, want: current, generate: true},
		"a page without a marker fails": {page: "Before\n", want: "Before\n", generate: true, failures: 1},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "page.md")
			if err := os.WriteFile(path, []byte(c.page), 0o600); err != nil {
				t.Fatal(err)
			}
			*generate = c.generate
			got := &failures{TB: t}
			table.Check(got, path)
			if page, _ := os.ReadFile(path); string(page) != c.want || got.count != c.failures {
				t.Errorf("got %d failures and the page %q; want %d and %q", got.count, page, c.failures, c.want)
			}
		})
	}
}
