package chat

import (
	"slices"
	"strings"
)

// Principals are people, bots or jobs for whom an agent works. The agent may do only what all of them may.
type Principals []Author

// Is reports whether two authors are the same, whatever their names and roles are by now.
func (a Author) Is(other Author) bool { return a.Kind == other.Kind && a.ID == other.ID }

// Has reports whether an author is among p.
func (p Principals) Has(a Author) bool { return slices.ContainsFunc(p, a.Is) }

// With returns p and those of the others that it lacks. It does not change p.
func (p Principals) With(others ...Author) Principals {
	for _, a := range others {
		if !p.Has(a) {
			p = append(slices.Clip(p), a)
		}
	}
	return p
}

// Names returns their names, with a conjunction such as "and" between them.
func (p Principals) Names(conjunction string) string {
	names := make([]string, len(p))
	for i, a := range p {
		names[i] = a.Name
	}
	return strings.Join(names, " "+conjunction+" ")
}
