package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"postern/internal/harness/assert"
	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
)

// claim has a node without a worker say that it is doing some work, and returns once the hub has heard that.
func claim(t *testing.T, hub *remote.Hub, node *remotetest.Node, refs ...remote.Ref) {
	t.Helper()
	jobs, err := json.Marshal(refs)
	assert.NoError(t, err)
	assert.NoError(t, node.Conn.Publish("postern.from."+node.Name+".lease", fmt.Appendf(nil, `{"instance": "one", "jobs": %s}`, jobs)))
	for ok, changed := hub.InContact(t.Context(), node.Name); !ok; ok, changed = hub.InContact(t.Context(), node.Name) {
		<-changed
	}
}

// withIdleLaptop returns a hub that is ready, and has done one piece of work.
func withIdleLaptop(t *testing.T, net *remotetest.Net, run runFunc) *remote.Hub {
	t.Helper()
	hub, _ := net.Hub(remote.HubConfig{Wanted: always})
	net.Node("laptop").Serve(map[string]remote.Handler{
		"test":    {Run: run},
		"nothing": {Run: func(context.Context, *remote.Job) (any, error) { return nil, nil }},
	})
	assert.NoError(t, hub.Do(t.Context(), "laptop", "nothing", nil, nil))
	return hub
}

func TestANodeThatNamesAnothersWorkNeitherGetsNorBlocksIt(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	run, _ := lingering()
	hub, later := withIdleLaptop(t, net, run), first
	later.Attempt++
	claim(t, hub, net.Node("gpu"), first, later)
	if ref, ok := hub.Unclaimed("laptop", first); ok {
		t.Errorf("the laptop is to take up %v", ref)
	}
	later.Owner = "another turn"
	if ref, ok := hub.Unclaimed("gpu", later); ok {
		t.Errorf("another turn is to take up %v", ref)
	}
	next(t, start(t, hub, first, nil), "begun", nil)
}

func TestANodeCanNameOnlySoMuchWork(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, refs := withIdleLaptop(t, net, nil), make([]remote.Ref, 2*remote.MaxTasks)
	for i := range refs {
		refs[i].ID = fmt.Sprint(i)
	}
	claim(t, hub, net.Node("many"), refs...)
	assert.Equal(t, "tasks", hub.Tasks("many"), remote.MaxTasks)
	claim(t, hub, net.Node("long"), remote.Ref{ID: strings.Repeat("x", 2000)})
	assert.Equal(t, "tasks with a long name", hub.Tasks("long"), 0)
}

func TestWorkThatExceedsItsNodesShareFails(t *testing.T) {
	t.Parallel()
	wait, causes := lingering()
	hub := withIdleLaptop(t, remotetest.New(t), func(ctx context.Context, j *remote.Job) (any, error) {
		j.Send("large", make([]byte, 1<<20))
		return wait(ctx, j)
	})
	hub.SetShare(200 << 10)
	wantEnd(t, start(t, hub, first, nil), remote.ErrOverShare)
	wantCause(t, causes, remote.ErrStopped)
}

func TestAMessageThatBelongsToNoWorkIsDeleted(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub := withIdleLaptop(t, net, nil)
	reply, err := net.Node("gpu").Conn.RequestWithContext(t.Context(), "postern.from.gpu.work.none", []byte("junk"))
	assert.NoError(t, err)
	var stored jetstream.PubAck
	assert.NoError(t, json.Unmarshal(reply.Data, &stored))
	assert.NoError(t, hub.Do(t.Context(), "laptop", "nothing", nil, nil)) // Its log comes later in the stream.
	if _, err := streamFromNodes(t, net).GetMsg(t.Context(), stored.Sequence); !errors.Is(err, jetstream.ErrMsgNotFound) {
		t.Errorf("reading the message gave %v", err)
	}
}

func streamFromNodes(t *testing.T, net *remotetest.Net) jetstream.Stream {
	t.Helper()
	stream, err := jetStreamOf(t, net).Stream(t.Context(), fromNodes)
	assert.NoError(t, err)
	return stream
}

func TestACallPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	hub := withIdleLaptop(t, remotetest.New(t), func(ctx context.Context, j *remote.Job) (any, error) {
		answers := make(chan error, remote.MaxOpenCalls+1)
		for range cap(answers) {
			go func() { answers <- j.Call(ctx, "wait", nil, nil) }()
		}
		return nil, <-answers
	})
	assert.Contains(t, fmt.Sprint(start(t, hub, first, nil).Result(t.Context(), nil)), "calls are waiting")
}

// JetStream answers with rights of its own, so an answer that is sent to its API would be an order.
func TestANodeCannotHaveJetStreamAnswerToItsOwnAPI(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	withIdleLaptop(t, net, nil)
	gpu, denied := net.Node("gpu").Conn, make(chan error, 1)
	gpu.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denied <- err })
	assert.NoError(t, gpu.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.POSTERN_TO_NODES.gpu", "$JS.API.STREAM.DELETE.POSTERN_FROM_NODES", []byte(`{"batch": 1, "no_wait": true}`)))
	assert.Contains(t, (<-denied).Error(), "Permissions Violation", "Reply")
}
