package profiles

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/secret"
)

// ErrBotRefused is in the Problem of a profile that WithoutBots has turned off.
var ErrBotRefused = errors.New("its own bot cannot connect")

// Off returns the ids of the profiles that have a folder and cannot be used until it is mended.
func (s *Set) Off() (ids []string) {
	for _, p := range s.Problems {
		if p.Profile != "" && s.Get(p.Profile) == nil {
			ids = append(ids, p.Profile)
		}
	}
	return ids
}

// Has reports whether the home has a profile with this ID, in working order or off.
func (s *Set) Has(id string) bool { return s.Get(id) != nil || slices.Contains(s.Off(), id) }

// Removed returns the IDs of the profiles that s has and next has not.
func (s *Set) Removed(next *Set) []string {
	return slices.DeleteFunc(append(s.Off(), slices.Sorted(maps.Keys(s.byID))...), next.Has)
}

// ProblemOf returns the problem of the profile with that id, in any case, if it has one.
func (s *Set) ProblemOf(id string) (Problem, bool) {
	for _, p := range s.Problems {
		if strings.EqualFold(p.Profile, id) {
			return p, true
		}
	}
	return Problem{}, false
}

// WithoutBots returns a copy of s in which each profile that has one of these
// tokens is off, like one that does not load, for the reason given.
func (s *Set) WithoutBots(refused map[secret.Value]error) *Set {
	next := *s
	next.Profiles, next.Hidden, next.Problems = nil, slices.Clone(s.Hidden), slices.Clone(s.Problems)
	next.byID, next.byName = maps.Clone(s.byID), maps.Clone(s.byName)
	for _, p := range s.Profiles {
		if err := refused[p.Token]; err != nil {
			next.turnOff(p, err, s.routeIsUsed(p))
		} else {
			next.Profiles = append(next.Profiles, p)
		}
	}
	return &next
}

// routeIsUsed reports whether some profile uses p's route, which needs no bot.
func (s *Set) routeIsUsed(p *Profile) bool {
	return slices.ContainsFunc(s.Routes(), func(o *Profile) bool { return o != p && (o.Fallback == p.ID || o.Referee == p.ID) })
}

func (s *Set) turnOff(p *Profile, why error, keepRoute bool) {
	file := filepath.Join("profiles", filepath.Base(p.Dir), ".env")
	s.Problems = append(s.Problems, Problem{Profile: p.ID, Err: fmt.Errorf("%s: %w: %w", file, ErrBotRefused, why)})
	if s.Gateway.DefaultProfile == p.ID {
		s.Gateway.DefaultProfile = ""
	}

	off := &Set{byID: map[string]*Profile{p.ID: p}, byName: map[string]*Profile{}}
	if s.off != nil {
		maps.Copy(off.byID, s.off.byID)
		maps.Copy(off.byName, s.off.byName)
	}
	for _, l := range p.labels {
		delete(s.byName, l.name)
		off.byName[l.name] = p
	}
	s.off = off

	delete(s.byID, p.ID)
	if keepRoute {
		route := new(*p)
		route.Hidden = true
		s.byID[p.ID], s.Hidden = route, append(s.Hidden, route)
		slices.SortFunc(s.Hidden, func(a, b *Profile) int { return strings.Compare(a.ID, b.ID) })
	}
}
