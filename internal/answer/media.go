package answer

import (
	"regexp"
	"strings"
)

// mediaPrefix starts a line that asks for a file to be attached, as Hermes Agent writes it.
const mediaPrefix = "MEDIA:"

// mediaLine wants a slash or an extension, since "MEDIA: none today" is a line of a report.
var mediaLine = regexp.MustCompile("^" + mediaPrefix + "\\s*[\"'`]?((?:[/~]|\\S+/).*?|\\S+\\.\\w+)[\"'`]?$")

// CutMedia returns text without its MEDIA: lines, and their paths without repeats.
// A line with a URL stays, since Discord shows what that leads to.
func CutMedia(text string) (rest string, paths []string) {
	if !strings.Contains(text, mediaPrefix) {
		return strings.TrimSpace(text), nil
	}
	seen := map[string]bool{}
	rest = dropLines(text, func(line, prose string) bool {
		m := mediaLine.FindStringSubmatch(line)
		if m == nil || !strings.HasPrefix(prose, mediaPrefix) || strings.Contains(line, "://") {
			return false
		}
		if !seen[m[1]] {
			paths, seen[m[1]] = append(paths, m[1]), true
		}
		return true
	})
	return rest, paths
}

// WithMedia is the reverse of CutMedia. The lines go first, where no open code block can swallow them.
func WithMedia(text string, paths []string) string {
	var lines strings.Builder
	for _, path := range paths {
		lines.WriteString(mediaPrefix + path + "\n")
	}
	return lines.String() + text
}

// withoutMediaStart cuts off a last line that may grow into a MEDIA: line.
func withoutMediaStart(text string) string {
	at := lastLine(text)
	if line := strings.TrimSpace(text[at:]); strings.HasPrefix(mediaPrefix, line) || strings.HasPrefix(line, mediaPrefix) {
		return text[:at]
	}
	return text
}
