package harness

import (
	"os"
	"os/exec"
	"testing"

	"postern/internal/confine"
)

// NeedConfinement skips a test where bubblewrap does not work. In CI it fails the test if bubblewrap is not installed.
func NeedConfinement(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	if _, err := (&confine.Policy{Mode: confine.On, Home: t.TempDir()}).Bound(); err != nil {
		t.Skip(err)
	}
}
