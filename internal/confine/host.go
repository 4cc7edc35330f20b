package confine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const probeTimeout = 10 * time.Second

// isolation is bwrap's arguments apart from the mounts. Root would otherwise
// keep its capabilities, and with them could undo the mounts.
var isolation = []string{"--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"}

// standardPlaces are searched for bwrap after PATH.
var standardPlaces = []string{"/usr/bin", "/usr/local/bin", "/bin", "/run/current-system/sw/bin"}

// daemonSockets lead to services that would start a program outside the confinement.
var daemonSockets = []string{
	"/run/dbus", "/run/systemd/private", "/run/screen",
	"/run/docker.sock", "/run/containerd", "/run/podman", "/run/libvirt",
}

// A Host is what confinement takes from Postern's own environment, and never from a profile's.
type Host struct {
	Bwrap   string   `json:"bwrap"`
	Temp    string   `json:"temp"`    // Where Postern keeps every agent's files.
	Sockets []string `json:"sockets"` // Sockets to hide, and folders of them.
}

// working holds, by PATH, the bwrap that has passed the probe. It is never looked
// for again, so that neither a passing failure nor a new file on PATH takes its place.
var working sync.Map

func findHost(home string) (*Host, error) {
	path := os.Getenv("PATH")
	bwrap, known := working.Load(path)
	if !known {
		found, err := findBwrap(path, home)
		if err != nil {
			return nil, err
		}
		if err := probe(found); err != nil {
			return nil, err
		}
		bwrap, _ = working.LoadOrStore(path, found)
	}
	temp, err := filepath.Abs(os.TempDir())
	sockets := append(slices.Clone(daemonSockets), "/run/user/"+strconv.Itoa(os.Getuid()))
	if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		sockets = append(sockets, dir)
	}
	return &Host{Bwrap: bwrap.(string), Temp: temp, Sockets: sockets}, err
}

// findBwrap passes over the home, where an agent could put a program of that name.
func findBwrap(path, home string) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("confinement needs Linux; run Postern there, or set AGENT_CONFINE=off")
	}
	for _, dir := range append(filepath.SplitList(path), standardPlaces...) {
		if !filepath.IsAbs(dir) || within(home, dir) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(dir, "bwrap")); err == nil {
			if target := resolve(found).path; !within(resolve(home).path, target) {
				return target, nil
			}
		}
	}
	return "", errors.New("bubblewrap is not installed; install it, as with `apt install bubblewrap`")
}

// probe has bwrap run itself, with the namespaces and the kinds of mount that a confined process gets.
func probe(bwrap string) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	mounts := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--", bwrap, "--version"}
	cmd := exec.CommandContext(ctx, bwrap, slices.Concat(isolation, mounts)...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = []string{}, "/", time.Second
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	said, _, _ := strings.Cut(string(bytes.TrimSpace(out)), "\n")
	return fmt.Errorf("bubblewrap does not work here (%.200s); %s", cmp.Or(said, err.Error()), remedy(said, os.ReadFile))
}

// remedy says what to do about a probe's failure, going by what bwrap said and by the system's files.
func remedy(said string, read func(string) ([]byte, error)) string {
	exists := func(name string) bool { _, err := read(name); return err == nil }
	restricted, _ := read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	switch {
	case exists("/.dockerenv") || exists("/run/.containerenv"):
		return "this container forbids it, so give it the options in docs/security.md, or set AGENT_CONFINE=off"
	case strings.Contains(said, "mount proc"):
		return "parts of /proc are mounted over, so take ProtectKernelTunables, ProtectKernelLogs and ProtectHostname out of Postern's systemd unit"
	case strings.Contains(said, "not implemented"): // The text of ENOSYS.
		return "a system call is filtered out, so take RestrictSUIDSGID out of Postern's systemd unit"
	case string(bytes.TrimSpace(restricted)) == "1":
		return "AppArmor forbids it, as on Ubuntu 24.04, so add the profile for bwrap in docs/security.md"
	}
	return "allow user namespaces: set the sysctl user.max_user_namespaces above 0, and take RestrictNamespaces out of Postern's systemd unit"
}
