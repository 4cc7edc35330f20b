package answer

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/markdown"
)

// Token is the silence token that agents are told to use.
const Token = "NO_REPLY"

// token matches the silence tokens that count beside other text. A full stop
// or a bare "silent" counts only as the whole reply.
const token = `[*_]{0,3}(?:(?i:[\[【] ?(?:silent|no[_ ]reply) ?[\]】]|[(<]no_reply/?[)>]|no\\?_reply)|\{ ?["']\w+["'] ?: ?["']NO_REPLY["'] ?\})[*_]{0,3}`

// tokenFollows has the punctuation after which a token needs no space.
const tokenFollows = ".!?。—"

// maxToken is more than the length in bytes of any token with its punctuation.
const maxToken = 64

var (
	tokenLine     = regexp.MustCompile(`^(?:` + token + `|NO REPLY|SILENT|[*_]*\((?i:silent)\)[*_]*)[.!]?$`)
	leadingToken  = regexp.MustCompile(`^` + token + `(?:[.:,;!]?(?:\s+[-–—]+)?(?:\s+|$)|[–—])`)
	bracketFirst  = regexp.MustCompile(`^(?i:\[silent\])`)
	trailingToken = regexp.MustCompile(`(?:^|[\s` + tokenFollows + `])(` + token + `[.!]?)$`)
	// aboutToken matches what follows a token that is the subject of a sentence.
	aboutToken = regexp.MustCompile(`^(?:is|was|means|tells|and|or)\b`)
)

// cutSilence returns text without its silence tokens, and whether it had any. A token
// counts on a line of its own and at either end of the text, but not within a sentence.
func cutSilence(text string) (rest string, silent bool) {
	if markdown.Silent(text) || isSilentData(text) {
		return "", true
	}
	rest = dropLines(text, func(line, prose string) bool {
		return line == prose && len(line) <= maxToken && (tokenLine.MatchString(line) || isSilentData(line))
	})
	for n := leadingLength(rest); n > 0; n = leadingLength(rest) {
		rest = strings.TrimSpace(rest[n:])
	}
	prose := markdown.Prose(rest)
	for at := trailingStart(rest); at >= 0 && prose[at] == rest[at]; at = trailingStart(rest) {
		rest = strings.TrimRightFunc(rest[:at], unicode.IsSpace)
	}
	return rest, rest != strings.TrimSpace(text)
}

// leadingLength returns the length of the token that opens text, or 0.
func leadingLength(text string) int {
	start := text[:min(len(text), maxToken)]
	n := max(len(leadingToken.FindString(start)), len(bracketFirst.FindString(start)))
	if aboutToken.MatchString(start[n:]) {
		return 0
	}
	return n
}

// trailingStart returns the offset of the token that ends text, or -1.
func trailingStart(text string) int {
	from := max(0, len(text)-maxToken)
	m := trailingToken.FindStringSubmatchIndex(text[from:])
	if m == nil {
		return -1
	}
	at := from + m[2]
	previous, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(text[:at], " "))
	if unicode.IsLetter(previous) && strings.HasSuffix(text, ".") { // As in: To stay quiet, say NO_REPLY.
		return -1
	}
	return at
}

// withoutTokenStart cuts off an end of text that may grow into a silence token.
func withoutTokenStart(text string) string {
	for at := max(0, len(text)-maxToken); at < len(text); at++ {
		if previous, _ := utf8.DecodeLastRuneInString(text[:at]); at > 0 && !unicode.IsSpace(previous) && !strings.ContainsRune(tokenFollows, previous) {
			continue
		}
		word := strings.TrimLeft(text[at:], "*_[【(<")
		switch word = strings.TrimRight(word, ":,;-–— "); {
		case word == "",
			word[0] == '{' && !strings.Contains(word, "\n"),
			strings.ContainsRune("nNsS", rune(word[0])) && markdown.MayBeSilent(word):
			return text[:at]
		}
	}
	return text
}
