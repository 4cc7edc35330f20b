package test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// standInGh clones a repository in the home, and notes what it is asked to open.
const standInGh = `#!/bin/sh
case $1 in
repo) exec git clone --quiet "$POSTERN_HOME/origin" . ;;
pr) printf '%s\n' "$@" ;;
esac`

func TestTheExampleScriptPushesABranchAndOpensAPullRequest(t *testing.T) {
	rig.Need(t, "git")
	script, _ := filepath.Abs("../examples/home/profiles/pipeline/run-pipeline.sh")
	r, hub := withGitHub(t, `cat >change.txt; echo "token [$GITHUB_TOKEN]"`, withToken, "PIPELINE_COMMAND="+script+" run.sh")
	r.Set("pipeline", "PATH="+filepath.Dir(r.Write("bin/gh", standInGh))+":"+os.Getenv("PATH"))
	hub.Label(12, "bug", "writer")
	origin := filepath.Dir(r.Write("origin/README", ""))
	tool(t, origin, "git", "init", "--quiet")
	tool(t, origin, "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--quiet", "--allow-empty", "--message", "First")

	assert.Contains(t, r.Postern("runs", "try", "octo/site#12"), "token []\n", "--draft\n", "--title\nIssue 12\n", "Closes #12.", "succeeded")
	assert.Contains(t, tool(t, origin, "git", "log", "--branches=pipeline/*", "--patch"), "Issue 12", "+broken.")
	tool(t, origin, "sh", "-c", "git for-each-ref --format='delete %(refname)' refs/heads/pipeline | git update-ref --stdin")
	assert.Contains(t, r.Postern("runs", "try", "octo/site", strings.Repeat("long ", 99)), "--title\n"+strings.Repeat("long ", 15)+"long\n")
	assert.Equal(t, "writes to GitHub", hub.Counts().Writes, 0)
}

func TestTheSandboxKeepsAwayFromGitHubAndEndsItsRuns(t *testing.T) {
	r, hub := withGitHub(t, `cd "$POSTERN_HOME"; echo "[$GITHUB_TOKEN] $(cat "$PIPELINE_TASK_FILE")" >given`+"\n"+harness.Stubborn, withToken, polling)
	labelling := hub.Label(12, "pipeline", "octo")
	cmd := r.Command("sandbox", "--listen", "127.0.0.1:0")
	page := rig.Serve(t, cmd, `The sandbox is open at (\S+)`)
	r.Until("the sandbox to be ready", func() bool { return strings.Contains(r.Postern("status", "--json"), `"ready":true`) })
	sayInSandbox(t, page, "@Pipeline run octo/site#12")

	r.Until("the run to start", func() bool { return r.Read("pids") != "" })
	assert.Equal(t, "what the run was given", r.Read("given"), "[] # Issue octo/site#12\n")
	assert.Contains(t, harness.DeliverHook(t, page, harness.HookSecret, labelling), "404")
	_ = cmd.Process.Signal(syscall.SIGTERM)
	r.Until("the run to end with it", func() bool { return !harness.AnyAlive(strings.Fields(r.Read("pids"))) })
	assert.Equal(t, "requests to GitHub", hub.Counts().Requests, 0)
}

// sayInSandbox posts in the first channel, as the page does.
func sayInSandbox(t *testing.T, page, text string) {
	t.Helper()
	var people []struct{ Token string }
	call := func(method, path, body string, into any) {
		request, _ := http.NewRequestWithContext(t.Context(), method, page+path, strings.NewReader(body))
		if request.Header.Set("Content-Type", "application/json"); people != nil {
			request.Header.Set("Authorization", people[0].Token)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(into); err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s, %v", path, response.Status, err)
		}
	}
	call(http.MethodGet, "/sandbox/people", "", &people)
	var guild struct{ Channels []struct{ ID string } }
	if err := json.Unmarshal([]byte(rig.NewClient(t, page, people[0].Token).Identify().Next("GUILD_CREATE")), &guild); err != nil {
		t.Fatal(err)
	}
	call(http.MethodPost, "/api/v10/channels/"+guild.Channels[0].ID+"/messages", `{"content":"`+text+`"}`, &struct{}{})
}
