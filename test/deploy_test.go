package test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// tool runs a program that must succeed in a folder, and returns what it printed.
func tool(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	rig.Need(t, name)
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return string(out)
}

// makeWith runs a target of the Makefile on the binary under test.
func makeWith(t *testing.T, args ...string) {
	t.Helper()
	tool(t, "..", "make", append(args, "BINARY="+rig.Binary, "--old-file="+rig.Binary)...)
}

func TestSystemdHearsOfTheStartAndGetsItsWatchdogFed(t *testing.T) {
	r := newRig(t)
	address := filepath.Join(r.Home, "notify")
	systemd, err := net.ListenPacket("unixgram", address)
	if err != nil {
		t.Fatal(err)
	}
	defer systemd.Close()
	_ = systemd.SetDeadline(time.Now().Add(rig.Patience))
	hear := func(want string) {
		message := make([]byte, 4096)
		for n := 0; string(message[:n]) != want; {
			if n, _, err = systemd.ReadFrom(message); err != nil {
				t.Fatalf("systemd did not hear %q: %v", want, err)
			}
		}
	}
	r.Env = append(r.Env, "NOTIFY_SOCKET="+address, "WATCHDOG_USEC=200000")
	r.Launch()
	hear("READY=1")
	hear("WATCHDOG=1\nSTATUS=connected and routing")
	r.Say("HALT")
	hear("WATCHDOG=1\nSTATUS=connected and routing; a HALT is in force")
	systemd.Close() // Unread reports would fill its queue.
	r.Stop()
}

func TestInstallHonoursThePrefixAndWritesAUnitThatSystemdAccepts(t *testing.T) {
	t.Parallel()
	prefix := t.TempDir()
	makeWith(t, "install", "PREFIX="+prefix)
	wantSandbox(t, filepath.Join(prefix, "bin/postern"))
	assert.Equal(t, "complaints", tool(t, prefix, "systemd-analyze", "verify", "--recursive-errors=no", "lib/systemd/system/postern.service",
		"share/systemd/user/postern-node.service"), "")
	makeWith(t, "uninstall", "PREFIX="+prefix)
	assert.Equal(t, "files left", tool(t, prefix, "find", ".", "-type", "f"), "")
}

func TestTheUnitAllowsBubblewrap(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../deploy/postern.service")
	assert.NoError(t, err)
	assert.NotContains(t, string(unit), "\nProtectKernelTunables=", "\nProtectKernelLogs=", "\nProtectHostname=", "\nProcSubset=",
		"\nRestrictNamespaces=", "\nRestrictSUIDSGID=")

	_, denied, _ := strings.Cut(string(unit), "\nSystemCallFilter=~")
	denied, _, _ = strings.Cut(denied, "\n")
	groups := slices.DeleteFunc(strings.Fields(denied), func(name string) bool { return name[0] != '@' })
	calls := strings.Fields(denied + " " + tool(t, ".", "systemd-analyze", append([]string{"syscall-filter"}, groups...)...))
	for _, call := range []string{"clone", "unshare", "mount", "umount2", "pivot_root", "openat2", "capset", "seccomp"} {
		assert.Equal(t, call+" is denied", slices.Contains(calls, call), false)
	}
}

func TestTheTarballAndTheDebHoldAWorkingPostern(t *testing.T) {
	t.Parallel()
	rig.Need(t, "dpkg-deb")
	dist := t.TempDir()
	makeWith(t, "dist", "DIST="+dist, "VERSION=1.2.3")
	name, _, _ := strings.Cut(tool(t, dist, "sha256sum", "--check", "SHA256SUMS"), ".tar.gz: OK")
	tool(t, dist, "tar", "-xf", name+".tar.gz")
	wantSandbox(t, filepath.Join(dist, name, "bin/postern"))
	assert.Equal(t, "version", tool(t, dist, "dpkg-deb", "--field", name+".deb", "Version"), "1.2.3\n")
	tool(t, dist, "dpkg-deb", "--extract", name+".deb", "root")
	wantSandbox(t, filepath.Join(dist, "root/usr/bin/postern"))
}

// wantSandbox checks that a binary opens the examples with nothing else around it.
func wantSandbox(t *testing.T, binary string) {
	t.Helper()
	empty := t.TempDir()
	cmd := exec.Command(binary, "sandbox", "--listen", "127.0.0.1:0")
	cmd.Dir, cmd.Env = empty, []string{"HOME=" + empty, "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	page := rig.Serve(t, cmd, `The sandbox is open at (\S+)`)
	response, err := http.Get(page + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	assert.Equal(t, "status", response.StatusCode, http.StatusOK)
}

func TestComposeAcceptsItsFile(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "services", strings.Join(strings.Fields(tool(t, "..", "docker-compose", "config", "--services")), " "), "postern prometheus grafana")
	assert.Contains(t, tool(t, "..", "env", "TZ=Asia/Tokyo", "docker-compose", "config"), "TZ: Asia/Tokyo", "/etc/localtime")
}
