package setting

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern/internal/secret"
)

// A Scope is one layer of values, over the layers that it falls back on. It
// never changes, and each declared key in it has a value that parses.
type Scope struct {
	// Warnings are the lines of this layer's file that look wrong.
	Warnings []string

	keys   *Registry
	source Source
	file   string // As errors call this layer.
	values map[string]Value
	outer  *Scope
}

func (r *Registry) process(environ []string) *Scope {
	s := &Scope{keys: r, source: FromProcess, file: "the process environment", values: map[string]Value{}}
	for _, pair := range environ {
		if name, text, ok := strings.Cut(pair, "="); ok {
			s.values[name] = Value{
				Key: name, Text: cleanText(name, text), Source: FromProcess, File: s.file,
				Secret: r.isSecret(name, text),
			}
		}
	}
	return s
}

// Lookup finds any key, declared or not. Where nothing sets it, the Value is
// empty and comes FromDefault.
func (s *Scope) Lookup(name string) Value {
	key := s.keys.byName[name]
	return s.LookupBound(name, key.BoundTo)
}

// LookupBound is Lookup for a key that is bound to the given keys, as by Spec.BoundTo.
func (s *Scope) LookupBound(name string, boundTo []string) Value {
	for layer := s; layer != nil; layer = layer.outer {
		// Only a profile can say "none": a blank in the root file counts as unset.
		if v, ok := layer.values[name]; ok && (v.Text != "" || layer.source == FromProfile) {
			return v
		}
		if s.keys.byName[name].NeverInherited || slices.ContainsFunc(boundTo, layer.redirects) {
			break
		}
	}
	return Value{Key: name, Source: FromDefault, File: "the default"}
}

// Missing returns the error for a key that is needed and has no value. It names
// the layers that were searched, and what ended the search early.
func (s *Scope) Missing(name string) error {
	boundTo := s.keys.byName[name].BoundTo
	var searched []string
	for layer := s; layer != nil; layer = layer.outer {
		searched = append(searched, layer.file)
		if v, ok := layer.values[name]; ok && layer.source == FromProfile {
			return fmt.Errorf("%s is set to nothing in %s; give it a value, or delete the line to inherit one", name, v.Place())
		}
		if i := slices.IndexFunc(boundTo, layer.redirects); i >= 0 && layer.outer != nil {
			return fmt.Errorf("%s is not set in %s, and is not inherited, since %s sets its own %s",
				name, strings.Join(searched, " or "), layer.file, boundTo[i])
		}
	}
	return fmt.Errorf("%s is not set; Postern looked in %s", name, strings.Join(searched, ", then "))
}

// redirects reports whether this layer sets its own value for key, an address to
// which the secrets of the outer layers must not go.
func (s *Scope) redirects(key string) bool {
	own, ok := s.values[key]
	if !ok || s.source != FromRoot {
		return ok
	}
	// An address in the root file and its secret in the environment belong
	// together, unless the environment names another address.
	inherited := s.outer.values[key].Text
	return own.Text != "" && inherited != "" && inherited != own.Text
}

// Names returns every name that some layer sets, sorted.
func (s *Scope) Names() []string {
	var names []string
	for layer := s; layer != nil; layer = layer.outer {
		names = slices.AppendSeq(names, maps.Keys(layer.values))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// All returns the values of every layer, overridden ones too, in no order.
func (s *Scope) All() []Value {
	var all []Value
	for layer := s; layer != nil; layer = layer.outer {
		all = slices.AppendSeq(all, maps.Values(layer.values))
	}
	return all
}

// Show returns a value of s in its normal form, or masked if it is a secret
// and not to be revealed.
func (s *Scope) Show(v Value, reveal bool) string {
	text := v.Text
	if key, ok := s.keys.byName[v.Key]; ok {
		text, _ = key.normalize(text) // A Scope holds only values that parse.
	}
	if v.Secret && !reveal {
		return secret.Value(text).String()
	}
	return text
}
