package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

var windowsScript = regexp.MustCompile(`^(\x{FEFF}#!|#!.*\r\n)`)

// Check reports why c could not start, as far as that shows without starting it.
func (c Command) Check() error {
	path, err := c.program()
	if err != nil || c.Confine == nil {
		return err
	}
	c.Args = append([]string{path}, c.Args[1:]...)
	return c.Confine.Check(c)
}

// A programError is a failure to start a command that Check would have found.
type programError struct{ error }

func (e programError) Unwrap() error { return e.error }

// CheckSees reports whether err is a fault that Command.Check looks for, such as a missing program.
func CheckSees(err error) bool {
	_, ok := errors.AsType[programError](err)
	return ok
}

// program finds the file to run. exec.Command would search our PATH and start
// from our folder, where the child has its own of each.
func (c Command) program() (string, error) {
	if len(c.Args) == 0 {
		return "", errors.New("the command is empty; name a program to run")
	}
	dir, err := filepath.Abs(c.Dir)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return "", fmt.Errorf("the folder to run %s in cannot be used: %w", c.Args[0], err)
	}

	name := c.Args[0]
	failure := fmt.Errorf("%s is not in PATH; install it, give its full path, or write ./%[1]s for a file in %s", name, dir)
	var candidates []string
	if strings.Contains(name, "/") {
		candidates = []string{resolvePath(dir, name)}
		failure = fmt.Errorf("%s does not exist; correct the path, which starts from %s unless it begins with /", name, dir)
	} else {
		for _, folder := range filepath.SplitList(Getenv(c.Environ, "PATH")) {
			candidates = append(candidates, filepath.Join(resolvePath(dir, folder), name))
		}
	}
	for _, path := range candidates {
		_, err := exec.LookPath(path)
		switch {
		case err == nil:
			return path, checkScript(path)
		case errors.Is(err, syscall.EISDIR):
			failure = fmt.Errorf("%s is a folder; name the program in it", path)
		case errors.Is(err, fs.ErrPermission):
			failure = fmt.Errorf("%s is not executable; run chmod +x on it", path)
		}
	}
	return "", failure
}

// checkScript rejects a #! line with a Windows line ending or a byte order mark,
// for which the system's own error would mislead.
func checkScript(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // Opening a FIFO would block.
		return fmt.Errorf("%s is not a regular file; name a program", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil // A program need not be readable.
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n') // A partial line is enough.
	if windowsScript.Match(line) {
		return fmt.Errorf("%s has Windows line endings or a byte order mark; save it with Unix line endings, as UTF-8 without BOM", path)
	}
	return nil
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// startFailure explains why a file that is there and executable did not start.
func startFailure(name string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s is no program for this machine; a script must start with a line such as #!/bin/sh", name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the interpreter on the #! line of %s does not exist; install it, or correct the line", name)
	}
	return fmt.Errorf("start %s: %w", name, err)
}
