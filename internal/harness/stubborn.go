package harness

import (
	"os"
	"path/filepath"
	"strings"
)

// Stubborn is a shell script whose processes ignore SIGTERM. One of them leaves the
// process group. It writes their IDs to the file pids in its working directory.
const Stubborn = `trap '' TERM
sleep 600 & a=$!
setsid sleep 600 & b=$!
echo $$ $a $b >pids.new && mv pids.new pids
wait`

// StubbornPIDs waits until Stubborn runs in a folder of the home, and returns its processes.
func (r *Rig) StubbornPIDs(dir string) []string {
	r.t.Helper()
	r.Until("the script to start", func() bool { return r.Read(filepath.Join(dir, "pids")) != "" })
	return strings.Fields(r.Read(filepath.Join(dir, "pids")))
}

// AnyAlive reports whether any of the processes exists and is not a zombie.
func AnyAlive(pids []string) bool {
	for _, pid := range pids {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			return true
		}
	}
	return false
}
