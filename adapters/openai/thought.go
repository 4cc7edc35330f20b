package openai

import (
	"regexp"
	"strings"
)

const (
	thoughtOpens  = "<think>"
	thoughtCloses = "</think>"
	// thoughtTail is room for the start of a closing tag, and for the marks before it.
	thoughtTail = 32
)

// thoughtEnd matches a tag that may end the reasoning, with a mark before it that may quote it.
var thoughtEnd = regexp.MustCompile("(?i)[`\"'“‘«(*]?</(?:think|thought|reasoning)\\w*>")

// A thoughtFilter drops the reasoning that opens a reply where the server does
// not set it apart, so that a turn which fails while it reasons has shown nothing, and
// can fall back. It knows only the plain case, and leaves any other to package answer.
type thoughtFilter struct {
	held             string // What may be the start of a tag.
	thinking, passed bool
}

// filter returns the part of the answer that the next text brings.
func (f *thoughtFilter) filter(text string) string {
	if f.passed {
		return text
	}
	f.held += text
	start := strings.TrimLeft(f.held, " \r\n")
	if f.thinking = f.thinking || strings.HasPrefix(start, thoughtOpens); !f.thinking {
		if strings.HasPrefix(thoughtOpens, start) {
			f.held = start
			return ""
		}
		return f.flush()
	}
	held, end := f.held, thoughtEnd.FindStringIndex(f.held)
	if end == nil {
		f.held = held[max(0, len(held)-thoughtTail):]
		return ""
	}
	if f.passed, f.held = true, ""; held[end[0]:end[1]] == thoughtCloses {
		return held[end[1]:]
	}
	return thoughtOpens + strings.ToValidUTF8(strings.TrimPrefix(held, thoughtOpens), "")
}

// flush returns what was held and has turned out to be no thought.
func (f *thoughtFilter) flush() (text string) {
	if !f.thinking {
		text, f.held, f.passed = f.held, "", true
	}
	return text
}
