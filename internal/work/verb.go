package work

import (
	"regexp"
	"slices"
	"strings"

	"postern/internal/markdown"
)

// The parts of an order, as patterns.
const (
	gap      = `[\s\pZ\p{Cf},:，：*_]*`
	mentions = `(?:\s*[@＠]\S+\s)*`
	// verbEnd lets a script without spaces follow at once, but not "-time" or "?".
	verbEnd = `(?:\*\*)?(?:[\s,:]|[^[:ascii:]]|$)`
)

// ParseVerb returns which of the verbs the request gives its profile, in lower case,
// and the text after it. Both are empty for small talk.
//
// The verb must open the message, or follow the profile's name or opening
// mentions that include it. In code or a quote it does not count.
func (r Request) ParseVerb(verbs ...string) (verb, rest string) {
	name := `[@＠]` + anyOf(slices.Concat([]string{r.Profile.ID, r.Profile.Name}, r.Profile.Aliases))
	order := regexp.MustCompile(`(?i)(?:^|` + name + `|^` + mentions + `\s*` + name + `,?\s` + mentions + `)` +
		gap + `(?:please` + gap + `)?/?(` + anyOf(verbs) + `)` + verbEnd)
	prose := markdown.Prose(r.Text)
	for _, at := range order.FindAllStringSubmatchIndex(r.Text, -1) {
		if start, end := at[0], at[3]; prose[start:end] == r.Text[start:end] {
			rest = strings.TrimLeft(strings.TrimPrefix(r.Text[end:], "**"), ",:，：")
			return strings.ToLower(r.Text[at[2]:end]), strings.TrimSpace(rest)
		}
	}
	return "", ""
}

func anyOf(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = regexp.QuoteMeta(word)
	}
	return `(?:` + strings.Join(quoted, "|") + `)`
}
