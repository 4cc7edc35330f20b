package setting

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"postern/internal/envfile"
)

var errOutsideSecret = errors.New("a ${NAME} here names a secret from outside this file; write the secret itself here")

// Root returns the scope of the root file, over the process environment.
// Errors and warnings call the file by the given name.
func (r *Registry) Root(file, text string, environ []string) (*Scope, error) {
	s, err := r.process(environ).read(FromRoot, file, text)
	if err != nil {
		return nil, err
	}
	for _, spec := range r.specs {
		if v := s.Lookup(spec.Name); v.Source == FromProcess {
			if _, err := r.byName[spec.Name].normalize(v.Text); err != nil {
				return nil, v.Refuse(err)
			}
		}
	}
	return s, nil
}

// Profile returns the scope of a profile's file, over the root scope s.
func (s *Scope) Profile(file, text string) (*Scope, error) {
	return s.read(FromProfile, file, text)
}

func (s *Scope) read(source Source, file, text string) (*Scope, error) {
	entries, err := envfile.Parse(text, s.lookUpReference)
	if syntax, ok := errors.AsType[*envfile.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", file, syntax.Line, syntax.Err)
	}
	inner := &Scope{keys: s.keys, source: source, file: file, values: map[string]Value{}, outer: s}
	comments := map[string]string{}
	for _, e := range entries {
		inner.put(Value{Key: e.Key, Text: cleanText(e.Key, e.Value), Source: source, File: file, line: e.Line}, e.Uses)
		comments[e.Key] = e.Comment
	}
	byLine := func(a, b Value) int { return a.line - b.line }
	for _, v := range slices.SortedFunc(maps.Values(inner.values), byLine) {
		if err := inner.check(v, comments[v.Key]); err != nil {
			return nil, err
		}
	}
	return inner, nil
}

// put stores a value that read the names in uses. Secrecy follows references
// both ways: to what is built from a secret, and to the name a secret copies.
func (s *Scope) put(v Value, uses []string) {
	v.Secret = s.keys.isSecret(v.Key, v.Text)
	for _, name := range uses {
		used, ok := s.values[name]
		v.Secret = v.Secret || used.Secret
		if ok && v.Secret && used.Text == v.Text {
			used.Secret = true
			s.values[name] = used
		}
	}
	s.values[v.Key] = v
}

// lookUpReference resolves a ${NAME} in a file that falls back on s.
func (s *Scope) lookUpReference(name string) (text string, ok bool, err error) {
	v := s.Lookup(name)
	if v.Secret {
		return "", false, errOutsideSecret
	}
	for layer := s; layer != nil && !ok; layer = layer.outer {
		_, ok = layer.values[name] // Lookup passes over a name that is set but empty.
	}
	return v.Text, ok, nil
}

// check refuses a value that cannot stand in this layer, and warns of one that has no effect.
func (s *Scope) check(v Value, comment string) error {
	key, ok := s.keys.byName[v.Key]
	switch {
	case !ok:
		if closest := s.keys.nearest(v.Key); closest != "" {
			s.warn(v, "is not a setting; did you mean "+closest+"?")
		}
		if _, err := Secret().Parse(v.Text); err != nil && tokenName.MatchString(v.Key) {
			s.warn(v, "looks wrong; "+err.Error())
		}
		return nil
	case key.RootOnly && s.source == FromProfile:
		return fmt.Errorf("%s: %s applies to the whole gateway; move it to the root .env", v.Place(), v.Key)
	case key.NeverInherited && s.source == FromRoot && v.Text != "":
		s.warn(v, "is never inherited; move it to a profile's .env")
	case key.hashes && continuesList(v.Text, comment):
		return fmt.Errorf("%s: %s has a # after a space, which starts a comment; "+
			"put the list in quotes, or a space after the # of a comment", v.Place(), v.Key)
	}
	if _, err := key.normalize(v.Text); err != nil {
		return v.Refuse(err)
	}
	return nil
}

func (s *Scope) warn(v Value, what string) {
	s.Warnings = append(s.Warnings, v.Place()+": "+v.Key+" "+what)
}

var hashName = regexp.MustCompile(`^#[^\s#]`)

// continuesList reports whether a comment may be more of the value, as in
// "#general, #dev". To drop it would change the list silently.
func continuesList(text, comment string) bool {
	return hashName.MatchString(comment) &&
		(text == "" || strings.HasSuffix(text, ",") || strings.HasPrefix(text, "#"))
}
