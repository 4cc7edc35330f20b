// Package linktest gives a test a hub on loopback, and nodes that have joined it.
package linktest

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"postern/internal/node/link"
)

// patience is how long a test waits for anything. Only a failing test waits that long.
const patience = time.Minute

// Config returns the configuration of a hub with an embedded server on a free port.
func Config(t testing.TB, rights link.Rights) link.Config {
	return link.Config{
		Settings: link.Settings{Listen: "127.0.0.1:0"},
		Dir:      t.TempDir(), Version: "test", Rights: rights, Log: slog.New(slog.DiscardHandler),
	}
}

// Start runs a hub until the test ends. The test may close it earlier.
func Start(t testing.TB, cfg link.Config) *link.Hub {
	t.Helper()
	hub := link.NewHub(cfg)
	t.Cleanup(func() { must(t, hub.Close()) })
	must(t, hub.Start())
	return hub
}

// NodeConfig returns the configuration of a machine that has not joined.
func NodeConfig(t testing.TB) link.NodeConfig {
	return link.NodeConfig{Dir: t.TempDir(), Version: "test", Log: slog.New(slog.DiscardHandler)}
}

// Join invites a node and has it join. The result is for link.Dial.
func Join(t testing.TB, hub *link.Hub, name string) link.NodeConfig {
	t.Helper()
	invited, err := hub.Invite(name)
	must(t, err)
	cfg := NodeConfig(t)
	_, err = link.Join(t.Context(), cfg, invited.Invitation)
	must(t, err)
	return cfg
}

// Connect keeps a node online until the test ends. The channel gets the result of the client's Run.
func Connect(t testing.TB, hub *link.Hub, cfg link.NodeConfig) (*link.Client, <-chan error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	client, err := link.Dial(ctx, cfg)
	must(t, err)
	ended := make(chan error, 1)
	go func() {
		ended <- client.Run(t.Context(), func() int { return 0 })
		close(ended)
	}()
	t.Cleanup(func() {
		<-ended
		client.Close()
	})
	Await(t, hub, client.Name, func(n link.Node) bool { return n.Online })
	return client, ended
}

// Node returns a new node that is online.
func Node(t testing.TB, hub *link.Hub, name string) *link.Client {
	t.Helper()
	client, _ := Connect(t, hub, Join(t, hub, name))
	return client
}

// Await waits until a node's state is as wanted. A node that has not joined is the zero Node.
func Await(t testing.TB, hub *link.Hub, name string, want func(link.Node) bool) {
	t.Helper()
	timeout := time.After(patience)
	for {
		changed := hub.Changed()
		node, _ := hub.Node(name)
		if want(node) {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			t.Fatalf("the node %s stays as %+v", name, node)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
