package test

import (
	"bufio"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestTheSandboxSendsNoMailAndRunsJobsOnlyWhenAsked(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", func(rig.Turn) string { return "the <i>report</i>" })
	r.WriteJob("schedule: every 1s", "deliver: email")
	url, stop := openSandbox(t, r)
	defer stop()

	// By its end, slots have passed.
	r.Write("scripts/wait.sh", "#!/bin/sh\nsleep 2")
	piped(t, r, 0, "Wait.", "jobs", "add", "bob/wait", "--schedule", "manual", "--deliver", "email", "--script", "wait.sh")
	r.Postern("jobs", "run", "bob/wait", "--wait")
	assert.Equal(t, "Stella's turns", len(r.Agents.Turns("stella")), 0)
	runJob(t, r, 0)

	response, err := http.Get(url + "/mail")
	assert.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	assert.Contains(t, string(page), "the &lt;i&gt;report", rig.HomeAddress)
	assert.NotContains(t, string(page), "<i>", "would fail")
	assert.Equal(t, "logins", office.Logins(), 0)
}

func TestTheSandboxWritesNoReminderInTheHome(t *testing.T) {
	r := newRig(t)
	r.Set("stella", "AGENT_TOOLS=all")
	r.Agents.Answer("stella", func(turn rig.Turn) string { return turn.CallTool("schedule", `{"when": "in 2h", "prompt": "Lunch"}`) })
	r.WriteJob("schedule: manual", "deliver: discord:general")
	_, stop := openSandbox(t, r)
	defer stop()
	runJob(t, r, 0)
	assert.Contains(t, r.Postern("jobs", "list"), "stella/reminder-")
	left, _ := filepath.Glob(filepath.Join(r.Home, "profiles/stella/jobs/reminder-*"))
	assert.Equal(t, "reminders in the home", len(left), 0)
}

func openSandbox(t *testing.T, r *rig.Rig) (url string, stop func()) {
	cmd := r.Command("sandbox", "--listen", "127.0.0.1:0")
	printed, err := cmd.StdoutPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	ok := false
	for lines := bufio.NewScanner(printed); !ok && lines.Scan(); {
		url, ok = strings.CutPrefix(lines.Text(), "The sandbox is open at ")
	}
	return url, func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() }
}
