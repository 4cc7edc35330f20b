package hermes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/feature/setup"
)

func TestTargets(t *testing.T) {
	d := &draft{source: &source{values: map[string]value{"EMAIL_HOME_ADDRESS": {text: "me@example.com"}}}}
	for entry, want := range map[string]string{
		`{"deliver": "all, discord"}`:                      "discord email |",
		`{"deliver": "LOCAL,Email:Ada@example.com"}`:       "email:Ada@example.com |",
		`{"deliver": "origin", "origin": null}`:            "discord |",
		`{"deliver": "discord:Server/#news,discord:12.0"}`: "| discord:Server/#news discord:12.0",

		`{"deliver": "origin", "origin": {"platform": "discord", "chat_id": "1", "thread_id": 900719925474099312}}`: "discord:900719925474099312 |",
		`{"deliver": "origin", "origin": {"platform": "telegram", "chat_id": -5}}`:                                  "| telegram:-5",
	} {
		var j job
		if err := json.Unmarshal([]byte(entry), &j); err != nil {
			t.Fatal(err)
		}
		supported, unsupported := d.targets(j)
		if got := strings.Join(append(append(supported, "|"), unsupported...), " "); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func TestAJobWithoutAnAgentBecomesScriptOnly(t *testing.T) {
	d := &draft{source: &source{}, checkJob: func(string) error { return nil }}
	j := job{NoAgent: true, Script: "disk.sh", Prompt: "Unused.", Deliver: "discord"}
	j.Schedule.Kind, j.Schedule.Minutes = "interval", "5"
	text, _, err := d.convert(j, t.TempDir())
	if err != nil || !strings.HasSuffix(strings.TrimSpace(text), "script: \"disk.sh\"\n---") {
		t.Errorf("got %q, %v", text, err)
	}
	j.Script = ""
	if _, _, err := d.convert(j, t.TempDir()); err == nil {
		t.Error("a job with nothing to run was converted")
	}
}

func TestAnyTitleMakesAFileName(t *testing.T) {
	for title, want := range map[string]string{"Noe\u0308's list": "noë-s-list", "हिन्दी": "हिन्दी", "../..": "job", strings.Repeat("a", 300): strings.Repeat("a", 48)} {
		if got := slug(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestOnlyAScriptInAScriptsFolderIsCopied(t *testing.T) {
	home := t.TempDir()
	for _, err := range []error{
		os.Mkdir(filepath.Join(home, "scripts"), 0o700),
		os.WriteFile(filepath.Join(home, ".env"), []byte("KEY=secret\n"), 0o600),
		os.WriteFile(filepath.Join(home, "scripts", "a.py"), []byte("print(1)\r\n"), 0o600),
		os.Symlink("../.env", filepath.Join(home, "scripts", "link.sh")),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	d := &draft{source: &source{dir: home}, files: map[string]setup.File{}}
	for _, script := range []string{"../.env", "link.sh", "gone.sh", "~/.hermes/scripts/a.py"} {
		d.importScript(script, home)
	}
	if want := (setup.File{Text: "#!/usr/bin/env python3\nprint(1)\n", Executable: true}); len(d.files) != 1 || d.files["scripts/a.py"] != want {
		t.Errorf("got %+v", d.files)
	}
}
