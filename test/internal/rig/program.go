package rig

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"postern/internal/harness/assert"
)

// Need skips a test for want of a program, except in CI, where it fails.
func Need(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("install %s to run this test", program)
	}
}

// Serve keeps a server running until the test ends. It returns the first group
// of a pattern, such as an address, once the server has printed it.
func Serve(t testing.TB, cmd *exec.Cmd, pattern string) string {
	t.Helper()
	output, err := cmd.StdoutPipe()
	assert.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Signal(os.Interrupt); _ = cmd.Wait() })
	wanted, printed := regexp.MustCompile(pattern), ""
	for lines := bufio.NewScanner(output); lines.Scan(); printed += lines.Text() + "\n" {
		if m := wanted.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return m[1]
		}
	}
	t.Fatalf("%s ended before it printed %s:\n%s", cmd.Path, pattern, printed)
	return ""
}
