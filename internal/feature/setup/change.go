package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/atomicfile"
	"postern/internal/envfile"
	"postern/internal/setting"
	"postern/profiles"
)

// A Home is a home folder as it was when opened. The folder need not exist.
type Home struct {
	Dir  string
	Root *setting.Scope // The root's settings: those of a new home, if it has no file.

	environ  []string
	rootText string
}

// Open reads a home's root file.
func Open(dir string, environ []string) (*Home, error) {
	text, err := envfile.ReadText(filepath.Join(dir, envFile))
	if errors.Is(err, fs.ErrNotExist) {
		text = rootEnv
	} else if err != nil {
		return nil, err
	}
	root, err := setting.Keys.Root(envFile, text, environ)
	return &Home{Dir: dir, Root: root, environ: environ, rootText: text}, err
}

// CheckName says why a new profile cannot have a name, or returns nil. The name of an
// example that nobody has edited is free.
func (h *Home) CheckName(name string) error {
	for _, folder := range Folders(h.Dir) {
		if strings.EqualFold(folder, name) && !IsExample(h.Dir, folder) {
			return fmt.Errorf("%s exists already", filepath.Join(h.Dir, profilesDir, folder))
		}
	}
	if set, err := profiles.Load(h.Dir, h.environ, nil); err == nil {
		if p := set.FindRoute(name); p != nil && !strings.EqualFold(p.ID, name) {
			return fmt.Errorf("the name %q belongs to the profile %s", name, p.ID)
		}
	}
	return nil
}

// A Change is what to add to a home.
type Change struct {
	Root     map[string]string // Keys to set in the root file.
	Profiles []Profile
	// Before, if set, runs once the change is known to load and the home exists. If it fails, the change is not made.
	Before func() error
}

// A Profile is a folder that is yet to be written.
type Profile struct {
	Name  string
	Files map[string]File // By path within the folder.
}

// Apply makes a change, and the home if there is none. It first tries the
// change in a temp folder, and adds nothing unless all of it loads. Each
// file or folder appears whole, since a running gateway may read it at once.
func (h *Home) Apply(c Change) (err error) {
	text := h.rootText
	for _, key := range slices.Sorted(maps.Keys(c.Root)) {
		if text, err = envfile.Set(text, key, c.Root[key]); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(h.Dir, ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := h.tryLoading(temp, text, c.Profiles); err != nil {
		return err
	}
	if _, err := writeHome(h.Dir, false); err != nil {
		return err
	}
	if c.Before != nil {
		if err := c.Before(); err != nil {
			return err
		}
	}
	if text != h.rootText {
		if err := atomicfile.Write(filepath.Join(h.Dir, envFile), []byte(text)); err != nil {
			return err
		}
	}
	for _, p := range c.Profiles {
		if err := h.moveIn(temp, p.Name); err != nil {
			return err
		}
	}
	return nil
}

// tryLoading writes a home of the root file and the new profiles, and loads it.
func (h *Home) tryLoading(dir, rootText string, added []Profile) error {
	err := File{Text: rootText}.create(filepath.Join(dir, envFile))
	for _, p := range added {
		if p.Name == "" || strings.HasPrefix(p.Name, ".") || strings.ContainsAny(p.Name, `/\`) || p.Name != strings.TrimSpace(p.Name) {
			return fmt.Errorf("%q cannot name a profile's folder; use a word such as stella", p.Name)
		}
		if err := h.CheckName(p.Name); err != nil {
			return fmt.Errorf("%w; choose another name", err)
		}
		for name, file := range p.Files {
			err = errors.Join(err, file.create(filepath.Join(dir, profilesDir, p.Name, name)))
		}
	}
	if err != nil {
		return err
	}
	set, err := profiles.Load(dir, h.environ, nil)
	if err == nil && len(set.Problems) > 0 {
		err = set.Problems[0].Err
	}
	if err != nil {
		return fmt.Errorf("nothing was written, since it would not load: %w", err)
	}
	return nil
}

func (h *Home) moveIn(temp, name string) error {
	dir := filepath.Join(h.Dir, profilesDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if example := strings.ToLower(name); IsExample(h.Dir, example) {
		if err := os.Rename(filepath.Join(dir, example), filepath.Join(temp, example)); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(temp, profilesDir, name), filepath.Join(dir, name))
}
