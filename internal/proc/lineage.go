package proc

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// children has the environment that each living child was given. The system
// forgets that once the child has replaced itself, as `env -i program` does.
var children = struct {
	starting sync.RWMutex // Held for reading until a child that has started is listed.
	environs sync.Map     // By pid.
}{}

// startListed starts cmd, and lists it among the children until waitListed returns.
func startListed(cmd *exec.Cmd) error {
	children.starting.RLock()
	defer children.starting.RUnlock()
	err := cmd.Start()
	if err == nil {
		children.environs.Store(cmd.Process.Pid, cmd.Env)
	}
	return err
}

func waitListed(cmd *exec.Cmd) error {
	defer children.environs.Delete(cmd.Process.Pid)
	return cmd.Wait()
}

// Lineage returns the environments that a process and its ancestors were started
// with, the oldest ancestor's first. The leader of a process's session counts as
// its ancestor too, since an orphan has no other. Outside Linux it returns none.
func Lineage(pid int) (environs [][]string) {
	children.starting.Lock()
	defer children.starting.Unlock()
	for pids, i := []int{pid}, 0; i < len(pids); i++ {
		p, ok := lookUp(pids[i])
		if !ok {
			continue
		}
		if given, ok := children.environs.Load(p.pid); ok {
			p.environ = given.([]string)
		}
		environs = append(environs, p.environ)
		for _, next := range []int{p.parent, p.session} {
			if next > 0 && !slices.Contains(pids, next) {
				pids = append(pids, next)
			}
		}
	}
	slices.Reverse(environs)
	return environs
}

// Values returns the values that a variable has among this user's processes. Outside Linux it returns none.
func Values(name string) (values []string, _ error) {
	table, err := processes()
	for _, p := range table {
		if value := Getenv(p.environ, name); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values, err
}

// Getenv returns a variable's value in an environment. As in os/exec, the last entry wins.
func Getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
