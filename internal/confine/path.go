package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// A link is a symbolic link, at a path that has no other.
type link struct{ path, target string }

// A resolution is where a path leads, and by which links.
type resolution struct {
	path  string      // It has no link. If something is missing, it ends at the first missing name.
	info  fs.FileInfo // Nil if something is missing.
	links []link
}

// resolve is filepath.EvalSymlinks for an absolute path, but keeps the links:
// whoever can replace one decides where the path leads.
func resolve(path string) resolution {
	r := resolution{path: "/"}
	for names := strings.Split(path, "/"); len(names) > 0; {
		next := filepath.Join(r.path, names[0])
		names = names[1:]
		info, err := os.Lstat(next)
		if err != nil || len(r.links) > maxLinks {
			return resolution{path: next, links: r.links}
		}
		target, err := os.Readlink(next)
		if err != nil {
			r.path, r.info = next, info
			continue
		}
		r.links = append(r.links, link{next, target})
		names = append(strings.Split(target, "/"), names...)
		if filepath.IsAbs(target) {
			r.path = "/"
		}
	}
	return r
}

// within reports whether path is dir or lies in it, as they are spelt.
func within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// entries returns the paths of what a folder holds, and nothing if it is no folder.
func entries(dir string) (paths []string) {
	list, _ := os.ReadDir(dir)
	for _, entry := range list {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// mayChange reports whether this user may add names to a folder, or may give itself that right.
func mayChange(dir string) bool {
	const writeOK = 2
	var stat syscall.Stat_t
	return syscall.Access(dir, writeOK) == nil || syscall.Stat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid()
}
