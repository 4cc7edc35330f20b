// Package backup writes a whole home to one archive, from which tar restores it.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// A Home is a folder to back up. It may be in use.
type Home struct {
	Dir string
	// Database names the file in Dir that only CopyDatabase can copy whole. A node's home has none.
	Database     string
	CopyDatabase func(ctx context.Context, from, to string) error
}

// Write writes the home to a new .tar.gz that only its owner can read, and leaves no
// file if it fails. Symbolic links stay links. It returns the links that lead out of the home.
func (h Home) Write(ctx context.Context, to string) (outside []string, err error) {
	root, err := os.OpenRoot(h.Dir)
	if err != nil {
		return nil, fmt.Errorf("there is no home to copy: %w", err)
	}
	defer root.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; name a new file in a folder that exists", err)
	}
	zipped := gzip.NewWriter(file)
	a := &archive{Home: h, root: root, out: tar.NewWriter(zipped)}
	if a.self, err = file.Stat(); err == nil {
		err = a.addDatabase(ctx, filepath.Dir(to))
	}
	if err == nil {
		err = a.addFiles(ctx)
	}
	if err == nil {
		err = errors.Join(a.out.Close(), zipped.Close(), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("no backup was written: %w", err), os.Remove(to))
	}
	return a.outside, nil
}

type archive struct {
	Home
	root    *os.Root // Keeps a link that an agent makes meanwhile from leading the copy out of the home.
	out     *tar.Writer
	self    fs.FileInfo // The archive's own file, which may lie in the home.
	outside []string
}

// addDatabase makes its copy in tempDir, and not in /tmp, which may be small.
func (a *archive) addDatabase(ctx context.Context, tempDir string) error {
	from := filepath.Join(a.Dir, a.Database)
	if _, err := os.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	temp, err := os.MkdirTemp(tempDir, ".postern-backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := a.CopyDatabase(ctx, from, filepath.Join(temp, a.Database)); err != nil {
		return err
	}
	return a.addFile(os.DirFS(temp), a.Database)
}

func (a *archive) addFiles(ctx context.Context) error {
	return fs.WalkDir(a.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = a.add(name, entry)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // A running Postern deletes files.
			return fmt.Errorf("copy %s: %w", filepath.Join(a.Dir, name), err)
		}
		return ctx.Err()
	})
}

// add leaves out sockets, pipes and devices, which hold nothing.
func (a *archive) add(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case slices.Contains([]string{".", a.Database, a.Database + "-wal", a.Database + "-shm"}, name), os.SameFile(info, a.self):
		return nil
	case info.IsDir():
		return a.addHeader(name+"/", info, "")
	case info.Mode().IsRegular():
		return a.addFile(a.root.FS(), name)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := a.root.Readlink(name)
		if err != nil {
			return err
		}
		if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
			a.outside = append(a.outside, name)
		}
		return a.addHeader(name, info, target)
	}
	return nil
}

// addFile copies as much of a file as there was when it was opened.
func (a *archive) addFile(from fs.FS, name string) error {
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := a.addHeader(name, info, ""); err != nil {
		return err
	}
	if _, err = io.CopyN(a.out, file, info.Size()); errors.Is(err, io.EOF) {
		return errors.New("the file shrank while it was copied; try again")
	}
	return err
}

func (a *archive) addHeader(name string, info fs.FileInfo, linkTarget string) error {
	header, err := tar.FileInfoHeader(info, linkTarget)
	if err != nil {
		return err
	}
	header.Name = name
	return a.out.WriteHeader(header)
}
