package adapters_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"postern/internal/agentkey"
	"postern/internal/node/nodeagent"
	"postern/internal/node/nodehost"
	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
	"postern/internal/route"
	"postern/internal/store"
	"postern/profiles"
)

// onNode returns the scripted ACP agent on a node, behind a real NATS server.
func onNode(t *testing.T) subject {
	program, err := filepath.Abs("acp/testdata/agent.sh")
	if err != nil {
		t.Fatal(err)
	}
	there := homeWithBob(t, "AGENT_ADAPTER=acp\nAGENT_COMMAND=sh "+program+"\n")
	here := homeWithBob(t, "AGENT_ADAPTER=node\nAGENT_NODE=laptop\n")
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "node.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	routes := route.New(route.Config{Settings: there})
	t.Cleanup(routes.Close)
	host := nodehost.New()
	host.Settings, host.Agents, host.Keys, host.Log = there, routes, agentkey.New(db, t.TempDir(), false), slog.New(slog.DiscardHandler)

	net := remotetest.New(t)
	hub, _ := net.Hub(remote.HubConfig{})
	net.Node("laptop").Serve(host.Handlers())
	agent := nodeagent.Driver(&nodeagent.Gateway{Hub: hub, Settings: here}).Open(here().Get("bob"), nil)
	t.Cleanup(agent.(interface{ Close() }).Close)
	return subject{agent, beganIn(there().Get("bob").Dir)}
}

func homeWithBob(t *testing.T, settings string) func() *profiles.Set {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, "profiles", "bob")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := profiles.Load(home, []string{"PATH=" + os.Getenv("PATH")}, nil)
	if err != nil || len(set.Problems) > 0 {
		t.Fatal(err, set)
	}
	return func() *profiles.Set { return set }
}
