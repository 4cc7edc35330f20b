// Package remotetest gives a test a gateway's hub and a node's worker over a real NATS server, and restarts either.
package remotetest

import (
	"context"
	"log/slog"
	"sync"
	"testing"

	"postern/internal/node/link"
	"postern/internal/node/link/linktest"
	"postern/internal/node/remote"
)

// A Net is an embedded server on loopback, which outlives the hubs and the workers on it.
type Net struct {
	t    testing.TB
	Link *link.Hub
}

// New starts a server until the test ends.
func New(t testing.TB) *Net {
	t.Helper()
	return On(t, linktest.Start(t, linktest.Config(t, remote.Rights)))
}

// On is like New, for a link that the test has started.
func On(t testing.TB, started *link.Hub) *Net { return &Net{t, started} }

// Hub runs a hub until stop is called or the test ends.
func (n *Net) Hub(c remote.HubConfig) (_ *remote.Hub, stop func()) {
	c.Log = slog.New(slog.DiscardHandler)
	hub := remote.NewHub(c)
	return hub, run(n.t, func(ctx context.Context) error { return hub.Run(ctx, n.Link.Conn()) })
}

// A Node has joined and is connected, with or without a worker.
type Node struct {
	*link.Client
	t   testing.TB
	dir string
}

// Node has a new node join.
func (n *Net) Node(name string) *Node {
	n.t.Helper()
	return n.Adopt(linktest.Node(n.t, n.Link, name))
}

// Adopt is like Node, for a node that the test has connected.
func (n *Net) Adopt(client *link.Client) *Node { return &Node{client, n.t, n.t.TempDir()} }

// Serve runs the node's worker until stop is called or the test ends.
func (n *Node) Serve(handlers map[string]remote.Handler) (stop func()) {
	config := remote.WorkerConfig{Name: n.Name, Dir: n.dir, Handlers: handlers, Log: slog.New(slog.DiscardHandler)}
	return run(n.t, func(ctx context.Context) error { return remote.Serve(ctx, n.Conn, config) })
}

func run(t testing.TB, serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := serve(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}
