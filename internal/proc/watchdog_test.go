package proc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAWatchdogThatEndsRunsNothing(t *testing.T) {
	for _, killed := range []bool{false, true} {
		ran, lost := filepath.Join(t.TempDir(), "ran"), make(chan error, 1)
		w, err := StartWatchdog([]string{"/bin/sh", "-c", `: >"$0"`, ran}, func(err error) { lost <- err })
		if err != nil {
			t.Fatal(err)
		}
		if killed {
			_ = w.cmd.Process.Kill() // Otherwise the test hangs.
			<-w.exited
		}
		w.Dismiss()
		if _, err := os.Stat(ran); !errors.Is(err, fs.ErrNotExist) || (len(lost) == 1) != killed {
			t.Errorf("killed is %v: the program's file gives %v, and %d losses were reported", killed, err, len(lost))
		}
	}
}
