package harness

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"postern/internal/app"
	"postern/internal/harness/assert"
)

// A Process is one run of Postern on a rig's home.
type Process struct {
	Interrupt func()       // Asks for a clean end, as SIGTERM does.
	Abort     func()       // Ends the run as fast as possible, when the test is over.
	Wait      func() error // Returns once the run has ended, with nil for a clean end.
}

// A Launcher starts Postern on r's home, with its log going to log.
type Launcher func(r *Rig, log io.Writer) Process

// inProcess is the Launcher of New.
func inProcess(r *Rig, log io.Writer) Process {
	ctx, cancel := context.WithCancel(context.Background())
	options := r.options(slog.NewJSONHandler(log, nil))
	return Process{Interrupt: cancel, Abort: cancel, Wait: func() error { return app.Run(ctx, options) }}
}

// options turns the drain off, so that a turn that hangs delays neither Stop nor
// the end of the test. A test of the drain sets POSTERN_DRAIN in the home.
func (r *Rig) options(log slog.Handler) app.Options {
	return app.Options{Home: r.Home, Environ: append(r.Environ(), "POSTERN_DRAIN=off"), Version: "dev", Log: slog.New(log)}
}

// Environ returns the whole environment that Postern is given. A test says in a millisecond what
// people say in minutes, so the rules that go by the time between messages are off unless its home sets them.
func (r *Rig) Environ() []string {
	return append([]string{
		"POSTERN_HOME=" + r.Home, "HOME=" + r.Home, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		"AGENT_FOLLOW_UP_WITHIN=off", "POSTERN_EDIT_WAIT=off",
	}, r.Env...)
}

// A run is a Process that has been launched.
type run struct {
	Process
	exited  chan struct{}
	err     error // Set before exited is closed.
	logFrom int   // Where the run's output begins in the rig's log.
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

// Log returns all that Postern has logged on this rig, across restarts.
func (r *Rig) Log() string {
	r.log.Lock()
	defer r.log.Unlock()
	return r.log.text.String()
}

// Launch starts Postern, and does not wait until it is ready.
func (r *Rig) Launch() {
	r.t.Helper()
	run := &run{exited: make(chan struct{}), logFrom: len(r.Log())}
	run.Process = r.launch(r, &r.log)
	r.run = run
	go func() {
		defer close(run.exited)
		run.err = run.Wait()
	}()
}

// Start starts Postern and waits until it is ready.
func (r *Rig) Start() *Rig {
	r.t.Helper()
	r.Launch()
	r.Until("Postern to be ready", func() bool {
		select {
		case <-r.run.exited:
			r.t.Fatalf("Postern has exited: %v", r.run.err)
		default:
		}
		status, _ := r.Get("/readyz")
		return status == http.StatusOK
	})
	return r
}

// Stopped waits for Postern to end, and returns the error that it ended with.
func (r *Rig) Stopped() error {
	r.t.Helper()
	run := r.run
	Await(r.t, "Postern to exit", run.exited)
	r.run = nil
	return run.err
}

// Stop ends Postern as SIGTERM does, which must be a clean end.
func (r *Rig) Stop() {
	r.t.Helper()
	r.run.Interrupt()
	if err := r.Stopped(); err != nil {
		r.t.Fatalf("Postern did not stop cleanly: %v", err)
	}
}

// Restart stops Postern and starts it again on the same home.
func (r *Rig) Restart() {
	r.t.Helper()
	r.Stop()
	r.Start()
}

var listenField = regexp.MustCompile(`"listen":"([^"]+)"`)

// URL is the base of the gateway's routes, or "" until it listens.
func (r *Rig) URL() string {
	r.log.Lock()
	defer r.log.Unlock()
	if m := listenField.FindSubmatch(r.log.text.Bytes()[r.run.logFrom:]); m != nil {
		return "http://" + string(m[1])
	}
	return ""
}

// Get fetches one of the gateway's routes. The status is 0 if there is no answer.
func (r *Rig) Get(path string) (status int, body string) {
	response, err := http.Get(r.URL() + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// Metric returns the value of a series, such as `postern_halted{scope="all"}`, or -1 if there is none.
func (r *Rig) Metric(series string) float64 {
	r.t.Helper()
	_, page := r.Get("/metrics")
	for line := range strings.Lines(page) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			assert.NoError(r.t, err)
			return value
		}
	}
	return -1
}
