package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"postern/adapters"
	"postern/internal/attach"
)

// maxListed is how many entries of an outbox are looked at.
const maxListed = 1000

// Collect returns the regular files in the outbox, in the order of their
// names, and notes on all that it leaves out.
func (f *Folder) Collect() (files []adapters.File, notes []string) {
	names, err := f.list()
	if err != nil {
		return nil, []string{"No files were attached: POSTERN_OUTBOX cannot be read (" + attach.Reason(err) + ")."}
	}
	var list attach.List
	for _, name := range names {
		list.Add(name, func() (*os.File, error) { return attach.Open(f.root, filepath.Join(outbox, name), 0) })
	}
	return list.Files, list.Notes()
}

func (f *Folder) list() ([]string, error) {
	dir, err := attach.Open(f.root, outbox, fs.ModeDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // The agent has tidied up.
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxListed)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}
