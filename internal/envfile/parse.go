package envfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/joho/godotenv"
)

// An Entry is one KEY=value of a file.
type Entry struct {
	Key, Value string
	Line       int
	Uses       []string // The names that its ${NAME} references read.
	Comment    string   // What followed an unquoted value, from the # on.
}

// An Error is a line that cannot be read. It never repeats any of the line,
// since any of it may be a secret.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Outside gives the value of a name that a ${NAME} finds on no earlier line.
type Outside func(name string) (value string, ok bool, err error)

var (
	errNoAssignment = errors.New("the line is not KEY=value; correct it, or start it with # to make it a comment")
	errUnclosed     = errors.New("a quote is not closed, or text follows it; put one pair of quotes around the whole value")
	errCurlyQuote   = errors.New(`the value starts with a curly quote; use straight quotes (" or ')`)
	errNUL          = errors.New("the line holds a NUL byte; save the file as UTF-8")
)

const blank = `[\t\p{Zs}]`

var (
	skipped    = regexp.MustCompile(`^` + blank + `*(?:#.*)?(?:\n|$)`)
	assignment = regexp.MustCompile(`^` + blank + `*(?:export` + blank + `+)?([A-Za-z_][\w.]*)` + blank + `*=`)
	opensQuote = regexp.MustCompile(`^` + blank + `*["'“”„‘’]`)
	quoted     = regexp.MustCompile(`^` + blank + `*("(?:[^"\\]|\\(?s:.))*"|'[^']*')` + blank + `*(?:#.*)?(?:\n|$)`)
	unquoted   = regexp.MustCompile(`^(.*?)(?:` + blank + `+(#.*)?)?(?:\n|$)`)
)

// Parse returns the entries of text, as ReadText gives it, in their order.
// Every error is an *Error.
//
// Left alone, godotenv changes passwords that hold $, # or \, and its errors
// quote the rest of the file but name no line. So it is handed one entry
// at a time, with those characters hidden.
func Parse(text string, outside Outside) ([]Entry, error) {
	if before, _, found := strings.Cut(text, "\x00"); found {
		return nil, &Error{Line: 1 + strings.Count(before, "\n"), Err: errNUL}
	}
	var entries []Entry
	refs := references{earlier: map[string]string{}, outside: outside}
	for line := 1; text != ""; {
		n := len(skipped.FindString(text))
		if n == 0 {
			entry, length, err := parseEntry(text)
			if err == nil {
				err = refs.expand(&entry)
			}
			if err != nil {
				return nil, &Error{Line: line, Err: err}
			}
			entry.Line, n = line, length
			entries = append(entries, entry)
		}
		line += strings.Count(text[:n], "\n")
		text = text[n:]
	}
	return entries, nil
}

// parseEntry reads the entry that text starts with, its value still protected,
// and says how many bytes it took.
func parseEntry(text string) (entry Entry, length int, err error) {
	head := assignment.FindStringSubmatch(text)
	if head == nil {
		return Entry{}, 0, errNoAssignment
	}
	entry.Key, text = head[1], text[len(head[0]):]

	var tail []string
	switch opening := opensQuote.FindString(text); {
	case opening == "":
		tail = unquoted.FindStringSubmatch(text)
		entry.Comment = tail[2]
	case !strings.ContainsAny(opening, `"'`):
		return Entry{}, 0, errCurlyQuote
	default:
		if tail = quoted.FindStringSubmatch(text); tail == nil {
			return Entry{}, 0, errUnclosed
		}
	}
	values, err := godotenv.Unmarshal("VALUE=" + protect(strings.TrimSpace(tail[1])))
	if err != nil {
		return Entry{}, 0, errUnclosed // Its own error would quote the value.
	}
	entry.Value = values["VALUE"]
	return entry, len(head[0]) + len(tail[0]), nil
}
