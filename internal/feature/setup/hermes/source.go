package hermes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/envfile"
	"postern/internal/feature/setup"
)

// defaultName is what Hermes calls the profile in its home folder itself.
const defaultName = "default"

// A source is one Hermes profile, as its files have it.
type source struct {
	name, dir string
	// values holds the .env, and the Discord settings of config.yaml under the names of keys.
	values     map[string]value
	toolsets   map[string]value // By platform, where the tools are limited.
	discordOff bool
	jobs       []job
}

// A value is a setting and its place.
type value struct {
	text       string
	name       string // As the file spells it.
	place      string
	inConfig   bool // It is not from the .env.
	unresolved bool // It reads a ${NAME} that the .env does not set.
}

// readHome returns the default profile first.
func readHome(dir string) ([]*source, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("%w; name the Hermes home, which is usually ~/.hermes", err)
	}
	if parent := filepath.Dir(dir); filepath.Base(parent) == "profiles" {
		return nil, fmt.Errorf("%s is one profile; name the whole Hermes home, %s", dir, filepath.Dir(parent))
	}
	if _, err := os.Stat(filepath.Join(dir, "postern.db")); err == nil {
		return nil, fmt.Errorf("%s is a home of Postern's; name the Hermes home, which is usually ~/.hermes", dir)
	}
	found := []*source{{name: defaultName, dir: dir}}
	entries, err := os.ReadDir(filepath.Join(dir, "profiles"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && e.Name() != defaultName {
			found = append(found, &source{name: e.Name(), dir: filepath.Join(dir, "profiles", e.Name())})
		}
	}
	if found = slices.DeleteFunc(found, (*source).isEmpty); len(found) == 0 {
		return nil, fmt.Errorf("%s has no .env, config.yaml or profiles; name the Hermes home, which is usually ~/.hermes", dir)
	}
	for _, s := range found {
		s.values = map[string]value{}
		if err := errors.Join(s.readEnv(), s.readConfig(), s.readJobs()); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (s *source) isEmpty() bool {
	return !slices.ContainsFunc([]string{".env", "config.yaml", "SOUL.md", jobsFile}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(s.dir, name))
		return err == nil || errors.Is(err, fs.ErrPermission)
	})
}

// read returns the path and text of one of the profile's files. It need not exist.
func (s *source) read(name string) (path, text string, err error) {
	path = filepath.Join(s.dir, name)
	if text, err = envfile.ReadText(path); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return path, text, err
}

func (s *source) text(key string) string { return s.values[key].text }

// onDiscord reports whether Hermes connects to Discord as this profile.
func (s *source) onDiscord() bool { return s.text(setup.TokenKey) != "" && !s.discordOff }

func (s *source) readEnv() error {
	path, text, err := s.read(".env")
	if err != nil {
		return err
	}
	entries, err := envfile.Parse(text, func(string) (string, bool, error) { return "", true, nil })
	if syntax, ok := errors.AsType[*envfile.Error](err); ok {
		return fmt.Errorf("%s:%d: %w", path, syntax.Line, syntax.Err)
	}
	for _, e := range entries {
		v := value{text: e.Value, name: e.Key, place: fmt.Sprintf("%s:%d", path, e.Line), unresolved: slices.ContainsFunc(e.Uses, s.lacks)}
		if s.values[e.Key] = v; v.text == "" && !v.unresolved {
			delete(s.values, e.Key)
		}
	}
	return nil
}

func (s *source) lacks(key string) bool {
	v, ok := s.values[key]
	return !ok || v.unresolved
}
