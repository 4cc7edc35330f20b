package markdown

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// prefixLen returns how many bytes of text fit in limit UTF-16 units.
func prefixLen(text string, limit int) int {
	for i, r := range text {
		if limit -= utf16.RuneLen(r); limit < 0 {
			return i
		}
	}
	return len(text)
}

func fits(text string, limit int) bool { return prefixLen(text, limit) == len(text) }

// wholeGraphemes returns the last offset up to end at which text can be cut
// without breaking what a reader sees as one character.
func wholeGraphemes(text string, end int) int {
	rest := text[:min(end+utf8.UTFMax, len(text))] // The next rune decides whether end is a boundary.
	cut := 0
	for clusters := graphemes.FromString(rest); clusters.Next() && clusters.End() <= end; {
		cut = clusters.End()
	}
	return cut
}
