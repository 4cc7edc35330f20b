package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/envfile"
	"postern/internal/setting"
)

// Names within the home.
const (
	envFile     = ".env"
	soulFile    = "SOUL.md"
	profilesDir = "profiles"
)

// A homeReader reads the home folder once, and notes which paths it looked at.
// Its methods take and name paths within the home.
type homeReader struct {
	dir      string // Absolute.
	inputs   []string
	warnings []string
	secrets  secretNames
}

func openHome(dir string) (*homeReader, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("read the home folder: %w", err)
	}
	return &homeReader{secrets: secretNames{}, dir: dir}, nil
}

// track returns a file's absolute path, and notes the file for Watch.
func (h *homeReader) track(name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(h.dir, name)
	}
	h.inputs = append(h.inputs, name)
	return name
}

func (h *homeReader) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(h.warnings, w) { // Each profile finds the root's faults anew.
			h.warnings = append(h.warnings, w)
		}
	}
}

// exists is also true of a broken link, and if the check fails, so that the read reports the cause.
func (h *homeReader) exists(name string) bool {
	_, err := os.Lstat(h.track(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// text returns a file's text, which is empty if there is no such file.
func (h *homeReader) text(name string) (string, error) {
	if !h.exists(name) {
		return "", nil
	}
	text, err := envfile.ReadText(h.track(name))
	return text, readError(name, err)
}

// readError explains the failure to read a file that exists.
func readError(name string, err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: it links to nothing; mend the link or remove it", name)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %w; let the user that runs Postern read it", name, failure.Err)
	}
	return fmt.Errorf("%s: %w", name, failure.Err)
}

func (h *homeReader) envText(dir string) (name, text string, err error) {
	name = filepath.Join(dir, envFile)
	if saved := name + ".txt"; !h.exists(name) && h.exists(saved) {
		return "", "", fmt.Errorf("%s: an editor has added .txt to the name; rename the file to .env", saved)
	}
	text, err = h.text(name)
	return name, text, err
}

func (h *homeReader) rootScope(environ []string) (*setting.Scope, error) {
	name, text, err := h.envText(".")
	if err != nil {
		return nil, err
	}
	return setting.Keys.Root(name, text, environ)
}

func (h *homeReader) profileScope(root *setting.Scope, f profileFolder) (*setting.Scope, error) {
	name, text, err := h.envText(f.path())
	if err != nil {
		return nil, err
	}
	return root.Profile(name, text)
}

// A profileFolder is the name of a folder in profiles/, as it is spelt there.
type profileFolder string

func (f profileFolder) id() string   { return strings.ToLower(string(f)) }
func (f profileFolder) path() string { return filepath.Join(profilesDir, string(f)) }

func (f profileFolder) defaultName() string {
	name := strings.TrimSpace(string(f))
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToTitle(first)) + name[size:]
}

// folders returns the profiles' folders, sorted by ID.
func (h *homeReader) folders() ([]profileFolder, error) {
	if !h.exists(profilesDir) {
		return nil, nil
	}
	entries, err := os.ReadDir(h.track(profilesDir))
	if err != nil {
		return nil, readError(profilesDir, err)
	}
	var folders []profileFolder
	for _, entry := range entries {
		if f := profileFolder(entry.Name()); h.isProfile(f) {
			folders = append(folders, f)
		}
	}
	slices.SortStableFunc(folders, func(a, b profileFolder) int { return cmp.Compare(a.id(), b.id()) })
	return folders, nil
}

func (h *homeReader) isProfile(f profileFolder) bool {
	holds := func(name string) bool { return h.exists(filepath.Join(f.path(), name)) }
	info, err := os.Stat(h.track(f.path()))
	switch {
	case err == nil && !info.IsDir():
		if filepath.Ext(string(f)) == envFile {
			h.warn(f.path() + ": this file is not read; a profile's settings go in profiles/NAME/.env")
		}
	case strings.HasPrefix(string(f), "."):
	case err != nil:
		h.warn(readError(f.path(), err).Error())
	case holds(envFile) || holds(soulFile) || holds(envFile+".txt"):
		return true
	default:
		h.warn(f.path() + ": this folder is not a profile; to make it one, put a .env in it")
	}
	return false
}
