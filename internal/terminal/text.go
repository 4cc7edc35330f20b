// Package terminal turns what a program wrote for a terminal into text for a chat.
package terminal

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// escapes matches the sequences of ECMA-48. The usual library for this fills
// 2 MiB of character widths in every process that links it.
var escapes = regexp.MustCompile(`\x1b(?:` +
	`\[[0-?]*[ -/]*[@-~]` + // Colours and cursor movements.
	`|[\]PX^_][^\a\x1b\n]*(?:\a|\x1b\\)` + // Titles, links and other strings.
	`|[ -/]*[0-~])?`) // The short ones, or an escape with nothing after it.

// unfinished matches the start of an escape sequence at the end of the output so far.
var unfinished = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\a\x1b\n]*\x1b?|[ -/]*)$`)

const (
	// maxEscape is how long the end of a sequence is waited for, in bytes.
	maxEscape = 8 << 10
	blanks    = " \t\r\n"
)

// Plain returns output as valid UTF-8, without escape codes.
func Plain(output []byte) string {
	return escapes.ReplaceAllString(strings.ToValidUTF8(string(output), "\uFFFD"), "")
}

// A Stream cleans output as it arrives. What it passes on is never taken back,
// so it holds half a character, half an escape and trailing blanks until more comes.
type Stream struct {
	Draft func(text string) // Is called with each piece of clean text.

	mu      sync.Mutex
	pending []byte
	text    strings.Builder
	drafted int // The length of text without its trailing blanks.
	ended   bool
}

// Add takes the next output.
func (s *Stream) Add(output []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return
	}
	s.pending = append(s.pending, output...)
	from := s.drafted
	if s.clean(completeLen(s.pending)); s.drafted > from {
		s.Draft(s.text.String()[from:s.drafted])
	}
}

// End returns all the text. Draft is not called again.
func (s *Stream) End() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.clean(len(s.pending))
	return s.text.String()[:s.drafted]
}

// clean moves the first n held bytes to the text.
func (s *Stream) clean(n int) {
	text := Plain(s.pending[:n])
	if trimmed := strings.TrimRight(text, blanks); trimmed != "" {
		s.drafted = s.text.Len() + len(trimmed)
	}
	s.text.WriteString(text)
	s.pending = s.pending[n:]
}

// completeLen returns the length of output without a final escape or character that is incomplete.
func completeLen(output []byte) int {
	if at := unfinished.FindIndex(output); at != nil && at[1]-at[0] <= maxEscape {
		return at[0]
	}
	for i := max(0, len(output)-utf8.UTFMax+1); i < len(output); i++ {
		if !utf8.FullRune(output[i:]) {
			return i
		}
	}
	return len(output)
}
