package profiles

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/secret"
	"postern/internal/setting"
)

// A Setting is the value of one key for one profile, as it was understood.
type Setting struct {
	Value  string `json:"value"`
	Source string `json:"source"` // profile, root, process or default.
}

// Inspect returns the settings of the profile with this ID, name or alias:
// every declared key but the Discord token, and all else that its child
// processes get. Secrets are masked unless reveal is set. The files must
// parse, but the profile need not be complete.
func Inspect(home string, environ []string, id string, reveal bool) (map[string]Setting, error) {
	h, err := openHome(home)
	if err != nil {
		return nil, err
	}
	root, err := h.rootScope(environ)
	if err != nil {
		return nil, err
	}
	f, err := h.findFolder(environ, id)
	if err != nil {
		return nil, err
	}
	s, err := h.profileScope(root, f)
	if err != nil {
		return nil, err
	}

	settings := map[string]Setting{}
	for _, v := range h.childEnviron(s) {
		settings[v.Key] = Setting{Value: s.Show(v, reveal), Source: string(v.Source)}
	}
	holdsToken := tokenFinder(s)
	for _, key := range setting.Keys.Specs() {
		v := s.Lookup(key.Name)
		shown := Setting{Value: s.Show(v, reveal), Source: string(v.Source)}
		switch {
		case key.Name == keyToken.Name:
			continue
		case holdsToken(v):
			shown.Value = secret.Mask
		case key.Name == keyName.Name && v.Text == "":
			shown.Value = f.defaultName()
		}
		settings[key.Name] = shown
	}
	return settings, nil
}

func (h *homeReader) findFolder(environ []string, name string) (profileFolder, error) {
	folders, err := h.folders()
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(folders, func(f profileFolder) bool { return f.id() == strings.ToLower(name) }); i >= 0 {
		return folders[i], nil
	}
	set, err := h.load(environ, &Set{})
	if err != nil {
		return "", err
	}
	if p := set.FindRoute(name); p != nil {
		return profileFolder(filepath.Base(p.Dir)), nil
	}
	return "", fmt.Errorf("no profile is called %q; a profile is a folder with a .env, in %s",
		name, filepath.Join(h.dir, profilesDir))
}
