package test

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/test/internal/rig"
)

// startJoinedNode runs the line that `nodes invite` prints, and then `postern node`, on a new home.
func startJoinedNode(t *testing.T, r *rig.Rig, name string, env ...string) (home string, node *exec.Cmd, log *strings.Builder) {
	t.Helper()
	home, log = filepath.Join(t.TempDir(), "home"), new(strings.Builder)
	there := func(args ...string) *exec.Cmd {
		cmd := r.Command(append(args, "--home", home)...)
		cmd.Env = append(cmd.Env, env...)
		return cmd
	}
	out, _ := there(strings.Fields(r.Postern("nodes", "invite", name))[1:]...).CombinedOutput()
	assert.Contains(t, string(out), "as the node "+name)
	node = there("node")
	node.Stderr = log
	assert.NoError(t, node.Start())
	t.Cleanup(func() { _ = node.Process.Kill(); _ = node.Wait() })
	r.AwaitNode(name, true)
	return home, node, log
}

func TestANodeJoinsThroughAProxyWithTLSAndStopsWhenRevoked(t *testing.T) {
	r := newRig(t)
	listen := loopback.Reserve(t)
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listen}))
	t.Cleanup(proxy.Close)
	authority := r.Write("authority.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	r.Set("", "POSTERN_NODES_LISTEN="+listen, "POSTERN_NODES_URL=wss://"+proxy.Listener.Addr().String()+"/nodes")
	r.Start()
	home, node, log := startJoinedNode(t, r, "laptop", "SSL_CERT_FILE="+authority)

	assert.Contains(t, r.Postern("nodes", "--json"), `"name":"laptop"`, `"version":"dev"`, `"online":true`, `"last_contact":"`, `"cpus":`)
	assert.Contains(t, r.Postern("status"), "LAST CONTACT", "laptop")
	report, _ := r.Command("doctor", "--no-prompts").Output()
	assert.Contains(t, string(report), "laptop: online, with Postern dev")
	assert.NotContains(t, tool(t, home, "grep", "-rah", "."), r.Discord.Token())

	refusal, _ := r.Command("halt", "--home", home).CombinedOutput()
	assert.Contains(t, string(refusal), "on the gateway")
	assert.NoError(t, os.MkdirAll(filepath.Join(home, "profiles/coder"), 0o700))
	assert.NoError(t, os.WriteFile(filepath.Join(home, "profiles/coder/.env"), []byte("AGENT_ADAPTER=exec\nAGENT_COMMAND=echo OK\n"), 0o600))
	report = []byte(r.Postern("doctor", "--home", home))
	assert.Contains(t, string(report), "this home is the node laptop", "coder")
	assert.NotContains(t, string(report), "DISCORD_", "A mention by")

	assert.Contains(t, r.Postern("nodes", "revoke", "laptop"), "cut off")
	_ = node.Wait()
	assert.Equal(t, "the node's exit code", node.ProcessState.ExitCode(), 1)
	assert.Contains(t, log.String(), "the node laptop is revoked")
	refusal, _ = r.Command("halt", "--home", home).CombinedOutput()
	assert.Contains(t, string(refusal), "this home is the node laptop", "on the gateway")
}

func TestANodeThatStopsIsAwayAndChangedKeysAskForARestart(t *testing.T) {
	r := newRig(t)
	r.TakeNodes()
	r.Start().JoinNode("laptop").Start().Stop()
	assert.Contains(t, r.Postern("nodes"), "away")
	report, _ := r.Command("doctor", "--no-prompts").Output()
	assert.Contains(t, string(report), "laptop: away since")
	r.SetAndReload("", "POSTERN_NODES_CERT=own")
	assert.Contains(t, r.Status(), "restart Postern to apply it")
}

func TestAHomeMovesToAnotherServerWithItsHaltsAndNodes(t *testing.T) {
	r := newRig(t)
	r.TakeNodes()
	r.Set("", "POSTERN_NODES_CERT=own")
	r.Agents.Answer("stella", rig.Say("Before.", "After."))
	r.Start().Say("@Stella one")
	r.Hear("Stella", r.General, "Before.")
	startJoinedNode(t, r, "laptop")
	r.Halt("bob")
	r.Postern("backup", "--all", filepath.Join(t.TempDir(), "nightly.tar.gz")) // Among open sockets and streams.
	r.Stop()
	archive := filepath.Join(t.TempDir(), "home.tar.gz")
	r.Postern("backup", "--all", archive)

	assert.NoError(t, os.RemoveAll(r.Home))
	r.Home += "-moved"
	assert.NoError(t, os.Mkdir(r.Home, 0o700))
	t.Cleanup(func() { _ = os.RemoveAll(r.Home) })
	tool(t, r.Home, "tar", "-xzf", archive)
	r.Say("@Stella two")
	r.Start().Hear("Stella", r.General, "After.")
	r.AwaitNode("laptop", true)
	assert.Contains(t, r.Status(), "HALTED: Bob")
	r.WantWoken("stella", "stella")
	r.Stop()
}

func TestWithNodesOffNothingOfThemStarts(t *testing.T) {
	r := newRig(t).Start()
	assert.NotContains(t, strings.ToLower(r.Status()+r.Log()), "node", "nats")
	r.Stop()
	assert.Equal(t, "a folder for nodes", r.Exists("nodes"), false)
}
