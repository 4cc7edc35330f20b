package envfile

import (
	"regexp"
	"slices"
	"strings"
)

var (
	plain  = regexp.MustCompile(`^[\w./:,@*+~-]*(?: [\w./:,@*+~-]+)*$`)
	escape = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "\n", `\n`, "\r", `\r`)
)

// Line returns the line, without its end, that Parse reads as this key and value.
func Line(key, value string) string {
	if plain.MatchString(value) && !strings.HasPrefix(value, " ") {
		return key + "=" + value
	}
	return key + `="` + escape.Replace(value) + `"`
}

// Set returns text with a key set to a value: in place of the line that is in
// force, or else at the end. The other lines stay as they are.
func Set(text, key, value string) (string, error) {
	entries, err := Parse(text, func(string) (string, bool, error) { return "", true, nil })
	if err != nil {
		return "", err
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for _, e := range slices.Backward(entries) {
		if e.Key != key {
			continue
		}
		if _, _, err := parseEntry(lines[e.Line-1]); err != nil {
			break // The value spans several lines, so append an entry that overrides it.
		}
		lines[e.Line-1] = Line(key, value)
		return strings.Join(lines, "\n") + "\n", nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + Line(key, value) + "\n", nil
}
