//go:build linux

package runner

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// smallDisk returns a runner on a tmpfs of 256 KiB. Mounting takes a namespace, so
// the test runs again in a child that has one, and the parent gets false.
func smallDisk(t *testing.T) (_ Local, inChild bool) {
	t.Helper()
	const marker = "POSTERN_TEST_NAMESPACE"
	if os.Getenv(marker) == "" {
		child := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), marker+"=1")
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := child.CombinedOutput()
		switch {
		case child.Process == nil, strings.Contains(string(output), "--- SKIP"):
			t.Skipf("this machine lets no test mount a tmpfs: %v\n%s", err, output)
		case err != nil:
			t.Errorf("%v\n%s", err, output)
		}
		return Local{}, false
	}
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }) // If this fails, so does TempDir's cleanup.
	return Local{dir}, true
}

const (
	fillDisk = "cat /dev/zero >filler 2>/dev/null; "
	diskFull = "no space left on device"
)

func TestAJobThatFillsTheDiskEndsWithTheCause(t *testing.T) {
	l, inChild := smallDisk(t)
	if !inChild {
		return
	}
	for name, c := range map[string]struct {
		script string
		result Result
		detail string
	}{
		"with its output":            {"cat /dev/zero", Failed, "keep its output"},
		"and fails without a word":   {fillDisk + "exit 3", Failed, diskFull},
		"and then prints":            {fillDisk + "echo done", Failed, diskFull},
		"and succeeds":               {fillDisk + "true", Succeeded, ""},
		"in a folder of the release": {"rm ../" + reserveFile + "; " + fillDisk + "true", Failed, diskFull},
	} {
		exit, _ := finish(t, l, shell(c.script))
		if exit.Result != c.result || !strings.Contains(exit.Detail, c.detail) || c.result == Failed && !strings.Contains(exit.Detail, diskFull) {
			t.Errorf("%s: got %v", name, exit)
		}
		if stopped, _ := l.Stop("job", exit); stopped.Result != exit.Result || stopped.Detail != exit.Detail {
			t.Errorf("%s: Stop changed the exit to %v", name, stopped)
		}
		if err := l.Remove("job"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestATaskThatDoesNotFitOnTheDiskIsRefusedWithTheCause(t *testing.T) {
	l, inChild := smallDisk(t)
	if !inChild {
		return
	}
	job := shell("true")
	job.Task = strings.Repeat("x", 1<<20)
	if err := l.Start("job", job); err == nil || !strings.Contains(err.Error(), diskFull) {
		t.Errorf("got %v", err)
	}
	if exit, err := l.Stop("job", NewExit("cancelled", "")); exit.Result != "cancelled" || err != nil || l.Status("job").Result != "cancelled" {
		t.Errorf("a stop on the full disk gave %v, %v, and then %v", exit, err, l.Status("job"))
	}
}
