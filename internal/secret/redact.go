package secret

import (
	"slices"
	"strings"

	"postern/internal/markdown"
)

// shortest is the length of the shortest value that Redact hides. Anything
// shorter is a placeholder such as "none", and occurs in ordinary words.
const shortest = 6

// Redact returns text with Mask in place of each of the secrets, leaving out
// those under six bytes long. Call it before shortening a text: it cannot
// recognise half a secret.
func Redact(text string, secrets []Value) string {
	// Longest first, so that a secret that holds another is hidden whole.
	longestFirst := func(a, b Value) int { return len(b) - len(a) }
	for _, v := range slices.SortedFunc(slices.Values(secrets), longestFirst) {
		if len(v) >= shortest {
			text = strings.ReplaceAll(text, v.Reveal(), Mask)
		}
	}
	return text
}

// lineLength is how much of a cause a notice, an alert or a report shows.
const lineLength = 800

// RedactLine returns text as one short line without secrets, fit to show as
// the cause of a failure.
func RedactLine(text string, secrets []Value) string {
	return markdown.Clip(Redact(text, secrets), lineLength)
}
