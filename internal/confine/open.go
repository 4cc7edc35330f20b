package confine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/attach"
	"postern/profiles"
)

var (
	errOutside = errors.New("it is not in the profile's folder or its working folder")
	errPrivate = errors.New("it is hidden, or may hold secrets")
)

// OpenOwn opens a file that a profile's agent has named, for Postern to send. Whether
// or not the profile is confined, the file must lie in its folder or in workdir once links are followed,
// be one that a confined process could read, and be neither a .env nor in a hidden folder.
// A relative path starts from workdir or, if that is "", from the profile's folder.
func OpenOwn(p *profiles.Profile, workdir, path string) (*os.File, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && p.Settings != nil {
		path = p.Settings.Lookup("HOME").Text + "/" + rest
	}
	if !filepath.IsAbs(path) {
		path = cmp.Or(workdir, p.Dir) + "/" + path
	}
	dir, target := resolve(p.Dir).path, resolve(path)
	if !within(dir, target.path) {
		if dir = resolve(workdir).path; workdir == "" || !within(dir, target.path) {
			return nil, errOutside
		}
		if err := CheckWorkdir(p, workdir); err != nil {
			return nil, err
		}
	}
	if target.info == nil {
		return nil, os.ErrNotExist
	}
	policy := Policy{Home: homeOf(p), Profile: p.Dir}
	l := policy.homeLayout()
	if l.mounts[dir] == 0 { // A worktree lies in the home. The home itself stays hidden.
		l.mount(dir, readOnly)
	}
	policy.hideEnv(l)
	name := "." + strings.TrimPrefix(target.path, dir)
	if !l.at(target.path).visible() || strings.Contains(name, "/.") || slices.Contains(strings.Split(strings.ToLower(filepath.Base(name)), ".")[1:], "env") {
		return nil, errPrivate
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := attach.Open(root, name, 0)
	if err == nil && l.hides(file) {
		return nil, errors.Join(errPrivate, file.Close())
	}
	return file, err
}

// hides reports whether an open file is a hidden one under another name, as by a hard link.
func (l *layout) hides(file *os.File) bool {
	opened, err := file.Stat()
	return err != nil || slices.ContainsFunc(l.protected, func(r resolution) bool {
		return r.info != nil && os.SameFile(r.info, opened)
	})
}
