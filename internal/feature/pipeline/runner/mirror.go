package runner

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
)

// A Mirror is the folder of a job that runs on another machine. Output and Report
// read it as they read any job's, and Stop gives it its one exit.
type Mirror struct{ folder folder }

// Mirror returns a job's mirror.
func (l Local) Mirror(name string) Mirror { return Mirror{l.folder(name)} }

// WriteOutput puts text at an offset of the output. Writing the same again changes nothing.
func (m Mirror) WriteOutput(at int64, text string) error {
	return m.editOutput(func(file *os.File) error {
		_, err := file.WriteAt([]byte(text), at)
		return err
	})
}

// EndOutput drops what lies past the output's final size.
func (m Mirror) EndOutput(size int64) error {
	return m.editOutput(func(file *os.File) error { return file.Truncate(size) })
}

func (m Mirror) editOutput(edit func(*os.File) error) error {
	if err := os.MkdirAll(string(m.folder), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(m.folder.path(logFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(edit(file), file.Close())
}

// WriteReport replaces what Report returns.
func (m Mirror) WriteReport(data []byte) error {
	dir := m.folder.path(reportDir)
	return cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, reportFile), data, 0o600))
}

// Recorded returns the exit that a job's folder has, or the zero Exit. Unlike Status it asks for no supervisor, which a mirror lacks.
func (l Local) Recorded(name string) Exit {
	exit, err := l.folder(name).readExit()
	if err != nil {
		return Exit{}
	}
	return exit
}
