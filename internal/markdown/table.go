package markdown

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// phoneWidth is how many characters of code a phone shows before it wraps the line.
	phoneWidth = 34
	columnGap  = "  "
	// maxLabel is the most of a heading that a list repeats in each of its items.
	maxLabel = 100
)

var (
	ruleCell = regexp.MustCompile(`^:?-+:?$`)
	// styled matches a cell that is all bold or all code, which a block can do without.
	styled = regexp.MustCompile("^(?:\\*\\*([^*]+)\\*\\*|`([^`]+)`)$")
)

// A table is a header and rows of cells.
type table struct {
	rows  [][]string // The first is the header.
	right []bool     // Which columns are aligned to the right.
}

// WithoutTables rewrites the tables of text, since Discord draws none. A table of plain
// text that fits a phone becomes an aligned code block. Any other becomes a list,
// in which mentions and links still work. A table in code or in a quote stays.
func WithoutTables(text string) string {
	if !strings.Contains(text, "|") {
		return text
	}
	lines, prose := strings.Split(text, "\n"), strings.Split(Prose(text), "\n")
	var out []string
	for i := 0; i < len(lines); {
		if t, length := tableAt(lines[i:], prose[i:]); length > 0 {
			out, i = append(out, t.String()), i+length
		} else {
			out, i = append(out, lines[i]), i+1
		}
	}
	return strings.Join(out, "\n")
}

// tableAt returns the table that lines start with and how many of them it takes, or 0.
func tableAt(lines, prose []string) (t table, length int) {
	isRow := func(i int) bool { return i < len(lines) && strings.Contains(prose[i], "|") }
	if !isRow(0) || !isRow(1) || !isRow(2) {
		return t, 0
	}
	for _, cell := range cells(lines[1], false) {
		if !ruleCell.MatchString(cell) {
			return t, 0
		}
		t.right = append(t.right, cell[0] != ':' && strings.HasSuffix(cell, ":"))
	}
	if t.rows = [][]string{cells(lines[0], false)}; len(t.right) == 0 || len(t.rows[0]) != len(t.right) {
		return t, 0
	}
	for length = 2; isRow(length); length++ {
		row := cells(lines[length], false)
		if len(row) > len(t.right) {
			row = cells(lines[length], true)
		}
		t.rows = append(t.rows, row)
	}
	return t, length
}

// cells cuts a row at each | that is not escaped or in code. With spoilers, a || does not cut.
func cells(row string, spoilers bool) (all []string) {
	row = strings.TrimPrefix(strings.TrimSpace(row), "|")
	start := 0
	for i := 0; i < len(row); {
		switch {
		case row[i] == '\\', spoilers && strings.HasPrefix(row[i:], spoiler):
			i += 2
		case row[i] == '`':
			i = CodeEnd(row, i)
		case row[i] == '|':
			all = append(all, strings.TrimSpace(row[start:i]))
			i++
			start = i
		default:
			i++
		}
	}
	if start < len(row) {
		all = append(all, strings.TrimSpace(row[start:]))
	}
	return all
}

func (t table) String() string {
	if block, ok := t.block(); ok {
		return block
	}
	return t.list()
}

// block returns the table as code, if that is narrow and loses nothing.
func (t table) block() (string, bool) {
	widths := make([]int, len(t.right))
	var rows [][]string
	for _, row := range t.rows {
		if len(row) > len(widths) {
			return "", false
		}
		row = slices.Clone(row)
		for i, cell := range row {
			row[i] = styled.ReplaceAllString(cell, "$1$2")
			if !isPlain(row[i]) {
				return "", false
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
		rows = append(rows, row)
	}
	var rule []string
	for _, width := range widths {
		rule = append(rule, strings.Repeat("-", width))
	}
	if len(strings.Join(rule, columnGap)) > phoneWidth {
		return "", false
	}
	lines := []string{fence}
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			if padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)); t.right[i] {
				row[i] = padding + cell
			} else {
				row[i] = cell + padding
			}
		}
		lines = append(lines, strings.TrimRight(strings.Join(row, columnGap), " "))
	}
	return strings.Join(lines, "\n") + closingFence, true
}

// isPlain reports whether a cell means the same in code, and has one column there for each character.
func isPlain(cell string) bool {
	return !strings.Contains(cell, "://") && !strings.ContainsAny(cell, "@<`*~|[\\") && strings.Trim(cell, "_") == cell &&
		!strings.ContainsFunc(cell, func(r rune) bool {
			return (r < ' ' || r > unicode.MaxLatin1) && !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic) && !strings.ContainsRune("€–—−’…", r)
		})
}

// list returns the table with an item for each row, and in that a line for each cell.
func (t table) list() string {
	var labels, items []string
	filled := map[int]bool{}
	for _, row := range t.rows[1:] {
		for i, cell := range row {
			filled[i] = filled[i] || cell != ""
		}
	}
	for i, heading := range t.rows[0] {
		if heading = strings.ReplaceAll(heading, "**", ""); len(heading) > maxLabel || heading != "" && !filled[i] {
			items, heading = append(items, heading), Clip(heading, maxLabel/utf8.UTFMax) // It is shown whole once.
		}
		if heading != "" {
			heading = "**" + strings.TrimSuffix(heading, ":") + ":** "
		}
		labels = append(labels, heading)
	}
	for _, row := range t.rows[1:] {
		var lines []string
		for i, cell := range row {
			if cell = lineBreaks.Replace(cell); cell != "" && i < len(labels) {
				lines = append(lines, labels[i]+cell)
			} else if cell != "" {
				lines = append(lines, cell)
			}
		}
		if lines != nil {
			items = append(items, "- "+strings.Join(lines, "\n  "))
		}
	}
	return strings.Join(items, "\n")
}

var lineBreaks = strings.NewReplacer("<br>", "\n  ", "<br/>", "\n  ", "<br />", "\n  ")
