package proc

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func shell(t *testing.T, script string) Command {
	t.Helper()
	return Command{
		Args:      []string{"sh", "-c", script},
		Dir:       t.TempDir(),
		Environ:   []string{"PATH=" + os.Getenv("PATH")},
		Mark:      "POSTERN_TURN=" + rand.Text(),
		MaxOutput: 1000,
	}
}

func TestChildNeedNotReadItsInput(t *testing.T) {
	c := shell(t, "echo done")
	c.Stdin = strings.Repeat("x", 1<<20)
	if out, err := Run(t.Context(), c); err != nil || string(out) != "done\n" {
		t.Fatalf("got %q, %v", out, err)
	}
}

func TestOutputMayReachTheLimitButNotPassIt(t *testing.T) {
	if out, err := Run(t.Context(), shell(t, "head -c 1000 /dev/zero")); err != nil || len(out) != 1000 {
		t.Errorf("at the limit: got %d bytes, %v", len(out), err)
	}
	for _, script := range []string{"head -c 1001 /dev/zero", "head -c 1001 /dev/zero; sleep 600"} {
		if _, err := Run(t.Context(), shell(t, script)); !errors.Is(err, ErrOutputLimit) {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestFailureKeepsTheEndOfStandardError(t *testing.T) {
	_, err := Run(t.Context(), shell(t, "head -c 1000000 /dev/zero >&2; echo last >&2; exit 3"))
	exit, ok := errors.AsType[*ExitError](err)
	if !ok || exit.Status != "exit status 3" {
		t.Fatalf("got %v", err)
	}
	if len(exit.Stderr) != tailSize || !strings.HasSuffix(string(exit.Stderr), "last\n") {
		t.Errorf("kept %d bytes, want the last %d", len(exit.Stderr), tailSize)
	}
}

func TestProgramIsFoundAsTheChildWouldFindIt(t *testing.T) {
	dir := t.TempDir()
	bin := filepath.Join(dir, "bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]struct {
		text string
		mode os.FileMode
	}{
		"agent":   {"#!/bin/sh\necho ran\n", 0o700},
		"plain":   {"#!/bin/sh\n", 0o600},
		"bare":    {"echo ran\n", 0o700},
		"env":     {"#!/usr/bin/env sh\r\necho ran\r\n", 0o700},
		"marked":  {"\uFEFF#!/bin/sh\necho ran\n", 0o700},
		"foreign": {"#!/no/such/shell\n", 0o700},
		"windows": {"#!/bin/sh\r\necho ran\r\n", 0o700},
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(file.text), file.mode); err != nil {
			t.Fatal(err)
		}
	}
	for _, tt := range []struct{ program, path, want string }{
		{"agent", "/nowhere:" + bin, "ran\n"},
		{"agent", "bin", "ran\n"},
		{"./bin/agent", "", "ran\n"},
		{bin + "/agent", "", "ran\n"},
		{"sh", bin, "sh is not in PATH; install it"},
		{"./agent", bin, "./agent does not exist"},
		{"plain", bin, "chmod +x"},
		{"./bin", bin, "is a folder"},
		{"bare", bin, "#!/bin/sh"},
		{"env", bin, "Unix line endings"},
		{"marked", bin, "without BOM"},
		{"foreign", bin, "interpreter"},
		{"windows", bin, "Unix line endings"},
	} {
		out, err := Run(t.Context(), Command{Args: []string{tt.program}, Dir: dir, Environ: []string{"PATH=" + tt.path}, Mark: "A=", MaxOutput: 100})
		got := string(out)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, tt.want) {
			t.Errorf("%s in PATH=%s: got %q, want %q", tt.program, tt.path, got, tt.want)
		}
	}
}

func TestCommandWithoutProgramOrFolderIsRefused(t *testing.T) {
	for want, c := range map[string]Command{
		"empty":  {},
		"folder": {Args: []string{"/bin/sh"}, Dir: filepath.Join(t.TempDir(), "gone")},
	} {
		if _, err := Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMarkWithoutValueIsRefused(t *testing.T) {
	for _, entry := range []string{"", "POSTERN_NO_SUCH_MARK", "POSTERN_NO_SUCH_MARK="} {
		if KillMarked(entry) == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

// lastWords prints its second line once the file "heard" exists, and then exits.
const lastWords = `echo first; until [ -e heard ]; do sleep 0.01; done; echo last; : >ended`

// fallBehind has lastWords end, and returns once the time for reading its output is over.
func fallBehind(t *testing.T, c Command) {
	if err := os.WriteFile(filepath.Join(c.Dir, "heard"), nil, 0o600); err != nil {
		t.Error(err)
		return
	}
	for _, err := os.Stat(filepath.Join(c.Dir, "ended")); err != nil; _, err = os.Stat(filepath.Join(c.Dir, "ended")) {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(2 * pipeDelay)
}

func TestASlowWatcherLosesNoOutput(t *testing.T) {
	t.Parallel()
	c := shell(t, lastWords)
	pause := sync.OnceFunc(func() { fallBehind(t, c) })
	c.Watch = func([]byte) { pause() }
	if out, err := Run(t.Context(), c); err != nil || string(out) != "first\nlast\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestASlowReaderLosesNoneOfAChildsOutput(t *testing.T) {
	t.Parallel()
	c := shell(t, lastWords)
	child, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	defer child.Stdout.Close()
	fallBehind(t, c)
	if out, err := io.ReadAll(child.Stdout); string(out) != "first\nlast\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAJobThatKeepsPrintingDoesNotHoldAFinishedChild(t *testing.T) {
	t.Parallel()
	if err := Stream(t.Context(), shell(t, "yes &"), io.Discard); err != nil {
		t.Error(err)
	}
}

func TestACancelledRunDoesNotReturnWhileItsWatcherIsAtWork(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var watched atomic.Bool
	c := shell(t, "echo first; exec sleep 600")
	c.Watch = func([]byte) {
		cancel()
		time.Sleep(2 * (termGrace + pipeDelay))
		watched.Store(true)
	}
	if _, err := Run(ctx, c); !errors.Is(err, context.Canceled) || !watched.Load() {
		t.Errorf("got %v, and the watcher has returned: %t", err, watched.Load())
	}
}
