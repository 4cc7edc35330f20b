package setting

import (
	"fmt"
	"regexp"
	"strings"
)

// A Source is the layer that a value came from.
type Source string

// The layers, in the order in which they are searched.
const (
	FromProfile Source = "profile"
	FromRoot    Source = "root"
	FromProcess Source = "process"
	FromDefault Source = "default"
)

// A Value is a key's text, and where it was found.
type Value struct {
	Key, Text string
	Source    Source
	// File is a path within the home, "the process environment" or "the default".
	File string
	// Secret is true of a secret, and of a value that was built from one.
	Secret bool

	line int // Zero outside a file.
}

// Place returns the file and line, as an error starts with them.
func (v Value) Place() string {
	if v.line == 0 {
		return v.File
	}
	return fmt.Sprintf("%s:%d", v.File, v.line)
}

// longestQuoted is shorter than most tokens, in case one is pasted on the wrong line.
const longestQuoted = 48

// Refuse returns an error that gives the value's place, its text if that
// cannot hold a secret, and the remedy.
func (v Value) Refuse(remedy error) error {
	// A newline or an = suggests two lines that ran together.
	if v.Secret || len(v.Text) > longestQuoted || strings.ContainsAny(v.Text, "=\n") {
		return fmt.Errorf("%s: %s is not valid; %w", v.Place(), v.Key, remedy)
	}
	return fmt.Errorf("%s: %s is %q; %w", v.Place(), v.Key, v.Text, remedy)
}

var (
	// MAX_TOKENS and KEYBOARD do not match: masking "4096" would garble every log.
	secretName    = regexp.MustCompile(`(?i)(TOKEN|KEYS?|_PASS)(_|\d|$)|SECRET|PASSW|PASSPHRASE`)
	passwordInURL = regexp.MustCompile(`://[^/@\s]*:[^/@\s]+@`)
)

// isSecret goes by a key's declaration, or else by its name.
func (r *Registry) isSecret(name, text string) bool {
	if passwordInURL.MatchString(text) {
		return true
	}
	if key, ok := r.byName[name]; ok {
		return key.Secret
	}
	return secretName.MatchString(name)
}
