// Package attach reads the files that go with a reply, within the limits on
// files, from a folder that an agent may still be changing.
package attach

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"postern/adapters"
)

// maxNotes is how many files are named as left out.
const maxNotes = 5

var (
	errIrregular = errors.New("it is not a regular file")
	errTooMany   = fmt.Errorf("a reply takes at most %d files", adapters.MaxFiles)
	errTooLarge  = fmt.Errorf("a reply takes at most %d MiB of files", adapters.MaxFileBytes>>20)
)

// A List is the files of one reply.
type List struct {
	Files []adapters.File

	notes   []string
	leftOut int
}

// Add adds the file that open returns, under the last part of name, or else notes why not.
func (l *List) Add(name string, open func() (*os.File, error)) {
	data, err := l.read(open)
	if err == nil {
		kind := cmp.Or(mime.TypeByExtension(filepath.Ext(name)), http.DetectContentType(data))
		l.Files = append(l.Files, adapters.File{Name: filepath.Base(name), Type: kind, Data: data})
	} else if l.leftOut++; l.leftOut <= maxNotes {
		l.notes = append(l.notes, fmt.Sprintf("%q was not attached: %s.", filepath.Base(name), Reason(err)))
	}
}

// Notes tells people of the files that were left out.
func (l *List) Notes() []string {
	if l.leftOut > maxNotes {
		return append(l.notes, fmt.Sprintf("At least %d more were not attached.", l.leftOut-maxNotes))
	}
	return l.notes
}

func (l *List) read(open func() (*os.File, error)) ([]byte, error) {
	if len(l.Files) >= adapters.MaxFiles {
		return nil, errTooMany
	}
	room := adapters.MaxFileBytes
	for _, f := range l.Files {
		room -= len(f.Data)
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > int64(room) {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(room)+1))
	if len(data) > room { // It is still growing.
		return nil, errTooLarge
	}
	return data, err
}

// Open opens name if it is itself of the given type, which is 0 for a regular file.
// The agent may still be running, so what was opened is compared with what was
// looked at, and a FIFO that was swapped in cannot block.
func Open(root *os.Root, name string, kind fs.FileMode) (*os.File, error) {
	seen, err := root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if seen.Mode().Type() != kind {
		if kind.IsDir() {
			return nil, syscall.ENOTDIR
		}
		return nil, errIrregular
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(seen, opened) || opened.Mode().Type() != kind {
		return nil, errors.Join(errors.New("it was replaced while being read"), file.Close())
	}
	return file, nil
}

// Reason returns an error's text without the path, which means nothing to people in the chat.
func Reason(err error) string {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	return err.Error()
}
