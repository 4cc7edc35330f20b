//go:build bench

package bench

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

const (
	pipelineStarts = 200 // For each kind of trigger.
	startTarget    = 100 * time.Millisecond
	hookSecret     = "a-webhook-secret"
)

// BenchmarkPipeline prints the table of docs/pipeline.md: how long a trigger
// takes to reach the first line of the command, while a worker is free.
func BenchmarkPipeline(b *testing.B) {
	useBinary(b)
	r := rig.New(b, withoutSpecCheck)
	fifo := filepath.Join(r.Home, "began")
	assert.NoError(b, syscall.Mkfifo(fifo, 0o600))
	began, err := os.OpenFile(fifo, os.O_RDWR, 0)
	assert.NoError(b, err)
	defer began.Close()
	r.Write("profiles/pipeline/run.sh", "#!/bin/sh\necho >\"$POSTERN_HOME/began\"\n")
	r.Set("pipeline", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=run.sh", "PIPELINE_REPOS=octo/site", "PIPELINE_POLL=off",
		"PIPELINE_CHANNEL=general", "PIPELINE_GITHUB_USERS=octo", "GITHUB_WEBHOOK_SECRET="+hookSecret, "LOOP_MAX_TURNS_PER_HOUR=10000")
	r.Start()

	lines := bufio.NewReader(began)
	measure := func(name string, trigger func(n int)) string {
		times := make([]time.Duration, pipelineStarts)
		for i := range times {
			assert.NoError(b, began.SetReadDeadline(time.Now().Add(rig.Patience)))
			start := time.Now()
			trigger(i + 1)
			_, err := lines.ReadString('\n')
			times[i] = time.Since(start)
			assert.NoError(b, err)
			r.Settle()
		}
		under := target{"under 100 ms", func(ms float64) bool { return ms < float64(startTarget.Milliseconds()) }}
		return fmt.Sprintf("| %s | %.0f ms | %.0f ms | %s | %s |\n", name, millis(times, 50), millis(times, 99), under.text, under.verdict(millis(times, 99)))
	}
	fmt.Print("\n| Trigger | Median | p99 | Target at p99 | Result |\n|---|---|---|---|---|\n",
		measure("A mention", func(int) { r.Say("@Pipeline run octo/site a task") }),
		measure("A webhook", func(issue int) { sendLabelling(b, r, issue) }), "\n")
}

func sendLabelling(b *testing.B, r *rig.Rig, issue int) {
	body := fmt.Sprintf(`{"action":"labeled","issue":{"number":%d,"title":"A task"},"label":{"name":"pipeline"},`+
		`"sender":{"login":"octo"},"repository":{"full_name":"octo/site"}}`, issue)
	request, err := http.NewRequest(http.MethodPost, r.URL()+"/hooks/github", strings.NewReader(body))
	assert.NoError(b, err)
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write([]byte(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	request.Header.Set("X-GitHub-Event", "issues")
	response, err := http.DefaultClient.Do(request)
	assert.NoError(b, err)
	assert.NoError(b, response.Body.Close())
}
