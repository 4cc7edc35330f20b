package setting_test

import (
	"slices"
	"strings"
	"testing"

	"postern/internal/secret"
	"postern/internal/setting"
)

var (
	keys  = new(setting.Registry)
	turns = setting.Declare(keys, setting.Int(1, 9), setting.Spec{Name: "LOOP_MAX_TURNS", Default: "3"})
	_     = setting.Declare(keys, setting.Text(), setting.Spec{Name: "URL"})
	_     = setting.Declare(keys, setting.Secret(), setting.Spec{Name: "GITHUB_TOKEN", Secret: true, BoundTo: []string{"URL"}})
	_     = setting.Declare(keys, setting.Text(), setting.Spec{Name: "NAME", NeverInherited: true})
	_     = setting.Declare(keys, setting.Text(), setting.Spec{Name: "LISTEN", RootOnly: true})
)

// layers are the process environment, split at spaces, and two files.
type layers struct{ process, root, profile string }

func (l layers) scope() (*setting.Scope, error) {
	root, err := keys.Root(".env", l.root, strings.Fields(l.process))
	if err != nil {
		return nil, err
	}
	return root.Profile("bob/.env", l.profile)
}

func (l layers) mustScope(t *testing.T) *setting.Scope {
	t.Helper()
	s, err := l.scope()
	if err != nil {
		t.Fatalf("%q: %v", l, err)
	}
	return s
}

func TestLookupFallsBackByTheRules(t *testing.T) {
	for _, c := range []struct {
		layers
		key, want string
	}{
		{layers{"URL=p", "URL=r", "URL=b"}, "URL", "profile b"},
		{layers{"URL=p", "URL=r", ""}, "URL", "root r"},
		{layers{"URL=p", "URL=", ""}, "URL", "process p"},
		{layers{"URL=p", "URL=r", "URL="}, "URL", "profile "},
		{layers{}, "LOOP_MAX_TURNS", "default 3"},
		{layers{"LOOP_MAX_TURNS=bad", "LOOP_MAX_TURNS=05", ""}, "LOOP_MAX_TURNS", "root 5"},
		{layers{"", "", "LOOP_MAX_TURNS=bad\nLOOP_MAX_TURNS=5"}, "LOOP_MAX_TURNS", "profile 5"},
		{layers{"NAME=p", "NAME=r", ""}, "NAME", "default "},
		{layers{"", "URL=r\nGITHUB_TOKEN=s", ""}, "GITHUB_TOKEN", "root s"},
		{layers{"", "URL=r\nGITHUB_TOKEN=s", "URL=b"}, "GITHUB_TOKEN", "default "},
		{layers{"GITHUB_TOKEN=s", "", "URL=b"}, "GITHUB_TOKEN", "default "},
		{layers{"GITHUB_TOKEN=s", "URL=r", ""}, "GITHUB_TOKEN", "process s"},
		{layers{"GITHUB_TOKEN=s URL=p", "URL=r", ""}, "GITHUB_TOKEN", "default "},
		{layers{"A=1 C=", "B=2", "URL=${A}${B}${C}"}, "URL", "profile 12"},
		{layers{"", "", "MY_KEY=s\nGITHUB_TOKEN=${MY_KEY}"}, "GITHUB_TOKEN", "profile s"},
	} {
		s := c.mustScope(t)
		v := s.Lookup(c.key)
		if got := string(v.Source) + " " + s.Show(v, true); got != c.want {
			t.Errorf("%s in %q: got %q, want %q", c.key, c.layers, got, c.want)
		}
	}
}

func TestAnEmptyValueInAProfileGivesTheDefaultAndNotTheRoots(t *testing.T) {
	if got := turns.Get(layers{root: "LOOP_MAX_TURNS=5", profile: "LOOP_MAX_TURNS="}.mustScope(t)); got != 3 {
		t.Errorf("got %d", got)
	}
}

func TestRefusalsNameThePlaceAndNoSecret(t *testing.T) {
	const outside = "bob/.env:1: a ${NAME} here names a secret from outside this file; write the secret itself here"
	const hidden = "LOOP_MAX_TURNS is not valid; use a whole number from 1 to 9"
	for l, want := range map[layers]string{
		{profile: "\nLOOP_MAX_TURNS=10"}:                           `bob/.env:2: LOOP_MAX_TURNS is "10"; use a whole number from 1 to 9`,
		{process: "LOOP_MAX_TURNS=x"}:                              `the process environment: LOOP_MAX_TURNS is "x"; use a whole number from 1 to 9`,
		{profile: "LISTEN=:1"}:                                     "bob/.env:1: LISTEN applies to the whole gateway; move it to the root .env",
		{root: "LOOP_MAX_TURNS=1GITHUB_TOKEN=s"}:                   ".env:1: " + hidden,
		{root: "GITHUB_TOKEN=s\nLOOP_MAX_TURNS=${GITHUB_TOKEN}"}:   ".env:2: " + hidden,
		{root: "GITHUB_TOKEN=s", profile: "A=${GITHUB_TOKEN}"}:     outside,
		{process: "PGPASSWORD=s", profile: "A=${PGPASSWORD:-x}"}:   outside,
		{root: "MY_KEY=s\nB=x${MY_KEY}", profile: "A=${B}"}:        outside,
		{root: "B=s\nGITHUB_TOKEN=${B}", profile: "A=${B}"}:        outside,
		{root: "B=postgres://me:pw@localhost", profile: "A=${B}/"}: outside,
	} {
		if _, err := l.scope(); err == nil || err.Error() != want {
			t.Errorf("%q:\n got %v\nwant %s", l, err, want)
		}
	}
}

func TestNamesThatLookSecretAreMasked(t *testing.T) {
	for name, want := range map[string]string{
		"GITHUB_TOKEN": secret.Mask, "OPENAI_API_KEY": secret.Mask, "apikey": secret.Mask, "DB_PASS": secret.Mask,
		"CLIENT_SECRET": secret.Mask, "PGPASSWORD": secret.Mask, "TOKEN_2": secret.Mask,
		"MAX_TOKENS": "v", "KEYBOARD": "v", "URL": "v",
	} {
		s := layers{profile: name + "=v"}.mustScope(t)
		if got := s.Show(s.Lookup(name), false); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestNearMissesGetASuggestion(t *testing.T) {
	for name, closest := range map[string]string{
		"LOOP_MAX_TURN": "LOOP_MAX_TURNS", "loop_max_turns": "LOOP_MAX_TURNS", "LOPO_MAX_TURNS": "LOOP_MAX_TURNS",
		"LOOP_TURNS": "LOOP_MAX_TURNS", "LOOP_MAXTURN": "LOOP_MAX_TURNS", "GITLAB_TOKEN": "", "EDITOR": "",
	} {
		var want []string
		if closest != "" {
			want = []string{"bob/.env:1: " + name + " is not a setting; did you mean " + closest + "?"}
		}
		if got := (layers{profile: name + "=1"}).mustScope(t).Warnings; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
