package secret

import (
	"regexp"
	"strings"
)

// A shape is a kind of secret that is known by its form, since Postern may not have the value.
type shape struct {
	name string
	// A word with the secret has at least length bytes, and passes needs. These
	// two spare most words the far slower patterns.
	length int
	needs  func(word string) bool
	whole  *regexp.Regexp // Its first group is the secret.
	start  *regexp.Regexp // Matches a secret's beginning at the end of a word.
}

var shapes = []shape{{
	name: "POSTERN_AGENT_KEY", length: 30,
	needs: func(word string) bool { return strings.Contains(word, AgentKeyPrefix) },
	whole: regexp.MustCompile(`(` + AgentKeyPrefix + `(?:sandbox_)?[A-Z2-7]{26})`),
	start: regexp.MustCompile(`(?:\bpa?|pak(?:_\w*)?)$`),
}, {
	// The first part is the bot's id in base64. A digit tells a token from a long dotted name in code.
	name: "a Discord token", length: 58,
	needs: func(word string) bool {
		return strings.Count(word, ".") >= 2 && strings.ContainsAny(word, "0123456789")
	},
	whole: regexp.MustCompile(`((?:\b[MNO][\w-]{22,27}|[MNO][DTjz][\w-]{21,26})\.[\w-]{6,7}\.[\w-]{27,})`),
	start: regexp.MustCompile(`(?:\b[MNO](?:[DTjz][\w-]*)?|[MNO][DTjz](?:[\w-](?:[w-z0-5][\w-]*)?)?|\b[MNO][\w-]{15,})(?:\.[\w-]*){0,2}$`),
}, {
	name: "a Discord webhook's token", length: 70,
	needs: func(word string) bool { return strings.Contains(word, "webhooks/") },
	whole: regexp.MustCompile(`webhooks/\d+/([\w-]{60,})`),
	start: regexp.MustCompile(`webhooks/\d+/[\w-]*$`),
}}

// inWord reports whether a byte can be part of a shape.
func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '-' <= c && c <= '9' || c == '_' // With . and /.
}

func findShapes(text string) (matches []match) {
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && inWord(text[end]); {
			end++
		}
		for i := range shapes {
			if s, word := &shapes[i], text[start:end]; len(word) >= s.length && s.needs(word) {
				for _, at := range s.whole.FindAllStringSubmatchIndex(word, -1) {
					matches = append(matches, match{s.name, start + at[2], start + at[3]})
				}
			}
		}
	}
	return matches
}

// shapeStart returns where an unfinished secret of some shape may begin, or else the text's length.
func shapeStart(text string) int {
	word, start := len(text), len(text)
	for word > 0 && inWord(text[word-1]) {
		word--
	}
	for _, s := range shapes {
		if at := s.start.FindStringIndex(text[word:]); at != nil {
			start = min(start, word+at[0])
		}
	}
	return start
}
