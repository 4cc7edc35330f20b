package test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// patientAgent notes each start, and ends its reply only once the file finish is there.
const patientAgent = `echo $$ >>pids; echo Looking.; until [ -e finish ]; do sleep 0.02; done; `

// withBobOnANode returns a running gateway, and the home of a node on which Bob is a script.
func withBobOnANode(t *testing.T, script string, settings ...string) (*rig.Rig, *harness.Node) {
	t.Helper()
	r := rig.New(t)
	r.TakeNodes()
	r.Set("", settings...)
	r.Set("bob", "AGENT_ADAPTER=node", "AGENT_NODE=laptop")
	node := r.Start().JoinNode("laptop")
	node.Script("bob", script)
	return r, node
}

func runNodeProcess(t *testing.T, node *harness.Node) *os.Process {
	t.Helper()
	cmd := exec.Command(rig.Binary, "node")
	cmd.Env = node.Environ()
	rig.Serve(t, cmd, "(accepted) this node")
	return cmd.Process
}

func wantOneStart(t *testing.T, node *harness.Node) {
	t.Helper()
	assert.Equal(t, "starts of the agent", len(strings.Fields(node.Read("profiles/bob/pids"))), 1)
}

func TestATurnOnANodeOutlivesAKilledGatewayAndCanStillSend(t *testing.T) {
	t.Parallel()
	r, node := withBobOnANode(t, patientAgent+`echo On the side. | `+rig.Binary+` send --to 'discord:#general' >/dev/null && echo Done.`)
	runNodeProcess(t, node)
	r.Say("@Bob work")
	r.Hear("Bob", r.General, "Looking.")
	r.Kill()
	r.Start()
	node.Write("profiles/bob/finish", "")
	r.Hear("Bob", r.General, "Done.")
	r.WantLines(r.General, "you: @Bob work", "Bob: Looking.\nDone.", "Bob: On the side.")
	assert.Equal(t, "chains", r.Count("chains"), 1)
	wantOneStart(t, node)
}

func TestANodeThatSleepsPastItsLeaseGoesOn(t *testing.T) {
	t.Parallel()
	r, node := withBobOnANode(t, patientAgent+"echo Done.", "POSTERN_NODES_LEASE=5s")
	process := runNodeProcess(t, node)
	r.Say("@Bob work")
	r.Hear("Bob", r.General, "Looking.")
	assert.NoError(t, process.Signal(syscall.SIGSTOP))
	r.Hear("Postern", r.General, "waits for the node laptop")
	r.AwaitNode("laptop", false) // That takes longer than the lease.
	assert.NoError(t, process.Signal(syscall.SIGCONT))
	r.AwaitNode("laptop", true)
	node.Write("profiles/bob/finish", "")
	r.Hear("Bob", r.General, "Done.")
	wantOneStart(t, node)
}

func TestAKilledNodeEndsItsAgentsAndBeginsNoTurnTwice(t *testing.T) {
	t.Parallel()
	r, node := withBobOnANode(t, patientAgent)
	process := runNodeProcess(t, node)
	r.Say("@Bob work")
	r.Hear("Bob", r.General, "Looking.")
	assert.NoError(t, process.Kill())
	runNodeProcess(t, node)
	r.Hear("Postern", r.General, "the node was restarted in mid-work")
	node.AwaitEnd("bob")
	wantOneStart(t, node)
}

func TestTheAgentsOfAKilledNodeEndWithoutItsRestart(t *testing.T) {
	t.Parallel()
	r, node := withBobOnANode(t, `setsid sh -c 'echo $$ >>pids; : >detached; while [ -e pids ]; do sleep 0.1; done' >/dev/null 2>&1 &
until [ -e detached ]; do sleep 0.02; done; echo $$ >>pids; echo Looking.; wait`)
	process := runNodeProcess(t, node)
	r.Say("@Bob work")
	r.Hear("Bob", r.General, "Looking.")
	assert.NoError(t, process.Kill())
	node.AwaitEnd("bob")
}
