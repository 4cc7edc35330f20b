package answer

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/markdown"
)

// A scanner leaves reasoning and tool calls out of an output. It reads from left to right, so
// that a stray backtick within a block cannot turn what follows into code.
type scanner struct {
	text    string
	partial bool // More text may follow, so the scan stops at the first doubt.

	kept     strings.Builder
	found    Answer
	unclosed map[string]bool // The tags that nothing closes, by name, so that each is looked for once.
}

func (s *scanner) scan() Answer {
	s.unclosed = map[string]bool{}
	for at := 0; at < len(s.text); {
		switch gap := strings.IndexAny(s.text[at:], tagStarts+"`\\"); {
		case gap < 0:
			at = s.keep(at, len(s.text))
		case gap > 0:
			at = s.keep(at, at+gap)
		case s.text[at] == '\\': // It makes plain text of the next character.
			at = s.keep(at, min(at+2, len(s.text)))
		case s.text[at] == '`':
			at = s.keep(at, s.codeEnd(at))
		default:
			at = s.readTag(at)
		}
	}
	s.found.Text = s.kept.String()
	if s.partial {
		s.found.Text = strings.ToValidUTF8(s.found.Text, "") // Half a character may be the start of a tag.
	}
	return s.found
}

func (s *scanner) keep(from, to int) int {
	s.kept.WriteString(s.text[from:to])
	return to
}

// codeEnd is like markdown.CodeEnd, but inline code ends with its line. Else a
// backtick in unopened reasoning and another in the answer would hide the closing tag.
func (s *scanner) codeEnd(at int) int {
	code := s.text[at:markdown.CodeEnd(s.text, at)]
	if !strings.HasPrefix(code, "```") && strings.Contains(code, "\n") {
		return at + len(code) - len(strings.TrimLeft(code, "`"))
	}
	return at + len(code)
}

// readTag deals with what may be a tag, and returns where to read on.
func (s *scanner) readTag(at int) int {
	t := tagAt(s.text[at:])
	switch {
	case t.block == 0 && s.partial && mayBecomeTag(s.text[at:]):
		return len(s.text)
	case t.block == 0:
		return s.keep(at, at+1)
	case quoted(s.text, at, t):
		return s.keep(at, at+t.length)
	case t.block == framing:
		return at + t.length
	case t.closes:
		return s.readLoneCloser(at, t)
	}
	end, nested := -1, false
	if !s.unclosed[t.name] {
		end, nested = blockEnd(s.text, at+t.length, t)
	}
	if end >= 0 && s.inSentence(at, t) && namedPair.MatchString(s.text[at+t.length:end]) {
		return s.keep(at, end)
	}
	if end < 0 && !s.partial && s.inSentence(at, t) {
		s.unclosed[t.name] = true
		return s.keep(at, at+t.length)
	}
	s.found.Reasoned = s.found.Reasoned || t.block == reasoning
	s.found.ToolCall = s.found.ToolCall || t.block == toolCall
	if end < 0 || nested && s.partial { // A second closing tag may follow a second opening one.
		return len(s.text)
	}
	return end
}

// readLoneCloser deals with a closing tag that nothing opened.
func (s *scanner) readLoneCloser(at int, t tag) int {
	end := at + t.length
	switch {
	case s.inSentence(at, t), t.name == "function":
		return s.keep(at, end)
	case t.block != reasoning, s.found.Reasoned && strings.TrimSpace(s.text[end:]) == "", t.name == analysis:
		return end // A tag too many, or the <|end|> that some models put after any message.
	}
	s.kept.Reset()
	s.found = Answer{Reasoned: true, Unopened: s.found.Unopened || !s.found.Reasoned}
	return end
}

// inSentence reports whether a tag stands among words, as in "the <think> tag".
func (s *scanner) inSentence(at int, t tag) bool {
	before, spaced := strings.CutSuffix(s.text[:at], " ")
	previous, _ := utf8.DecodeLastRuneInString(before)
	after, apart := strings.CutPrefix(s.text[at+t.length:], " ")
	next, _ := utf8.DecodeRuneInString(after)
	return t.element && spaced && unicode.IsLetter(previous) && (apart && unicode.IsLower(next) || strings.ContainsRune(".,?", next))
}

// namedPair matches the rest of a block that only names its tags, as in "between <think> and </think>".
var namedPair = regexp.MustCompile(`^ (?:and|or) <[^<]*$`)

// quoteMarks pairs each mark that may open a quotation of a tag with the mark that closes it.
var quoteMarks = map[rune]rune{'"': '"', '\'': '\'', '“': '”', '‘': '’', '«': '»', '(': ')', '*': '*'}

// quoted reports whether a tag is a word between quotes, parentheses or asterisks, and so opens and closes nothing.
func quoted(text string, at int, t tag) bool {
	mark, _ := utf8.DecodeLastRuneInString(text[:at])
	next, _ := utf8.DecodeRuneInString(text[at+t.length:])
	if closer, ok := quoteMarks[mark]; !ok || next != closer {
		return false
	}
	// A mark straight after a word ends a quotation, as in: say "hi"</think>"hi"
	before := strings.TrimRight(text[:at], string(mark))
	return before == "" || strings.HasSuffix(before, " ") || strings.HasSuffix(before, "\n")
}

// blockEnd returns the offset after the tag that closes opener's block, or -1, and whether
// the block was opened again before that. A closing tag between backticks or quotes does not count.
func blockEnd(text string, from int, opener tag) (end int, nested bool) {
	for at := from; ; at++ {
		gap := strings.IndexAny(text[at:], tagStarts)
		if gap < 0 {
			return -1, nested
		}
		at += gap
		t := tagAt(text[at:])
		switch end := at + t.length; {
		case strings.HasSuffix(text[:at], "`") && strings.HasPrefix(text[end:], "`") && !strings.HasSuffix(text[:at], "```"):
		case quoted(text, at, t):
		case opener.closedBy(t):
			return end, nested
		case opener.block == reasoning && t.block == reasoning && !t.closes:
			nested = true
		}
	}
}
