package runner

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary be its own supervisor.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == Subcommand {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		defer stop()
		if err := Supervise(ctx, os.Args[2]); err != nil {
			panic(err)
		}
		return
	}
	m.Run()
}

func shell(script string) Job {
	return Job{Args: []string{"sh", "-c", script}, Timeout: time.Minute, Environ: []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}}
}

// finish starts a job, and returns its exit and its output.
func finish(t *testing.T, l Local, job Job) (Exit, string) {
	t.Helper()
	if err := l.Start("job", job); err != nil {
		t.Fatal(err)
	}
	for l.Status("job").Result == "" {
		time.Sleep(5 * time.Millisecond) // The job's own time-out ends the wait.
	}
	output, _, err := l.Output("job", 0, 100)
	if err != nil {
		t.Fatal(err)
	}
	return l.Status("job"), string(output)
}

func TestAJobBeginsOnceHoweverOftenItIsStarted(t *testing.T) {
	l, job := Local{t.TempDir()}, shell("echo once")
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			if err := l.Start("job", job); err != nil {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	for range 2 {
		if exit, output := finish(t, l, job); exit.Result != Succeeded || output != "once\n" {
			t.Errorf("got %v, %q", exit, output)
		}
	}
	if exit, err := l.Stop("job", NewExit("cancelled", "")); exit.Result != Succeeded || err != nil {
		t.Errorf("a late stop gave %v, %v", exit, err)
	}
}

func TestAJobThatIsStoppedFirstNeverBegins(t *testing.T) {
	l := Local{t.TempDir()}
	if _, err := l.Stop("job", NewExit("cancelled", "")); err != nil {
		t.Fatal(err)
	}
	if exit, output := finish(t, l, shell("echo began")); exit.Result != "cancelled" || output != "" {
		t.Errorf("got %v, %q", exit, output)
	}
}

func TestADaemonNeitherHoldsNorOutlivesItsJob(t *testing.T) {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("finding a daemon takes /proc")
	}
	exit, pid := finish(t, Local{t.TempDir()}, shell("setsid sleep 60 & echo $!"))
	stat, err := os.ReadFile(filepath.Join("/proc", strings.TrimSpace(pid), "stat"))
	if exit.Result != Succeeded || err == nil && !strings.Contains(string(stat), ") Z ") {
		t.Errorf("got %v, and the daemon is %s", exit, stat)
	}
}
