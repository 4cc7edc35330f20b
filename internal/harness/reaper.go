package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"postern/internal/proc"
)

// A test binary that times out, panics or is interrupted runs no clean-up, and its agents, which have process
// groups of their own, would poll for a file for ever. The reaper is a second process that outlives it to end them.

// reaperSubcommand makes a test binary the reaper.
const reaperSubcommand = "reap-homes"

// reaper returns the reaper's standard input, which takes a home on each line. It is nil
// unless Main runs the tests, since any other binary would not know the subcommand.
var reaper func() (io.Writer, error)

func enableReaper() {
	reaper = sync.OnceValues(func() (io.Writer, error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		cmd := exec.Command(self, reaperSubcommand) // It stays in this process group, which KillMarked then spares.
		homes, err := cmd.StdinPipe()
		if err != nil {
			return nil, err
		}
		return homes, cmd.Start()
	})
}

// reapLater has the reaper clear a home away, if that is still there when this process has ended.
func reapLater(home string) error {
	if reaper == nil {
		return nil
	}
	homes, err := reaper()
	if err == nil {
		_, err = fmt.Fprintln(homes, home)
	}
	return err
}

// reap reads homes until the test binary has ended. It then clears away each that is left.
func reap(in io.Reader) error {
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	var homes []string
	lines := bufio.NewScanner(in)
	for lines.Scan() {
		homes = append(homes, lines.Text())
	}
	err := lines.Err()
	for _, home := range homes {
		if _, gone := os.Stat(home); gone == nil {
			err = errors.Join(err, clearAway(home))
		}
	}
	return err
}

// clearAway removes a home, and kills what still runs for it: a daemon, or an agent whose Postern the test has killed.
func clearAway(home string) error {
	return errors.Join(proc.KillMarked("POSTERN_HOME="+home), os.RemoveAll(home))
}
