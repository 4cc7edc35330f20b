package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"postern/internal/markdown"
)

const (
	// shortest is the length of the shortest value that is masked. Anything
	// shorter is a placeholder such as "none", and occurs in ordinary words.
	shortest = 6
	// shortestLine is the same for one line of a value that has several, such as a key in PEM.
	shortestLine = 16
	// lineLength is how much of a cause a notice, an alert or a report shows.
	lineLength = 800
)

// A Redactor puts Mask in place of the secrets that it was given, and of all
// that has the shape of an agent's key or a Discord token. The zero value knows
// only the shapes. Redact before shortening, splitting or escaping a text.
type Redactor struct {
	known []named
	found *[]string
}

type named struct {
	name  string
	value Value
}

// NewRedactor returns a Redactor of the map's keys, also as they are written in
// JSON, in a URL and in Markdown. The map has the name of each, for Noting.
func NewRedactor(names map[Value]string) (r Redactor) {
	for _, v := range slices.Sorted(maps.Keys(names)) {
		for _, form := range formsOf(v.Reveal()) {
			r.known = append(r.known, named{names[v], Value(form)})
		}
	}
	return r
}

func formsOf(value string) []string {
	if value = strings.TrimSpace(value); len(value) < shortest {
		return nil
	}
	// Go's JSON also escapes < and &. That of other languages is like a Go string.
	inJSON, _ := json.Marshal(value) // A string always encodes.
	quoted := strconv.Quote(value)
	forms := []string{value, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], url.QueryEscape(value), markdown.Escape(value)}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine && !strings.HasPrefix(line, "-----") {
			forms = append(forms, line)
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

// Noting returns a Redactor that adds to found the name of each secret that it
// masks, once. Unlike r, it is for one goroutine at a time.
func (r Redactor) Noting(found *[]string) Redactor {
	r.found = found
	return r
}

// Values returns every text that r knows, for a reader that must choose where to cut.
func (r Redactor) Values() (values []Value) {
	for _, k := range r.known {
		values = append(values, k.value)
	}
	return values
}

// Redact masks a whole text.
func (r Redactor) Redact(text string) string { return r.mask(text, len(text), false) }

// Line returns text masked and as one short line, fit to show as the cause of a failure.
func (r Redactor) Line(text string) string { return markdown.Clip(r.Redact(text), lineLength) }

// Partial masks a text that may go on, and leaves out an end that may be the start of a secret.
func (r Redactor) Partial(text string) string {
	end := shapeStart(text)
	for _, k := range r.known {
		for at := max(len(text)-len(k.value)+1, 0); at < end; at++ {
			if strings.HasPrefix(k.value.Reveal(), text[at:]) && !endsOrdinaryWord(text, at) {
				end = at
			}
		}
	}
	return r.mask(text, end, false)
}

// endsOrdinaryWord reports whether text[at:] is only the last letter or two of
// a word in lower case. Holding those back would clip many drafts, and hide nothing.
func endsOrdinaryWord(text string, at int) bool {
	return at > 0 && len(text)-at <= 2 && strings.Trim(text[at-1:], "abcdefghijklmnopqrstuvwxyz") == ""
}

// File masks a file's content. One that is not text keeps its length, so that
// the offsets in an archive or a database still hold.
func (r Redactor) File(data []byte) []byte {
	text := string(data)
	if masked := r.mask(text, len(text), bytes.IndexByte(data, 0) >= 0); masked != text {
		return []byte(masked)
	}
	return data
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// JSON masks each string in valid JSON, however that is escaped.
func (r Redactor) JSON(data []byte) []byte {
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // The JSON is valid.
		if masked := r.Redact(text); masked != text {
			quoted, _ = json.Marshal(masked)
		}
		return quoted
	})
}

// A match is where a secret stands in a text.
type match struct {
	name       string
	start, end int
}

// mask returns text up to end, with one mask for secrets that overlap.
func (r Redactor) mask(text string, end int, keepLength bool) string {
	matches := r.find(text)
	if len(matches) == 0 {
		return text[:end]
	}
	var b strings.Builder
	done := 0
	for _, m := range matches {
		if m.start >= end || m.end <= done {
			continue
		}
		if r.found != nil && !slices.Contains(*r.found, m.name) {
			*r.found = append(*r.found, m.name)
		}
		b.WriteString(text[done:max(done, m.start)])
		if keepLength {
			b.WriteString(strings.Repeat("*", m.end-max(done, m.start)))
		} else if m.start >= done {
			b.WriteString(Mask)
		}
		done = m.end
	}
	return b.String() + text[min(done, end):end]
}

// find returns the matches in order: of two that start together, the longer, and then the known one.
func (r Redactor) find(text string) (matches []match) {
	for _, k := range r.known {
		for at := 0; ; at++ {
			i := strings.Index(text[at:], k.value.Reveal())
			if i < 0 {
				break
			}
			at += i
			matches = append(matches, match{k.name, at, at + len(k.value)})
		}
	}
	matches = append(matches, findShapes(text)...)
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return matches
}

// Redact is Redactor.Redact for secrets that only the caller knows.
func Redact(text string, secrets []Value) string {
	var r Redactor
	for _, v := range secrets {
		if len(v) >= shortest {
			r.known = append(r.known, named{value: v})
		}
	}
	return r.Redact(text)
}
