package confine

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// An access is what a confined process finds at a path, and below it.
type access int

const (
	writable access = iota + 1
	readOnly
	hidden  // An empty folder that cannot be written, or a file that cannot be opened.
	private // An empty folder of its own, in memory.
	kernel  // Its own /proc or /dev.
)

// visible reports whether the real files show.
func (a access) visible() bool { return a == writable || a == readOnly }

// A layout is the file system as one confined process sees it. Its paths have no
// links. The nearest mount above a path decides, and at one path the last that was made.
type layout struct {
	mounts map[string]access
	// links are on the way to what is shown, and are made again where their folder is not visible.
	links []link
	// protected are the paths that must lead to the same files for as long as the process runs.
	protected []resolution
	watched   watchList
	frozen    []string // Hidden folders that must exist even if nothing is mounted in them.
}

func (l *layout) at(path string) access {
	for l.mounts[path] == 0 {
		path = filepath.Dir(path) // The root has a mount.
	}
	return l.mounts[path]
}

// mount gives a path an access, if the path exists.
func (l *layout) mount(path string, a access) resolution {
	r := resolve(path)
	if r.info != nil {
		l.mounts[r.path] = a
	}
	if a != hidden {
		l.links = append(l.links, r.links...)
	}
	return r
}

// protect is mount for a path that the gateway reads. The process cannot make it lead elsewhere.
func (l *layout) protect(path string, a access) { l.protected = append(l.protected, l.mount(path, a)) }

// closeGaps closes the ways round the mounts on protected paths. Call it after the last of them.
func (l *layout) closeGaps() {
	// No mount can cover a link or a missing name, so their folders are sealed.
	var fixed []string
	for _, r := range l.protected {
		for _, link := range r.links {
			l.seal(filepath.Dir(link.path))
			fixed = append(fixed, link.path)
		}
		if r.info == nil {
			l.seal(filepath.Dir(r.path))
		}
		fixed = append(fixed, r.path)
	}
	// A folder above could be renamed and made anew, but not once it is a mount point.
	for _, path := range fixed {
		for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
			if l.mounts[dir] == 0 && l.isOpen(filepath.Dir(dir)) {
				l.mounts[dir] = writable
			}
		}
	}
	// A mount is gone once its file is replaced from outside, and the folder's access applies.
	for _, r := range l.protected {
		above, own := l.at(filepath.Dir(r.path)), l.mounts[r.path]
		if r.info != nil && (own == readOnly && l.isOpen(filepath.Dir(r.path)) || own == hidden && above.visible() && !r.info.IsDir()) {
			l.watched = append(l.watched, r)
		}
	}
}

// isOpen reports whether the process can add, rename and remove names in a folder.
func (l *layout) isOpen(dir string) bool { return l.at(dir) == writable && mayChange(dir) }

// seal makes an open folder read-only, and leaves all that it holds writable.
func (l *layout) seal(dir string) {
	if !l.isOpen(dir) {
		return
	}
	l.mounts[dir] = readOnly
	for _, path := range entries(dir) {
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink == 0 && l.mounts[path] == 0 {
			l.mounts[path] = writable
		}
	}
}

// freeze is like seal for a writable folder, but a name that is added or replaced from outside does not show.
func (l *layout) freeze(dir string) {
	l.mounts[dir], l.frozen = hidden, append(l.frozen, dir)
	for _, path := range entries(dir) {
		if target, err := os.Readlink(path); err == nil {
			l.links = append(l.links, link{path: path, target: target})
		} else if l.mounts[path] == 0 {
			l.mounts[path] = writable
		}
	}
}

// args returns the layout as arguments of bwrap. In sorted order, a folder comes before what it holds.
func (l *layout) args() (args []string) {
	var last []string
	for _, path := range slices.Sorted(maps.Keys(l.mounts)) {
		switch a := l.mounts[path]; {
		case a == kernel:
			args = append(args, "--"+filepath.Base(path), path)
		case a == writable && within("/dev", path):
			args = append(args, "--dev-bind-try", path, path)
		case a == writable:
			args = append(args, "--bind-try", path, path)
		case a == readOnly:
			args = append(args, "--ro-bind", path, path)
		case a == private:
			args = append(args, "--tmpfs", path)
		case l.at(filepath.Dir(path)) == hidden: // A mount would only show the name.
		case isDir(path):
			args = append(args, "--tmpfs", path)
			last = append(last, "--remount-ro", path) // Once the mount points in it are made.
		default:
			args = append(args, "--ro-bind", os.DevNull, path)
		}
	}
	for _, dir := range l.frozen {
		args = append(args, "--dir", dir)
	}
	made := map[string]bool{}
	for _, link := range l.links {
		if a := l.at(filepath.Dir(link.path)); (a == hidden || a == private) && !made[link.path] {
			args, made[link.path] = append(args, "--symlink", link.target, link.path), true
		}
	}
	return append(args, last...)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
