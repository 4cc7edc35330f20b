package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clip returns text on one line of at most limit UTF-16 units, which ends in
// an ellipsis if anything was left out.
func Clip(text string, limit int) string {
	if limit < 1 {
		return ""
	}
	text = oneLine(text)
	if fits(text, limit) {
		return text
	}
	return strings.TrimRight(text[:wholeGraphemes(text, prefixLen(text, limit-1))], " ") + "…"
}

// Escape returns text as one line that Discord shows as it is, with no
// formatting, link or mention. The result is at most twice as long. Clip
// first, so that no cut separates a backslash from the character that it escapes.
func Escape(text string) string {
	text = oneLine(text)
	var b strings.Builder
	for i, r := range text {
		if isMarkup(text, i) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		if r == '@' {
			b.WriteRune('\u200b') // A backslash does not stop @everyone; a zero-width space does.
		}
	}
	return b.String()
}

// Unescape returns what Discord shows of a text that Escape made.
func Unescape(text string) string { return unescaper.Replace(text) }

var unescaper = strings.NewReplacer(`\\`, `\`, `\`, "", "@\u200b", "@")

// isMarkup reports whether the byte at i could mean something to Discord.
func isMarkup(text string, i int) bool {
	switch text[i] {
	case '\\', '*', '~', '`', '|', '[', ']', '<':
		return true
	case '>', '#', '-':
		return i == 0
	case ':':
		return strings.HasPrefix(text[i:], "://")
	case '_': // An underscore is plain within a word, as in AGENT_URL.
		return i == 0 || i == len(text)-1 || !isAlphanumeric(text[i-1]) || !isAlphanumeric(text[i+1])
	}
	return false
}

func isAlphanumeric(c byte) bool {
	return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}

// oneLine collapses white space, and drops control characters, which could reverse the text.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}
