package test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestTheExampleScriptOpensAPullRequestAndAddsToIt(t *testing.T) {
	for _, program := range []string{"git", "curl", "jq"} {
		rig.Need(t, program)
	}
	script, _ := filepath.Abs("../examples/home/profiles/pipeline/run-pipeline.sh")
	r, hub := withGitHub(t, `cat >>change.txt; echo "token [$GITHUB_TOKEN]"`, withToken, "PIPELINE_COMMAND="+script+" run.sh")
	git := hub.ServeGit(t, "a-github-token")
	hub.Label(12, "bug", "writer")

	assert.Contains(t, r.Postern("runs", "try", "octo/site#12"), "token []\n", "succeeded", "Nothing was tested", hub.PullURL(harness.FirstPull))
	pull := hub.Pulls()[0]
	assert.Equal(t, "a draft", pull.Draft, true)
	assert.Contains(t, pull.Body, "Closes #12.")
	assert.Contains(t, git("log", "--patch", pull.Head), "Issue 12", "+broken.")

	r.Set("pipeline", "PIPELINE_CHECK=echo 2 tests fail; false | cat")
	hub.Review(harness.FirstPull, "writer", "CHANGES_REQUESTED", "Say $(more).")
	out, err := r.Command("runs", "try", "octo/site#900").CombinedOutput()
	assert.Equal(t, "the run failed", err != nil, true)
	assert.Contains(t, string(out), "\n2 tests fail\n", "failed after", "The check failed")
	assert.Contains(t, git("show", pull.Head), "Answer the feedback on #900", "+> Say $(more).")
	assert.Equal(t, "writes to GitHub", hub.Counts().Writes, 1)

	git("branch", "--delete", "--force", pull.Head) // Two trials in one second would share a name.
	r.Set("pipeline", "PIPELINE_CHECK=true")
	assert.Contains(t, r.Postern("runs", "try", "octo/site", strings.Repeat("long ", 99)), "The check passed")
	assert.Equal(t, "the title", hub.Pulls()[1].Title, strings.Repeat("long ", 15)+"long")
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
