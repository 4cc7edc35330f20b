package pipeline

import (
	"os"
	"path/filepath"
	"testing"

	"postern/profiles"
)

// loadSettings returns a home whose one profile, "pipeline", has these settings.
func loadSettings(t *testing.T, env string) *profiles.Set {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, "profiles", "pipeline")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(env), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := profiles.Load(home, []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(set.Problems) > 0 {
		t.Fatal(set.Problems)
	}
	return set
}

// pipelineEnv keeps a pipeline away from GitHub. Its command runs the task as a script.
const pipelineEnv = `AGENT_ADAPTER=pipeline
PIPELINE_COMMAND=sh -c 'sh $PIPELINE_TASK_FILE'
PIPELINE_REPOS=o/r,o/r.js
PIPELINE_POLL=off
GITHUB_API_URL=http://127.0.0.1:1
`

func buildBot(t *testing.T) *profiles.Profile {
	t.Helper()
	return loadSettings(t, pipelineEnv+"AGENT_NAME=Build Bot\nAGENT_ALIASES=ci\n").Get("pipeline")
}
