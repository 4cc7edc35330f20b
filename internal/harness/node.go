package harness

import (
	"context"
	"log/slog"
	"os"
	"slices"

	"postern/internal/app"
	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/node/link"
)

// TakeNodes turns the embedded server on. Call it before Start.
func (r *Rig) TakeNodes() { r.Set("", "POSTERN_NODES_LISTEN="+loopback.Reserve(r.t)) }

// A Node is another machine: a home of its own, which has joined a rig's gateway.
// Of its Rig, use only the methods for files and the log, such as Set, Script, Read and Log.
type Node struct {
	*Rig
	Name string

	gateway *Rig
	stop    context.CancelFunc
	ended   chan error // Nil while the node is not running.
}

// JoinNode has a new home, with no profiles, join the running gateway. It does not start the node.
func (r *Rig) JoinNode(name string) *Node {
	r.t.Helper()
	home, err := os.MkdirTemp("", "node") // A test's name makes the path too long for a socket.
	assert.NoError(r.t, err)
	n := &Node{Rig: &Rig{Home: home, Agents: r.Agents, t: r.t}, Name: name, gateway: r}
	r.t.Cleanup(func() {
		if n.ended != nil {
			n.stop()
			_ = n.Stopped() // The test may have revoked the node.
		}
		if r.t.Failed() {
			r.t.Logf("the log of %s:\n%s", name, tail(n.Log()))
		}
		_ = clearAway(home)
	})
	_, err = app.Join(r.t.Context(), n.options(slog.DiscardHandler), Call(r, link.OrderInvite, name).Invitation)
	assert.NoError(r.t, err)
	return n
}

// Start runs `postern node` in this process, and waits until the gateway has it online.
func (n *Node) Start() *Node {
	n.t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	o, ended := n.options(slog.NewTextHandler(&n.log, nil)), make(chan error, 1)
	n.stop, n.ended = stop, ended
	go func() { ended <- app.Node(ctx, o) }()
	n.gateway.AwaitNode(n.Name, true)
	return n
}

// Stop stops the node as SIGTERM does.
func (n *Node) Stop() {
	n.t.Helper()
	n.stop()
	assert.NoError(n.t, n.Stopped())
}

// Stopped waits for the node to end, and returns its error.
func (n *Node) Stopped() error {
	n.t.Helper()
	err := Await(n.t, "the node's end", n.ended)
	n.stop()
	n.ended = nil
	return err
}

// AwaitNode waits until the gateway has a node online, or away.
func (r *Rig) AwaitNode(name string, online bool) {
	r.t.Helper()
	r.Until("the state of the node "+name, func() bool {
		return slices.ContainsFunc(Call(r, link.AskNodes, struct{}{}).Nodes, func(n link.Node) bool { return n.Name == name && n.Online == online })
	})
}
