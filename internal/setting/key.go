// Package setting declares each key once, and finds its value in a profile's
// file, the root file, the process environment or its default. Checking,
// inheritance and masking all follow from the declaration.
package setting

import (
	"cmp"
	"fmt"
)

// A Spec describes a key, apart from its type.
type Spec struct {
	Name    string
	Default string // As a person would write it.
	Help    string // One line of Markdown, for the manual.
	Secret  bool
	// BoundTo names the keys that say where this value is sent. A profile that
	// sets one of them does not inherit this value.
	BoundTo        []string
	RootOnly       bool
	NeverInherited bool
	// Private keeps the value from every child process, even if POSTERN_SHARED_KEYS names it.
	Private bool
	// Policy marks a limit, or a rule of who may do what. Every change of its value is alerted.
	Policy bool
}

// A Kind reads and writes the values of one type.
type Kind[T any] struct {
	// Parse is never given empty text. Its error is the remedy, such as "use
	// true or false", and repeats none of the text.
	Parse func(text string) (T, error)
	// Format writes a value in its normal form. Nil shows it as written.
	Format func(T) string
	// Hashes says that values may start with #, as comments do.
	Hashes bool
}

// A Registry is a set of declared keys. The zero value is empty. Declare all
// keys before any other use; after that any goroutine may use it.
type Registry struct {
	specs  []Spec
	byName map[string]declared
}

// Keys is the registry of the program. Each package declares its own keys in
// it as it is initialised. `make generate` lists them in docs/configuration.md.
var Keys = new(Registry)

// Requirements holds, by adapter, what its driver or feature checks of a profile
// as that is loaded. An error keeps the profile from loading.
// AGENT_ADAPTER accepts every name here.
var Requirements = map[string]func(s *Scope, dir string) error{}

// MailAccountKeys say whose mailbox the other EMAIL_* keys open. Every mail secret
// is bound to them, whether Postern or only a child process reads it.
var MailAccountKeys = []string{"EMAIL_ADDRESS", "EMAIL_SMTP_HOST", "EMAIL_IMAP_HOST"}

type declared struct {
	Spec
	hashes bool
	// normalize checks text and returns it in its normal form.
	normalize func(text string) (string, error)
}

// Specs returns the declared keys in the order of their declaration.
func (r *Registry) Specs() []Spec { return r.specs }

// IsPrivate reports whether a key is declared Private.
func (r *Registry) IsPrivate(name string) bool { return r.byName[name].Private }

// A Key is a declared key with values of type T.
type Key[T any] struct {
	Spec
	kind Kind[T]
}

// Declare adds a key to r. A name declared twice, or a default that does not
// parse, is a fault in the program, and panics.
func Declare[T any](r *Registry, kind Kind[T], spec Spec) Key[T] {
	k := Key[T]{Spec: spec, kind: kind}
	if _, taken := r.byName[spec.Name]; taken {
		panic("setting: " + spec.Name + " is declared twice")
	}
	if _, err := k.normalize(""); err != nil {
		panic(fmt.Sprintf("setting: the default of %s: %v", spec.Name, err))
	}
	if r.byName == nil {
		r.byName = map[string]declared{}
	}
	r.specs = append(r.specs, spec)
	r.byName[spec.Name] = declared{Spec: spec, hashes: kind.Hashes, normalize: k.normalize}
	return k
}

// Get returns the key's value in s: its default if the value is empty, and
// T's zero value if the default is too.
func (k Key[T]) Get(s *Scope) T {
	var value T
	if text := k.orDefault(s.Lookup(k.Name).Text); text != "" {
		value, _ = k.kind.Parse(text) // A Scope holds only values that parse.
	}
	return value
}

func (k Key[T]) normalize(text string) (string, error) {
	if text = k.orDefault(text); text == "" {
		return "", nil
	}
	value, err := k.kind.Parse(text)
	if err != nil || k.kind.Format == nil {
		return text, err
	}
	return k.kind.Format(value), nil
}

func (k Key[T]) orDefault(text string) string { return cmp.Or(text, k.Default) }
