package profiles

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// greeting matches one of the words that people say before a name.
var greeting = regexp.MustCompile(`(?i)^(hey|hi|hello|ok|okay|so|well|alright|yo|oh|um+|uh+|er+m?|good (morning|afternoon|evening)|hallo|hola|salut)[\pP\s]+`)

// asTyped returns a transcript as it would have been typed. Nobody says "at", so the
// names that it opens with become mentions, and a greeting before them is left out.
func (s *Set) asTyped(transcript string) string {
	for rest := transcript; ; {
		if typed, ok := s.mentionOpening(rest); ok {
			return typed
		}
		word := greeting.FindString(rest)
		if word == "" {
			return transcript
		}
		rest = rest[len(word):]
	}
}

// mentionOpening puts an @ before each name in the list that text opens with, if it has one.
func (s *Set) mentionOpening(text string) (_ string, ok bool) {
	n := s.spokenName(text)
	if n == 0 {
		return "", false
	}
	typed, rest := "@"+text[:n], text[n:]
	for {
		next := strings.TrimLeftFunc(rest, isListMark)
		word, after, _ := strings.Cut(next, " ")
		joined := slices.Contains(conjunctions, strings.ToLower(word))
		if joined {
			next = after
		}
		n = s.spokenName(next)
		// In "Bob, Stella says it is ready", the second name begins the sentence.
		if n == 0 || !joined && !s.continuesList(next[n:]) {
			return typed + rest, true
		}
		typed, rest = typed+rest[:len(rest)-len(next)]+"@"+next[:n], next[n:]
	}
}

// continuesList reports whether what follows a name shows it to be one of a list: a mark, or "and" with another name.
func (s *Set) continuesList(rest string) bool {
	word, after, _ := strings.Cut(strings.TrimSpace(rest), " ")
	return word == "" || strings.IndexFunc(rest, unicode.IsPunct) == 0 || slices.Contains(conjunctions, strings.ToLower(word)) && s.spokenName(after) > 0
}

// spokenName returns the length of the profile's name that text starts with, or 0.
// A possessive only speaks of a profile, and an order stays one even if a profile is named so.
func (s *Set) spokenName(text string) int {
	_, n := s.leadingName(text)
	if n == 0 && s.off != nil {
		_, n = s.off.leadingName(text)
	}
	if strings.HasPrefix(text[n:], "'") || strings.HasPrefix(text[n:], "’") || slices.Contains(verbs, Verb(foldWord(text[:n]))) {
		return 0
	}
	return n
}
