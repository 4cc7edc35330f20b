package test

import (
	"bufio"
	"io"
	"net/http"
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
	cmd := r.Command("sandbox", "--listen", "127.0.0.1:0")
	printed, err := cmd.StdoutPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	defer func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() }()
	url, ok := "", false
	for lines := bufio.NewScanner(printed); !ok && lines.Scan(); {
		url, ok = strings.CutPrefix(lines.Text(), "The sandbox is open at ")
	}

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
