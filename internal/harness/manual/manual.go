// Package manual keeps the tables of the manual that are generated from
// declarations. A test builds a [Table] and checks the page against it;
// `make generate` runs the same tests with -generate, which rewrites the page.
package manual

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var generate = flag.Bool("generate", false, "rewrite the manual's generated tables")

// A Table stands in a page after the line <!--generated:NAME-->, and ends at the next empty line.
type Table struct {
	Name   string
	Header []string
	Rows   [][]string
}

// Check fails the test unless the page at path has the table. With -generate it writes the table there.
func (table Table) Check(t testing.TB, path string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, err := table.replaceIn(string(page))
	switch {
	case err != nil:
		t.Errorf("%s: %v", path, err)
	case want == string(page):
	case *generate:
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s: the table %s differs from its declarations; edit those, not the table, and run `make generate`", path, table.Name)
	}
}

func (table Table) replaceIn(page string) (string, error) {
	marker := "<!--generated:" + table.Name + "-->\n"
	before, rest, found := strings.Cut(page, marker)
	if !found {
		return "", fmt.Errorf("add the line %s where that table belongs", strings.TrimSpace(marker))
	}
	for strings.HasPrefix(rest, "|") {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	var text strings.Builder
	text.WriteString(row(table.Header) + strings.Repeat("|---", len(table.Header)) + "|\n")
	for _, cells := range table.Rows {
		text.WriteString(row(cells))
	}
	return before + marker + text.String() + rest, nil
}

func row(cells []string) string {
	var line strings.Builder
	for _, cell := range cells {
		line.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
	}
	return line.String() + "|\n"
}

// Code writes each value as code, with commas between them. It leaves out empty values.
func Code(values ...string) string {
	var spans []string
	for _, value := range values {
		if value != "" {
			spans = append(spans, "`"+value+"`")
		}
	}
	return strings.Join(spans, ", ")
}
