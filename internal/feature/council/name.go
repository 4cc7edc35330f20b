package council

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	slugLength   = 48
	branchPrefix = "deliberation/"
	folder       = "research/deliberations/"
)

// name returns what the transcript's file and branch are called. Until the
// push, another deliberation may still take the name.
func (d *Deliberation) name() string { return cmp.Or(d.Publication.Name, d.firstName()) }

func (d *Deliberation) firstName() string {
	return d.Began.UTC().Format(time.DateOnly) + "-" + slug(d.Title)
}

// slug returns a title in lower-case ASCII, which every file system, shell and
// URL takes. If that loses letters, a hash of the title tells it from others.
func slug(title string) string {
	lossy := false
	words := strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
			return r
		case unicode.IsMark(r), r == '\'', r == '’':
			return -1
		}
		lossy = lossy || unicode.IsLetter(r)
		return ' '
	}, strings.ToLower(norm.NFKD.String(title))))

	text := strings.Join(words, "-")
	if len(text) > slugLength {
		text = text[:cmp.Or(max(strings.LastIndex(text[:slugLength+1], "-"), 0), slugLength)]
	}
	if lossy || text == "" {
		sum := sha256.Sum256([]byte(title))
		return fmt.Sprintf("%s-%x", cmp.Or(text, "question"), sum[:3])
	}
	return text
}

// firstFree returns name, or else name-2, name-3 and so on.
func firstFree(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}
