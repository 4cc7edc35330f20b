package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

const maxReport = 64 << 10

// Report returns what a job has written to the file that PIPELINE_RESULT_FILE names, or nothing.
// The job may have put anything there, such as a pipe or a link to a secret.
func (l Local) Report(name string) ([]byte, error) {
	root, err := os.OpenRoot(l.folder(name).path(reportDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(reportFile, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxReport {
		return nil, fmt.Errorf("it must be a plain file of at most %d KiB", maxReport>>10)
	}
	return io.ReadAll(io.LimitReader(file, maxReport))
}
