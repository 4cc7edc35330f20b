// Package rig runs the real binary under the methods of [harness.Rig], for the
// tests that need a process: SIGKILL, signals, exit codes and the command line.
package rig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// Binary is the path of the program under test. Main sets it.
var Binary string

// Main builds the binary, with the race detector if the tests have it, and runs the tests.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "postern-bin")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	Binary = filepath.Join(dir, "postern")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	if out, err := exec.Command("go", "build", "-race="+strconv.FormatBool(race), "-o", Binary, "postern/cmd/postern").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// A Rig is a [harness.Rig] whose Postern is `postern run` in a process of its own.
type Rig struct {
	*harness.Rig
	t       testing.TB
	process *os.Process // The last one launched.
}

// New is like [harness.New].
func New(t testing.TB, adjust ...func(*sandbox.Options)) *Rig {
	t.Helper()
	r := &Rig{t: t}
	r.Rig = harness.NewWithLauncher(t, r.launch, adjust...)
	return r
}

func (r *Rig) launch(_ *harness.Rig, log io.Writer) harness.Process {
	r.t.Helper()
	cmd := r.Command("run")
	cmd.Stdout, cmd.Stderr = log, log
	assert.NoError(r.t, cmd.Start())
	r.process = cmd.Process
	return harness.Process{
		Interrupt: func() { r.Signal(syscall.SIGTERM) },
		Abort:     func() { r.Signal(syscall.SIGKILL) },
		Wait:      cmd.Wait,
	}
}

// Command returns a postern command on the rig's home, not yet started.
func (r *Rig) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary, args...)
	cmd.Env = r.Environ()
	return cmd
}

// Postern runs a command that must succeed, and returns what it printed.
func (r *Rig) Postern(args ...string) string {
	r.t.Helper()
	out, err := r.Command(args...).CombinedOutput()
	if err != nil {
		r.t.Fatalf("postern %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// Start starts `postern run` and waits until it is ready.
func (r *Rig) Start() *Rig {
	r.t.Helper()
	r.Rig.Start()
	return r
}

// PID returns the process ID of the running gateway.
func (r *Rig) PID() int { return r.process.Pid }

// Signal sends the running gateway a signal.
func (r *Rig) Signal(s os.Signal) {
	r.t.Helper()
	if err := r.process.Signal(s); !errors.Is(err, os.ErrProcessDone) {
		assert.NoError(r.t, err)
	}
}

// Exit waits for the gateway to end, and returns its exit code.
func (r *Rig) Exit() int {
	r.t.Helper()
	err := r.Stopped()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	assert.NoError(r.t, err)
	return 0
}

// Kill ends the gateway with SIGKILL.
func (r *Rig) Kill() {
	r.t.Helper()
	r.Signal(syscall.SIGKILL)
	r.Exit()
}
