package test

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"postern/internal/broadcast"
	"postern/internal/harness"
	"postern/test/internal/rig"
)

// A councilRig is a rig with a council.
type councilRig struct {
	*rig.Rig
	*harness.Council
	t *testing.T
}

func newCouncilRig(t *testing.T) *councilRig {
	t.Helper()
	r := newRig(t)
	return &councilRig{r, r.AddCouncil(), t}
}

// holdSynthesis has Sage report each of its turns on asked, and reply only once answer is closed.
func (c *councilRig) holdSynthesis() (asked chan string, answer chan struct{}) {
	asked, answer = make(chan string, 2), make(chan struct{})
	c.Agents.Answer("sage", func(rig.Turn) string {
		asked <- ""
		select {
		case <-answer:
		case <-c.t.Context().Done():
		}
		return "At last."
	})
	return asked, answer
}

// A deliberation is one `postern deliberate`.
type deliberation struct {
	cmd    *exec.Cmd
	stdout bytes.Buffer
	stderr liveOutput
}

// A liveOutput can be read while its command runs.
type liveOutput struct {
	mu      sync.Mutex
	text    string
	written broadcast.Signal
}

func (o *liveOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text += string(p)
	o.written.Notify()
	return len(p), nil
}

func (o *liveOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text
}

func (o *liveOutput) await(text string) {
	for written := o.written.Changed(); !strings.Contains(o.String(), text); written = o.written.Changed() {
		<-written
	}
}

func (c *councilRig) begin(question string, args ...string) *deliberation {
	c.t.Helper()
	d := &deliberation{cmd: c.Command(append([]string{"deliberate"}, args...)...)}
	d.cmd.Stdin, d.cmd.Stdout, d.cmd.Stderr = strings.NewReader(question), &d.stdout, &d.stderr
	if err := d.cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = d.cmd.Process.Kill() })
	return d
}

func (d *deliberation) wantExit(t *testing.T, code int) *deliberation {
	t.Helper()
	_ = d.cmd.Wait() // The code tells.
	if got := d.cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("exit code %d, want %d\n%s%s", got, code, &d.stderr, &d.stdout)
	}
	return d
}

func (d *deliberation) id() string {
	d.stderr.await(":")
	id, _, _ := strings.Cut(strings.TrimPrefix(d.stderr.String(), "Deliberation "), ":")
	return id
}
