//go:build soak

package nodes

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"postern/internal/harness/assert"
)

// isolatedVariable is set once the tests run in a network namespace of their own.
const isolatedVariable = "POSTERN_SOAK_NETNS"

// isolate runs the tests again in a new network namespace. It returns only if they are in one, or if it cannot make one.
func isolate() {
	const probe = "ip link add name near type veth peer name far && echo 1 >/proc/sys/net/ipv4/conf/near/route_localnet && nsenter -t $$ -n true"
	unshare, err := exec.LookPath("unshare")
	if os.Getenv(isolatedVariable) != "" || err != nil || exec.Command(unshare, "-rn", "sh", "-c", probe).Run() != nil {
		return
	}
	args := append([]string{unshare, "-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...)
	panic(syscall.Exec(unshare, args, append(os.Environ(), isolatedVariable+"=1")))
}

var cables atomic.Int32

// A cable is a veth pair to a node's own network namespace. There 127.0.0.1 leads over the cable
// to the tests' loopback, so the node dials the same address as it would through a relay.
type cable struct {
	t            *testing.T
	device, peer string // The near end, and a process in the node's namespace.
}

func newCable(t *testing.T) *cable {
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	assert.NoError(t, holder.Start())
	t.Cleanup(func() { _ = holder.Process.Kill(); _ = holder.Wait() })
	n := cables.Add(1)
	c := &cable{t, fmt.Sprint("node", n), strconv.Itoa(holder.Process.Pid)}
	c.run(fmt.Sprintf(`ip link add name %[1]s type veth peer name far netns %[2]s
echo 1 >/proc/sys/net/ipv4/conf/%[1]s/route_localnet; ip address add 10.0.%[3]d.1/24 dev %[1]s; ip link set %[1]s up
nsenter -t %[2]s -n sh -ec 'echo 1 >/proc/sys/net/ipv4/conf/far/route_localnet; ip address add 10.0.%[3]d.2/24 dev far
ip link set far up; ip route add 127.0.0.1 via 10.0.%[3]d.1'`, c.device, c.peer, n))
	return c
}

func (c *cable) run(script string) {
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (c *cable) cut()              { c.run("ip link set " + c.device + " down") }
func (c *cable) mend()             { c.run("ip link set " + c.device + " up") }
func (c *cable) wrapper() []string { return []string{"nsenter", "-t", c.peer, "-n"} }
