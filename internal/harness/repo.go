package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness/assert"
)

// NewRepository returns a git repository whose branch trunk has one commit, with a README.md. Anyone can commit in it.
func NewRepository(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my site")
	assert.NoError(t, os.Mkdir(dir, 0o700))
	Shell(t, dir, `git init -q --initial-branch=trunk; git config user.name Test; git config user.email test@example.com
		echo "The site." >README.md; git add .; git commit -qm Start`)
	return dir
}

// Shell runs a script in a folder, which must succeed, and returns its trimmed output.
func Shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}
