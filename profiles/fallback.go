package profiles

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/setting"
)

var errNoFallback = errors.New("no profile has that name; name a folder in profiles/")

// A fallbackGraph is the loaded profiles, each linked to its fallback.
type fallbackGraph []loadResult

// link gives each newly read profile its Fallback, and refuses those whose own
// file names nobody or closes a circle. It returns an error only for the root file.
func (f fallbackGraph) link(root *setting.Scope, previous *Set) error {
	shared := root.Lookup(keyFallback.Name)
	target := f.idOf(shared.Text)
	if shared.Text != "" && target == "" {
		return shared.Refuse(errNoFallback)
	}
	for i, c := range f {
		if !c.setsFallback() {
			continue
		}
		if c.profile.Fallback = f.idOf(c.profile.fallback.Text); c.profile.Fallback == "" {
			f[i].refuse(c.profile.fallback.Refuse(errNoFallback), previous)
		}
	}
	// The last good settings of a refused profile may close another circle.
	for again := true; again; {
		again = f.refuseCircles(previous)
	}
	// The root's fallback is for all but the routes that it leads to.
	reachable := f.path(target)
	for _, c := range f {
		if c.err == nil && c.profile.fallback.Source != setting.FromProfile && !slices.Contains(reachable, c.id) {
			c.profile.Fallback = target
		}
	}
	return nil
}

func (c loadResult) setsFallback() bool {
	return c.err == nil && c.profile.fallback.Source == setting.FromProfile && c.profile.fallback.Text != ""
}

// refuseCircles refuses each new link that leads back to its own profile, and
// reports whether there was one.
func (f fallbackGraph) refuseCircles(previous *Set) bool {
	faults := map[int]error{}
	for i, c := range f {
		if !c.setsFallback() {
			continue
		}
		if old := previous.Get(c.id); old != nil && old.Fallback == c.profile.Fallback {
			continue
		}
		if path := f.path(c.profile.Fallback); slices.Contains(path, c.id) {
			faults[i] = c.profile.fallback.Refuse(fmt.Errorf("that makes a circle, %s → %s; take one link out",
				c.id, strings.Join(path, " → ")))
		}
	}
	for i, err := range faults {
		f[i].refuse(err, previous)
	}
	return len(faults) > 0
}

// path returns id and the IDs that it falls back on, each once.
func (f fallbackGraph) path(id string) (ids []string) {
	for id != "" && !slices.Contains(ids, id) {
		ids = append(ids, id)
		i := slices.IndexFunc(f, func(c loadResult) bool { return c.id == id })
		if i < 0 || f[i].profile == nil {
			break
		}
		id = f[i].profile.Fallback
	}
	return ids
}

// idOf returns the ID of the profile with this name, or "". A folder that
// does not load counts: its fault must not switch off those that name it.
func (f fallbackGraph) idOf(name string) (id string) {
	name = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "@"))
	for _, c := range f {
		switch {
		case c.id == name:
			return c.id
		case id == "" && c.profile != nil && c.profile.hasName(name):
			id = c.id
		}
	}
	return id
}
