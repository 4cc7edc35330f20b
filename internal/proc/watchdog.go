package proc

import (
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
)

// A Watchdog runs a program if this process dies, even by SIGKILL. It is a shell, which takes next
// to no memory, and it waits for the end of a pipe that only this process holds open.
type Watchdog struct {
	cmd       *exec.Cmd
	dismissed atomic.Bool
	exited    chan struct{}
}

// StartWatchdog starts a watchdog for args, whose first is an absolute path. The program gets no environment,
// and this process's standard error. lost is called if something other than Dismiss ends the watchdog.
func StartWatchdog(args []string, lost func(error)) (*Watchdog, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", `read -r line; exec "$@"`, "watchdog"}, args...)...)
	cmd.Env, cmd.Dir, cmd.Stderr = []string{}, "/", os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Out of reach of what is sent to this process's group.
	_, err := cmd.StdinPipe()                            // cmd holds it open until Wait returns.
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a watchdog: %w", err)
	}
	w := &Watchdog{cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(w.exited)
		if err := cmd.Wait(); !w.dismissed.Load() {
			lost(err)
		}
	}()
	return w, nil
}

// Dismiss ends the watchdog, which then runs nothing. Do not defer it, or a panic dismisses the watchdog too.
func (w *Watchdog) Dismiss() {
	w.dismissed.Store(true)
	_ = w.cmd.Process.Kill() // It may have been lost.
	<-w.exited
}
