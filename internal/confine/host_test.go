package confine

import (
	"io/fs"
	"strings"
	"testing"
)

func TestTheRemedyFitsTheCause(t *testing.T) {
	const appArmor = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	for _, c := range []struct{ said, file, want string }{
		{"bwrap: No permissions to create new namespace", "/.dockerenv", "container"},
		{"bwrap: Can't mount proc on /newroot/proc: Operation not permitted", "/run/.containerenv", "container"},
		{"bwrap: Can't mount proc on /proc: Operation not permitted", appArmor, "ProtectKernelTunables"},
		{"bwrap: Can't open source /: Function not implemented", "", "RestrictSUIDSGID"},
		{"bwrap: setting up uid map: Permission denied", appArmor, "AppArmor"},
		{"bwrap: Creating new namespace failed", "", "user.max_user_namespaces"},
	} {
		got := remedy(c.said, func(name string) ([]byte, error) {
			if name != c.file {
				return nil, fs.ErrNotExist
			}
			return []byte("1\n"), nil
		})
		if !strings.Contains(got, c.want) {
			t.Errorf("%q with %s: want a remedy that names %s, but got %q", c.said, c.file, c.want, got)
		}
	}
}
