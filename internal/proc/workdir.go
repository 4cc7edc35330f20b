package proc

import (
	"os"
	"path/filepath"
	"slices"
)

// inWorkdir returns the command as it runs from its Workdir. An argument
// that names a file in Dir, as in `sh agent.sh`, still means that file.
func (c Command) inWorkdir() Command {
	if c.Workdir == "" {
		return c
	}
	c.Args = slices.Clone(c.Args)
	for i := 1; i < len(c.Args); i++ {
		path, _ := filepath.Abs(resolvePath(c.Dir, c.Args[i])) // program has found Dir.
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			c.Args[i] = path
		}
	}
	c.Dir = c.Workdir
	return c
}
