// Package answer finds, in what an agent wrote, the part that is meant for people.
// Every reply and every draft passes through it, whatever the adapter. Its
// results depend only on the text, and so not on the pieces in which that came.
package answer

import (
	"strings"

	"postern/internal/markdown"
)

// An Answer is what an agent's output means.
type Answer struct {
	// Text has no reasoning, tool call, silence token or MEDIA: line, unless in code.
	Text  string
	Media []string // The paths in its MEDIA: lines.
	// Silent means that it had a silence token. Any Text beside that wakes nobody.
	Silent   bool
	Reasoned bool // Reasoning was left out.
	ToolCall bool // A tool call was left out, which nothing has run.
	// Unopened means that reasoning ended in a tag without having begun with one,
	// as it does if a server's chat template supplies the opening tag.
	Unopened bool
}

// Read returns the meaning of an agent's whole output.
func Read(output string) Answer {
	s := scanner{text: output}
	a := s.scan()
	a.Text, a.Media = CutMedia(a.Text)
	if isToolCall(a.Text) {
		a.Text, a.ToolCall = "", true
	}
	a.Text, a.Silent = cutSilence(a.Text)
	return a
}

// Draft returns what may be shown of an output that is still being written. It
// holds back whatever Read may yet leave out, with one exception: reasoning
// without an opening tag looks like an answer until it ends. With unopened set,
// Draft expects such reasoning, and shows nothing before a closing tag.
func Draft(sofar string, unopened bool) string {
	// One more backtick could change what is code.
	s := scanner{text: strings.TrimRight(sofar, "`"), partial: true}
	a := s.scan()
	if unopened && !a.Reasoned {
		return ""
	}
	text, _ := CutMedia(withoutMediaStart(a.Text))
	if mayBeData(text) || markdown.MayBeSilent(text) {
		return ""
	}
	text, _ = cutSilence(withoutTokenStart(text))
	return text
}

// dropLines returns text without the lines for which drop is true. drop gets each
// line trimmed, and the same line with its code, quotes and links turned into spaces.
func dropLines(text string, drop func(line, prose string) bool) string {
	var kept strings.Builder
	prose := markdown.Prose(text)
	for line := range strings.Lines(text) {
		if !drop(strings.TrimSpace(line), strings.TrimSpace(prose[:len(line)])) {
			kept.WriteString(line)
		}
		prose = prose[len(line):]
	}
	return strings.TrimSpace(kept.String())
}

// lastLine returns the offset at which the last line of text starts.
func lastLine(text string) int { return strings.LastIndexByte(text, '\n') + 1 }
