package link_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/node/link"
	"postern/internal/node/link/linktest"
	"postern/internal/secret"
)

// A cluster is the system's nats-server, configured as docs/nodes.md says.
type cluster struct {
	t            *testing.T
	address, dir string
	process      *os.Process
	log          *bufio.Scanner
}

func newCluster(t *testing.T) *cluster {
	if _, err := exec.LookPath("nats-server"); err != nil && os.Getenv("CI") == "" {
		t.Skip("install nats-server to run this test")
	}
	return &cluster{t: t, address: loopback.Reserve(t), dir: t.TempDir()}
}

func (c *cluster) configure(nodes string) {
	_, manual, _ := strings.Cut(read(c.t, "../../../docs/nodes.md"), "```\njetstream {}\n")
	accounts, _, _ := strings.Cut(manual, "```")
	text := fmt.Sprintf("listen: %q\njetstream {store_dir: %q}\n%s", c.address, c.dir, strings.Replace(accounts, "# One entry for each node.", nodes, 1))
	assert.NoError(c.t, os.WriteFile(filepath.Join(c.dir, "nats.conf"), []byte(text), 0o600))
}

func (c *cluster) start() {
	c.configure("")
	c.launch()
}

func (c *cluster) launch() {
	cmd := exec.Command("nats-server", "-c", filepath.Join(c.dir, "nats.conf"))
	log, err := cmd.StderrPipe()
	assert.NoError(c.t, err)
	assert.NoError(c.t, cmd.Start())
	c.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	c.process, c.log = cmd.Process, bufio.NewScanner(log)
	c.await("Server is ready")
}

func (c *cluster) reload(nodes string) {
	c.configure(nodes)
	assert.NoError(c.t, c.process.Signal(syscall.SIGHUP))
	c.await("Reloaded server configuration")
}

// join has a node join as an operator would: the first attempt is refused, with the entry to add to the server's configuration.
func (c *cluster) join(machine link.NodeConfig, invited link.Invited) {
	c.t.Helper()
	_, err := link.Join(c.t.Context(), machine, invited.Invitation)
	wantError(c.t, err, "does not know this node's key")
	_, entry, _ := strings.Cut(err.Error(), "\n\n")
	c.reload(entry)
	_, err = link.Join(c.t.Context(), machine, invited.Invitation)
	assert.NoError(c.t, err)
}

func (c *cluster) await(line string) {
	var seen []string
	for c.log.Scan() && !strings.Contains(c.log.Text(), "Failed to reload") {
		if seen = append(seen, c.log.Text()); strings.Contains(c.log.Text(), line) {
			return
		}
	}
	c.t.Fatalf("nats-server did not log %q:\n%s\n%s", line, strings.Join(seen, "\n"), c.log.Text())
}

func TestANodeJoinsWorksAndIsRevokedOnAnExternalServer(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	cfg := linktest.Config(t, nil)
	cfg.Settings = link.Settings{Cluster: secret.Value("nats://postern:PASSWORD@" + c.address)}
	hub := linktest.Start(t, cfg) // The gateway starts while the server is down.
	assert.Contains(t, strings.Join(hub.Warnings(), ""), "not connected to NATS")
	connected := hub.Conn().StatusChanged(nats.CONNECTED)
	c.start()
	<-connected
	assert.NoError(t, hub.Conn().Flush())
	assert.Equal(t, "warnings", fmt.Sprint(hub.Warnings()), fmt.Sprint(link.ServerWarnings(hub.Conn().ConnectedServerVersion())))

	machine, invited := linktest.NodeConfig(t), invite(t, hub, "laptop")
	machine.Rights = func(node string) (publish, _ []string) { return []string{"$JS.API.STREAM.INFO." + node}, nil }
	assert.Equal(t, "the invitation's address", invited.URL, "nats://"+c.address)
	c.join(machine, invited)
	assert.NotContains(t, read(t, machine.Dir, "node.json"), "PASSWORD")

	laptop, ended := linktest.Connect(t, hub, machine)
	wantOwnSubjectsOnly(t, hub, laptop.Conn)
	answer, err := laptop.Conn.Request("$JS.API.STREAM.INFO.laptop", nil, patience)
	assert.NoError(t, err)
	assert.Contains(t, string(answer.Data), "stream not found")

	revoked, err := hub.Revoke("laptop")
	assert.NoError(t, err)
	assert.Contains(t, revoked.String(), "still admits it", revoked.Key)
	wantRefused(t, <-ended, "laptop is revoked")
	assert.NoError(t, laptop.Conn.Flush()) // Only the operator can close the connection.
}

func TestAnOldServerGetsAWarning(t *testing.T) {
	for version, want := range map[string]int{"2.9.10": 1, "2.15.2": 1, "2.15.3": 0, "2.16.0-RC.1": 0, "3.0.0": 0} {
		assert.Equal(t, "warnings for "+version, len(link.ServerWarnings(version)), want)
	}
	assert.Equal(t, "warnings for the embedded server", len(linktest.Start(t, linktest.Config(t, nil)).Warnings()), 0)
}
