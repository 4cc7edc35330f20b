// Package secret holds values that must not reach a log, a metric or a notice.
package secret

import (
	"fmt"
	"io"
)

// Mask stands wherever a secret would have been printed.
const Mask = "********"

// A Value prints, logs and marshals as Mask, or as nothing when it is empty.
type Value string

// Reveal returns the secret itself.
func (v Value) Reveal() string { return string(v) }

func (v Value) String() string {
	if v == "" {
		return ""
	}
	return Mask
}

// Format masks the value under every verb, %#v included.
func (v Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, v.String()) }

// MarshalText masks the value in JSON and in logs.
func (v Value) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// AgentKeyPrefix opens every POSTERN_AGENT_KEY. The rest is an optional "sandbox_",
// and then the 26 characters of crypto/rand.Text.
const AgentKeyPrefix = "pak_"
