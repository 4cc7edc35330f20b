// Package transcript writes a turn's messages as the text that an agent reads.
package transcript

import (
	"strconv"
	"strings"
	"unicode"

	"postern/adapters"
)

const (
	earlierHeading = "## Earlier messages\n"
	newHeading     = "## New messages\n"
	indent         = "\n    "
)

// indenter knows everything that a model, a terminal or Python's splitlines
// takes for the end of a line.
var indenter = strings.NewReplacer(
	"\r\n", indent, "\n", indent, "\r", indent, "\v", indent, "\f", indent,
	"\x1c", indent, "\x1d", indent, "\x1e", indent,
	"\u0085", indent, "\u2028", indent, "\u2029", indent,
)

// Render writes each line under its author's label:
//
//	person Ada: a message of one line
//	agent Bob:
//	    a message of several lines,
//	    all indented alike
//
// Only labels start at the margin, so no text can pose as another author's.
func Render(lines []adapters.Line) string {
	var b strings.Builder
	for i, line := range lines {
		if i > 0 {
			b.WriteByte('\n')
		}
		separator := ": "
		text := indenter.Replace(line.Text)
		if strings.Contains(text, "\n") {
			separator = ":" + indent
		}
		b.WriteString(label(line.Author))
		b.WriteString(separator)
		b.WriteString(text)
	}
	return b.String()
}

// Place returns the line that says where a turn is, if it has one.
func Place(turn adapters.Turn) []adapters.Line {
	if turn.Place.Text == "" {
		return nil
	}
	return []adapters.Line{turn.Place}
}

// Sections renders what an agent has seen and then what it has not, with
// headings if there is both.
func Sections(earlier, unseen []adapters.Line) string {
	if len(earlier) == 0 {
		return Render(unseen)
	}
	return earlierHeading + Continued(earlier, unseen)
}

// Continued is Sections without the first heading, so that the text begins as
// Render will write it once all of the lines are earlier ones.
func Continued(earlier, unseen []adapters.Line) string {
	if len(earlier) == 0 {
		return Render(unseen)
	}
	return Render(earlier) + "\n\n" + newHeading + Render(unseen)
}

// label quotes any name that could be read as more than a name.
func label(author string) string {
	if author == "" || author[0] == ' ' || strings.ContainsFunc(author, isUnusual) {
		return strconv.Quote(author)
	}
	return author
}

func isUnusual(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune(" ()<>@-_.,'", r) && !unicode.IsMark(r)
}
