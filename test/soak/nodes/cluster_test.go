//go:build soak

package nodes

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/test/internal/rig"
)

// A daemon is a process that the soak kills and starts again. All its lives share one log.
type daemon struct {
	t       *testing.T
	logFile string
	command func() *exec.Cmd
	running *exec.Cmd
}

func newDaemon(t *testing.T, name string, command func() *exec.Cmd) *daemon {
	d := &daemon{t: t, logFile: filepath.Join(t.TempDir(), "log"), command: command}
	t.Cleanup(func() {
		if d.kill(); t.Failed() {
			log := d.log()
			t.Logf("the log of %s:\n%s", name, log[max(len(log)-8000, 0):])
		}
	})
	return d
}

func (d *daemon) start() {
	log, err := os.OpenFile(d.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	assert.NoError(d.t, err)
	defer log.Close()
	d.running = d.command()
	d.running.Stdout, d.running.Stderr = log, log
	assert.NoError(d.t, d.running.Start())
}

func (d *daemon) kill() {
	if d.running != nil {
		_ = d.running.Process.Kill()
		_ = d.running.Wait()
		d.running = nil
	}
}

func (d *daemon) signal(s syscall.Signal) { assert.NoError(d.t, d.running.Process.Signal(s)) }

func (d *daemon) log() string {
	text, _ := os.ReadFile(d.logFile) // There is none before the first start.
	return string(text)
}

// A line is one node's way to NATS.
type line interface {
	cut()
	mend()
	wrapper() []string // The words to put before the node's command.
}

// A node is `postern node` on a home of its own, with one agent and the pipeline.
type node struct {
	*daemon
	home  *harness.Rig // Only for its files.
	name  string
	agent string
	line  line
}

// A cluster is a gateway with its nodes, and its NATS server if that is not embedded.
type cluster struct {
	*rig.Rig
	t       *testing.T
	address string
	nats    *daemon
	users   string // The nodes' entries in the configuration of nats.
	nodes   []*node
}

func newCluster(t *testing.T, external bool) *cluster {
	c := &cluster{Rig: rig.New(t), t: t}
	c.address = loopback.Reserve(t)
	if external {
		rig.Need(t, "nats-server")
		c.Set("", "POSTERN_NATS_URL=nats://postern:soak-password@"+c.address)
		c.nats = newDaemon(t, "nats-server", func() *exec.Cmd {
			config := fmt.Sprintf("listen: %q\njetstream {store_dir: %q}\naccounts { POSTERN { jetstream: enabled, users: [\n{user: postern, password: soak-password}\n%s\n] } }\n",
				c.address, filepath.Join(c.Home, "jetstream"), c.users)
			return exec.Command("nats-server", "-c", c.Write("nats.conf", config))
		})
		c.restartNATS()
	} else {
		c.Set("", "POSTERN_NODES_LISTEN="+c.address)
	}
	c.Set("pipeline", "AGENT_ADAPTER=pipeline", "PIPELINE_REPOS=octo/site", "PIPELINE_POLL=off", fmt.Sprintf("PIPELINE_NODES=gpu:%d,laptop:%[1]d", workers))
	c.Set("bob", "AGENT_ADAPTER=node", "AGENT_NODE=gpu")
	c.Set("kimmy", "AGENT_ADAPTER=node", "AGENT_NODE=laptop")
	c.Start()
	c.join("gpu", "bob")
	c.join("laptop", "kimmy")
	for _, n := range c.nodes {
		n.start()
		c.AwaitNode(n.name, true)
	}
	return c
}

func (c *cluster) restartNATS() {
	const ready = "Server is ready"
	c.nats.kill()
	before := strings.Count(c.nats.log(), ready)
	c.nats.start()
	c.Until("nats-server", func() bool { return strings.Count(c.nats.log(), ready) > before })
}

// join joins a node as a user does, and then gives it a line of its own.
func (c *cluster) join(name, agent string) {
	n := &node{home: rig.New(c.t).Rig, name: name, agent: agent}
	assert.NoError(c.t, os.RemoveAll(filepath.Join(n.home.Home, "profiles")))
	n.home.Write(".env", "")
	n.home.Write("work.sh", workScript)
	n.home.Script(agent, agentScript)
	n.home.AddPipeline(runScript)
	var wrapper []string
	there := func(args ...string) *exec.Cmd {
		args = slices.Concat(wrapper, []string{rig.Binary}, args)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = n.home.Environ()
		return cmd
	}
	join := strings.Fields(c.Postern("nodes", "invite", name))[1:]
	if c.nats != nil {
		out, _ := there(join...).CombinedOutput()
		_, entry, _ := strings.Cut(string(out), "\n\n")
		c.users += entry
		c.restartNATS()
	}
	c.Until("the node to join", func() bool { return there(join...).Run() == nil })
	if os.Getenv(isolatedVariable) != "" {
		n.line = newCable(c.t)
	} else {
		r := newRelay(c.t, c.address)
		n.line = r
		n.home.Write("node/node.json", strings.ReplaceAll(n.home.Read("node/node.json"), c.address, r.address))
	}
	c.t.Logf("%s's line is a %T", name, n.line)
	wrapper = n.line.wrapper()
	n.daemon = newDaemon(c.t, name, func() *exec.Cmd { return there("node") })
	c.nodes = append(c.nodes, n)
}
