package record

import (
	"slices"
	"strings"

	"postern/internal/chat"
)

// A Halt is a HALT in force.
type Halt struct {
	Scope
	Label string `json:"label"` // The scope in words, such as "#general".
	By    string `json:"by"`
	// At places the halt among messages: it stops those before it that have
	// not been answered, and no RESUME before it lifts it.
	At chat.ID `json:"at"`
	// GivenIn is the channel that the halt was ordered in, or zero if that was outside Discord.
	GivenIn chat.Channel `json:"given_in,omitzero"`
	// Aliases are a halted profile's, between commas. With its name in Label, they
	// identify the profile once its folder has been renamed.
	Aliases string `json:"aliases,omitempty"`
}

// Names returns the names that a halted profile was last known by, its display name first.
func (h Halt) Names() []string {
	if h.Kind != OneProfile {
		return nil
	}
	return append([]string{h.Label, h.Profile}, strings.FieldsFunc(h.Aliases, func(r rune) bool { return r == ',' })...)
}

// HasName reports whether name, in any case, is one of Names.
func (h Halt) HasName(name string) bool {
	return slices.ContainsFunc(h.Names(), func(n string) bool { return strings.EqualFold(n, name) })
}

// A Scope is what a HALT or RESUME applies to. The zero Scope covers nothing.
type Scope struct {
	Kind    ScopeKind `json:"scope"`
	Profile string    `json:"profile,omitempty"`
	Channel chat.ID   `json:"channel,omitempty"`
}

// A ScopeKind is one of the three sizes of HALT.
type ScopeKind string

// The kinds of scope.
const (
	Everything ScopeKind = "all"
	OneProfile ScopeKind = "profile"
	OneChannel ScopeKind = "channel"
)

// Covers reports whether work of a profile in a channel lies within the scope.
func (s Scope) Covers(profile string, in chat.Channel) bool {
	switch s.Kind {
	case Everything:
		return true
	case OneProfile:
		return s.Profile == profile
	case OneChannel:
		return in.Within(s.Channel)
	}
	return false
}

// CoversTurn reports whether a turn lies within the scope.
func (s Scope) CoversTurn(t Turn) bool { return s.Covers(t.Profile, t.HaltScope()) }
