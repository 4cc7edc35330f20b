package markdown

import (
	"slices"
	"strings"
	"unicode"
)

// maxSilent is the length in bytes beyond which a reply is never silent.
const maxSilent = 64

// Silent reports whether text is an agent's way of saying nothing: NO_REPLY,
// [SILENT], *(silent)*, a full stop and the like. Blank text is not silent,
// since an agent that returns nothing has failed.
func Silent(text string) bool {
	text = strings.TrimSpace(text)
	if text == "" || len(text) > maxSilent {
		return false
	}
	core := strings.TrimFunc(text, isWrapper)
	if core == "" {
		return strings.TrimFunc(text, isDotOrEmphasis) == "" && strings.ContainsAny(text, dots+"\u200b")
	}
	// As an ordinary sentence, "No reply." answers "What did they say?".
	return slices.Contains(silenceWords, normalized(core)) &&
		(core != strings.TrimRight(text, dots+"!") || core == strings.ToUpper(core) || strings.Contains(core, "_"))
}

// MayBeSilent reports whether a reply that begins with text can still turn out to be Silent.
func MayBeSilent(text string) bool {
	text = strings.TrimSpace(text)
	begun := normalized(strings.TrimFunc(text, isWrapper))
	return len(text) <= maxSilent && slices.ContainsFunc(silenceWords, func(word string) bool { return strings.HasPrefix(word, begun) })
}

var silenceWords = []string{"noreply", "noresponse", "silent", "silence"}

func normalized(text string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(text, isJoiner), ""))
}

const dots = ".…。．"

func isDotOrEmphasis(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(dots+"*_", r)
}

func isWrapper(r rune) bool {
	return isDotOrEmphasis(r) || unicode.In(r, unicode.Ps, unicode.Pe, unicode.Quotation_Mark) ||
		strings.ContainsRune("`~|<>/\\!", r)
}

func isJoiner(r rune) bool { return strings.ContainsRune(` _-\`, r) }
