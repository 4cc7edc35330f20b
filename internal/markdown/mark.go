package markdown

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const spoiler = "||"

// A mark is a stretch of text with a style, such as bold, a spoiler or a quote.
// Its bounds include its opener and its closer.
type mark struct {
	opener, closer string // A style that lasts for a line or a message has no closer.
	start, end     int
}

// lineOpeners give a style to the rest of their line.
var lineOpeners = []string{"> ", "# ", "## ", "### ", "-# "}

// lineMarks returns the quotes, headings and small print of a text without code, in order.
func lineMarks(text string) (marks []mark) {
	start, quoted := 0, false
	for line := range strings.Lines(text) {
		end := start + len(strings.TrimSuffix(line, "\n"))
		rest := strings.TrimLeft(text[start:end], " \t")
		if !quoted && strings.HasPrefix(rest, ">>> ") {
			marks = append(marks, mark{opener: ">>> ", start: end - len(rest), end: len(text)})
			rest, quoted = rest[len(">>> "):], true
		}
		for _, opener := range lineOpeners {
			if strings.HasPrefix(rest, opener) {
				marks = append(marks, mark{opener: opener, start: end - len(rest), end: end})
				rest = rest[len(opener):]
			}
		}
		start += len(line)
	}
	return marks
}

// A pairer finds the styles that lie between two equal delimiters.
type pairer struct {
	text  string
	open  map[string]int // Where each delimiter that is still open starts.
	marks []mark
}

// pairMarks pairs the delimiters of a text without code.
func pairMarks(text string) *pairer {
	p := &pairer{text: text, open: map[string]int{}}
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '\\':
			i += 2
		case strings.HasPrefix(text[i:], "\n\n"): // A lone * or _ is seldom meant to reach so far.
			delete(p.open, "*")
			delete(p.open, "_")
			i++
		case strings.IndexByte("*_~|", c) >= 0:
			end := len(text) - len(strings.TrimLeft(text[i:], text[i:i+1]))
			p.readRun(i, end)
			i = end
		default:
			i++
		}
	}
	return p
}

// readRun reads a run of one character, such as the *** that opens bold and italics.
func (p *pairer) readRun(start, end int) {
	single, length := p.text[start:start+1], end-start
	before, _ := utf8.DecodeLastRuneInString(p.text[:start])
	after, _ := utf8.DecodeRuneInString(p.text[end:])
	italic := length == 1 || length == 3
	italic = italic && (single == "*" || single == "_")
	_, open := p.open[single]
	if italic && open && !unicode.IsSpace(before) && (single == "*" || !inWord(after)) {
		p.toggle(single, start)
		start, italic = start+1, false
	}
	for ; end-start >= 2 && length <= 4; start += 2 { // A longer run is a rule, or a masked secret.
		p.toggle(p.text[start:start+2], start)
	}
	if italic && !open && !unicode.IsSpace(after) && (single == "*" || !inWord(before)) {
		p.toggle(single, start)
	}
}

func (p *pairer) toggle(delimiter string, at int) {
	if start, open := p.open[delimiter]; open {
		p.marks = append(p.marks, mark{delimiter, delimiter, start, at + len(delimiter)})
		delete(p.open, delimiter)
	} else {
		p.open[delimiter] = at
	}
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// withoutCode returns text with an x for each byte of its code and addresses, in which no mark counts.
func withoutCode(text string, all []span) string {
	out := []byte(text)
	for _, s := range all {
		if s.kind == address { // Delimiters may follow a URL.
			s.end = s.start + len(strings.TrimRight(text[s.start:s.end], "*_~|.,:;!?)"))
			if i := strings.Index(text[s.start:s.end], spoiler); i >= 0 {
				s.end = s.start + i
			}
		}
		for i := s.start; i < s.end && s.kind != quote; i++ {
			out[i] = 'x'
		}
	}
	return string(out)
}

// marksOf returns the marks of a text with the given spans, by their starts.
func marksOf(text string, all []span) []mark {
	bare := withoutCode(text, all)
	marks := append(lineMarks(bare), pairMarks(bare).marks...)
	slices.SortFunc(marks, func(a, b mark) int { return a.start - b.start })
	return marks
}

// CloseSpoiler returns an unfinished text with the spoiler closed that it may end in.
func CloseSpoiler(text string) string {
	all := spans(text, 0, false)
	start, open := pairMarks(withoutCode(text, all)).open[spoiler]
	switch {
	case !open:
		return text
	case isBlank(text[start+len(spoiler):]):
		return text[:start]
	case len(all) > 0 && all[len(all)-1].kind == unclosedBlock:
		text += closingFence
	}
	return strings.TrimRight(text, `|\`) + spoiler
}
