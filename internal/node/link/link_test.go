package link_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/node/link"
	"postern/internal/node/link/linktest"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	assert.Contains(t, err.Error(), parts...)
}

func wantRefused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[link.RefusedError](err); !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	wantError(t, err, parts...)
}

func invite(t *testing.T, hub *link.Hub, name string) link.Invited {
	t.Helper()
	invited, err := hub.Invite(name)
	assert.NoError(t, err)
	return invited
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	assert.NoError(t, err)
	return string(data)
}

func online(n link.Node) bool { return n.Online }

// wantOwnSubjectsOnly checks the rights of the node laptop, beside a node gpu.
func wantOwnSubjectsOnly(t *testing.T, hub *link.Hub, laptop *nats.Conn) {
	t.Helper()
	denied := make(chan error, 1)
	laptop.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err })
	wantDenied := func(subject string) {
		select {
		case err := <-denied:
			wantError(t, err, "Permissions Violation", subject)
		case <-time.After(patience):
			t.Fatalf("%s was allowed", subject)
		}
	}
	for _, subject := range []string{"postern.from.gpu.result", "postern.hello.gpu", "postern.to.gpu.work", "postern.to.laptop.work", "postern.rollcall", "$JS.API.STREAM.LIST"} {
		assert.NoError(t, laptop.Publish(subject, nil))
		wantDenied(subject)
	}
	for _, subject := range []string{">", "postern.to.*.work", "postern.to.gpu.work", "postern.from.gpu.result", "postern.inbox.gpu.>", "postern.hello.*", "_INBOX.>"} {
		_, err := laptop.SubscribeSync(subject)
		assert.NoError(t, err)
		wantDenied(subject)
	}
	_, err := laptop.Subscribe("postern.to.laptop.work", func(m *nats.Msg) { _ = laptop.Publish("postern.from.laptop.result", m.Data) })
	assert.NoError(t, errors.Join(err, laptop.Flush()))
	results, err := hub.Conn().SubscribeSync("postern.from.>")
	assert.NoError(t, errors.Join(err, hub.Conn().Publish("postern.to.laptop.work", []byte("task"))))
	result, err := results.NextMsg(patience)
	assert.NoError(t, err)
	assert.Equal(t, "the result", string(result.Data), "task")
}

func TestANodeMayUseOnlyItsOwnSubjects(t *testing.T) {
	t.Parallel()
	hub := linktest.Start(t, linktest.Config(t, func(node string) (publish, _ []string) { return []string{"$JS.API.STREAM.INFO." + node}, nil }))
	laptop := linktest.Node(t, hub, "laptop")
	wantOwnSubjectsOnly(t, hub, laptop.Conn)
	answer, err := laptop.Conn.Request("$JS.API.STREAM.INFO.laptop", nil, patience)
	assert.NoError(t, err)
	assert.Contains(t, string(answer.Data), "stream not found")
}

func TestTheServerAdmitsNobodyWithoutTheNodesPrivateKey(t *testing.T) {
	t.Parallel()
	hub := linktest.Start(t, linktest.Config(t, nil))
	linktest.Join(t, hub, "laptop")
	laptop, _ := hub.Node("laptop")
	unsigned := nats.Nkey(laptop.Key, func([]byte) ([]byte, error) { return make([]byte, 64), nil })
	for _, option := range []nats.Option{nats.Name("laptop"), nats.UserInfo("laptop", ""), unsigned} {
		_, err := nats.Connect(invite(t, hub, "gpu").URL, option, nats.Timeout(patience))
		assert.Equal(t, fmt.Sprint("a refusal: ", err), link.TurnedAway(err), true)
	}
}

func TestAnInvitationIsGoodOnce(t *testing.T) {
	t.Parallel()
	cfg := linktest.Config(t, nil)
	hub := linktest.Start(t, cfg)
	replaced, line := invite(t, hub, "laptop"), invite(t, hub, "laptop").String()
	_, err := link.Join(t.Context(), linktest.NodeConfig(t), replaced.Invitation)
	wantError(t, err, "used or withdrawn", "postern nodes invite laptop")

	var (
		machines sync.WaitGroup
		joined   atomic.Int32
	)
	for range 5 {
		machine := linktest.NodeConfig(t)
		machines.Go(func() {
			if _, err := link.Join(t.Context(), machine, line[:60]+"\r\n  "+line[60:]); err != nil {
				assert.Contains(t, err.Error(), "has been used")
				return
			}
			joined.Add(1)
			info, _ := os.Stat(filepath.Join(machine.Dir, "node.json"))
			assert.Equal(t, "the key's mode", info.Mode().Perm(), 0o600)
		})
	}
	machines.Wait()
	assert.Equal(t, "machines that joined", joined.Load(), 1)
	_, err = hub.Invite("laptop")
	wantError(t, err, "already joined", "revoke laptop")
}

func TestARevokedNodeIsCutOffAndJoinsAgainOnlyWithANewKey(t *testing.T) {
	t.Parallel()
	hub := linktest.Start(t, linktest.Config(t, nil))
	machine := linktest.Join(t, hub, "laptop")
	laptop, ended := linktest.Connect(t, hub, machine)
	gpu := linktest.Node(t, hub, "gpu")
	_, err := laptop.Conn.Subscribe("postern.to.laptop.work", func(*nats.Msg) { t.Error("a revoked node got a message") })
	assert.NoError(t, errors.Join(err, laptop.Conn.Flush()))

	revoked, err := hub.Revoke("laptop")
	assert.NoError(t, errors.Join(err, hub.Conn().Publish("postern.to.laptop.work", nil)))
	wantRefused(t, <-ended, "laptop is revoked")
	assert.NoError(t, gpu.Conn.Flush())
	assert.Equal(t, "the other node's reconnections", gpu.Conn.Stats().Reconnects, 0)
	_, err = link.Dial(t.Context(), machine)
	wantRefused(t, err, "laptop is revoked")

	_, err = link.Join(t.Context(), machine, invite(t, hub, "laptop").Invitation)
	assert.NoError(t, err)
	if again, _ := hub.Node("laptop"); again.Key == revoked.Key {
		t.Error("the revoked key is valid again")
	}
}

func TestAFailedJoinKeepsTheKeyThatWorks(t *testing.T) {
	t.Parallel()
	hub := linktest.Start(t, linktest.Config(t, nil))
	machine, withdrawn := linktest.Join(t, hub, "laptop"), invite(t, hub, "gpu")
	_, err := hub.Revoke("gpu")
	assert.NoError(t, err)
	_, err = link.Join(t.Context(), machine, withdrawn.Invitation)
	wantError(t, err, "withdrawn")
	client, _ := linktest.Connect(t, hub, machine)
	assert.Equal(t, "the name", client.Name, "laptop")
}

func TestANodeComesBackAfterTheGatewayRestarts(t *testing.T) {
	t.Parallel()
	cfg := linktest.Config(t, nil)
	cfg.Listen, cfg.Cert = loopback.Reserve(t), "own"
	hub := linktest.Start(t, cfg)
	linktest.Node(t, hub, "laptop")
	assert.NoError(t, hub.Close())
	if down, _ := link.NewHub(cfg).Node("laptop"); down.Online || down.Load.CPUs == 0 {
		t.Errorf("while the gateway is down the node is %+v, want its last report, and away", down)
	}
	linktest.Await(t, linktest.Start(t, cfg), "laptop", online)
}

func TestAnotherReleaseWorksAndAnotherProtocolIsRefusedByName(t *testing.T) {
	t.Parallel()
	hub := linktest.Start(t, linktest.Config(t, nil))
	machine := linktest.Join(t, hub, "laptop")
	machine.Version = "0.9.1"
	laptop, err := link.Dial(t.Context(), machine)
	assert.NoError(t, err)
	defer laptop.Close()
	node, _ := hub.Node("laptop")
	assert.Equal(t, "the version", node.Version, "0.9.1")

	future := fmt.Sprintf(`{"key":%q,"version":"9.0.0","protocol":%d,"new":true}`, node.Key, link.Protocol+1)
	reply, err := laptop.Conn.Request("postern.hello.laptop", []byte(future), patience)
	assert.NoError(t, err)
	var answer struct{ Refusal string }
	assert.NoError(t, json.Unmarshal(reply.Data, &answer))
	assert.Contains(t, answer.Refusal, "the node laptop runs Postern 9.0.0", "the gateway runs test")
	node, _ = hub.Node("laptop")
	assert.Equal(t, "online", node.Online, false)
	assert.Contains(t, link.Table(hub.Nodes()), "refused: "+answer.Refusal)
}

func TestATakenPortIsAnErrorWithARemedy(t *testing.T) {
	t.Parallel()
	cfg := linktest.Config(t, nil)
	cfg.Listen = strings.TrimPrefix(invite(t, linktest.Start(t, cfg), "laptop").URL, "ws://")
	cfg.Dir = t.TempDir()
	hub := link.NewHub(cfg)
	wantError(t, hub.Start(), "address already in use", "POSTERN_NODES_LISTEN")
	assert.NoError(t, hub.Close())
}
