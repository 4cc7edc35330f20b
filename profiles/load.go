package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/internal/secret"
	"postern/internal/setting"
)

// Load reads the home folder, over an environment in the form of os.Environ.
//
// A profile that does not load is a Problem: it keeps its settings from
// previous, or is left out. So is a root file that does not load, which keeps
// all of previous; if previous is nil, that is the error. The error for a
// missing home wraps fs.ErrNotExist. Neither a root file nor a token is required.
func Load(home string, environ []string, previous *Set) (*Set, error) {
	h, err := openHome(home)
	if err != nil {
		return nil, err
	}
	set, err := h.load(environ, cmp.Or(previous, &Set{}))
	switch {
	case err == nil:
		return set, nil
	case previous == nil:
		return nil, err
	}
	set = previous.withRootProblem(err)
	set.inputs = sortedSet(append(h.inputs, previous.inputs...))
	return set, nil
}

// withRootProblem returns a copy of s whose root has the problem err.
func (s *Set) withRootProblem(err error) *Set {
	kept := *s
	others := slices.DeleteFunc(slices.Clone(s.Problems), func(p Problem) bool { return p.Profile == "" })
	kept.Problems = append([]Problem{{Err: err}}, others...)
	return &kept
}

// A loadResult is what one folder gave, before its names are checked against the other profiles'.
type loadResult struct {
	id      string
	profile *Profile // If err is set, the last good settings, or nil.
	err     error
}

func (c *loadResult) refuse(err error, previous *Set) { c.profile, c.err = previous.Get(c.id), err }

func (h *homeReader) load(environ []string, previous *Set) (*Set, error) {
	root, err := h.rootScope(environ)
	if err != nil {
		return nil, err
	}
	h.warn(root.Warnings...)
	maps.Copy(h.secrets, previous.secretNames)
	h.secrets.addScope(root)
	folders, err := h.folders()
	if err != nil {
		return nil, err
	}
	set := &Set{
		Gateway:  buildGateway(root),
		Settings: root,
		byID:     map[string]*Profile{},
		byName:   map[string]*Profile{},
		secrets:  secretsIn(root),
	}
	results := h.loadProfiles(root, folders, previous)
	if err := fallbackGraph(results).link(root, previous); err != nil {
		return nil, err
	}
	names := newNameOwners(results, previous)
	for _, c := range results {
		set.add(c, names, previous.Get(c.id))
	}

	set.Gateway.DefaultProfile = h.resolveName(set.Find, root.Lookup(keyDefaultProfile.Name))
	for _, p := range set.Routes() {
		p.Referee = ""
		if p.AutoReferee = set.meansAuto(p.referee.Text); !p.AutoReferee {
			p.Referee = h.resolveName(set.FindRoute, p.referee)
		}
	}
	set.secretNames, set.redactor = h.secrets, secret.NewRedactor(h.secrets)
	set.Warnings, set.secrets, set.inputs = h.warnings, sortedSet(set.secrets), sortedSet(h.inputs)
	return set, nil
}

// loadProfiles returns one result for each ID.
func (h *homeReader) loadProfiles(root *setting.Scope, folders []profileFolder, previous *Set) []loadResult {
	var results []loadResult
	for i, f := range folders {
		c := loadResult{id: f.id()}
		if i > 0 && folders[i-1].id() == c.id {
			results = results[:len(results)-1]
			c.err = fmt.Errorf("%s: its name differs only in case from %s; rename one", f.path(), folders[i-1].path())
		} else {
			c.profile, c.err = h.buildProfile(root, f)
		}
		if c.err != nil {
			c.profile = previous.Get(c.id)
		}
		results = append(results, c)
	}
	return results
}

// add puts c's profile in s if it loaded and its names are free. If not, it notes
// the problem, and puts in the profile's last good settings if there are any.
func (s *Set) add(c loadResult, names nameOwners, lastGood *Profile) {
	if c.err == nil {
		c.err = names.claim(c.profile)
	}
	if c.err != nil {
		s.Problems = append(s.Problems, Problem{Profile: c.id, Err: c.err})
		if lastGood == nil || names.claim(lastGood) != nil {
			s.off = cmp.Or(s.off, &Set{byName: map[string]*Profile{}})
			s.off.byName[c.id] = &Profile{ID: c.id}
			return
		}
		c.profile = new(*lastGood) // A copy, as its referee is looked up again.
	}
	p := c.profile
	s.secrets = append(s.secrets, p.secrets...)
	s.byID[p.ID] = p
	if p.Hidden {
		s.Hidden = append(s.Hidden, p)
		return
	}
	s.Profiles = append(s.Profiles, p)
	for _, l := range p.labels {
		s.byName[l.name] = p
	}
}

// meansAuto reports whether a LOOP_REFEREE leaves the choice to Postern. In a
// home that has a profile called auto, working or not, it names that profile.
func (s *Set) meansAuto(referee string) bool {
	_, broken := s.ProblemOf(referee)
	return strings.EqualFold(referee, "auto") && !broken && s.FindRoute(referee) == nil
}

// resolveName returns the ID of the profile that a setting names, or "".
func (h *homeReader) resolveName(find func(string) *Profile, v setting.Value) string {
	if p := find(strings.TrimPrefix(v.Text, "@")); p != nil {
		return p.ID
	}
	if v.Text != "" {
		h.warn(v.Refuse(errors.New("no profile of that name is loaded, so it has no effect")).Error())
	}
	return ""
}

func sortedSet[T cmp.Ordered](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}
