package remote_test

import (
	"bytes"
	"context"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"postern/internal/harness/assert"
	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
)

const (
	toNodes   = "POSTERN_TO_NODES"
	fromNodes = "POSTERN_FROM_NODES"
)

// impatient has what is missing sent again after two seconds.
var impatient = remote.HubConfig{Lease: 4 * time.Second, Wanted: always}

func jetStreamOf(t *testing.T, net *remotetest.Net) jetstream.JetStream {
	t.Helper()
	js, err := jetstream.New(net.Link.Conn())
	assert.NoError(t, err)
	return js
}

// loseNext acknowledges the message that cause has published to a stream, and keeps it from the stream.
func loseNext(t *testing.T, net *remotetest.Net, name string, cause func()) {
	t.Helper()
	js := jetStreamOf(t, net)
	stream, err := js.Stream(t.Context(), name)
	assert.NoError(t, err)
	config := stream.CachedInfo().Config
	deaf := config
	deaf.Subjects = []string{"nowhere"}
	_, err = js.UpdateStream(t.Context(), deaf)
	assert.NoError(t, err)
	impostor, err := net.Link.Conn().SubscribeSync(config.Subjects[0])
	assert.NoError(t, err)
	assert.NoError(t, net.Link.Conn().Flush())

	cause()
	m, err := impostor.NextMsgWithContext(t.Context())
	assert.NoError(t, err)
	assert.NoError(t, impostor.Unsubscribe())
	_, err = js.UpdateStream(t.Context(), config)
	assert.NoError(t, err)
	assert.NoError(t, m.Respond([]byte(`{"stream": "`+name+`", "seq": 1}`)))
}

// stepping returns work that sends each name from the channel as an event, and ends when the channel is closed.
func stepping() (_ runFunc, steps chan string) {
	steps = make(chan string)
	return func(ctx context.Context, j *remote.Job) (any, error) {
		j.Send("begun", nil)
		for j.Flush(ctx) == nil {
			select {
			case name, more := <-steps:
				if !more {
					return nil, nil
				}
				j.Send(name, nil)
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		return nil, ctx.Err()
	}, steps
}

// startStepping has a new node run stepping, and returns once that work has begun.
func startStepping(t *testing.T, net *remotetest.Net, hub *remote.Hub) (*remote.Task, chan string) {
	t.Helper()
	run, steps := stepping()
	net.Node("laptop").Serve(handling(run))
	task := soon(t, start(t, hub, first, nil))
	next(t, task, "begun", nil)
	return task, steps
}

// soon fails a test in which work hangs, by stopping the task.
func soon(t *testing.T, task *remote.Task) *remote.Task {
	timer := time.AfterFunc(30*time.Second, task.Stop)
	t.Cleanup(func() { timer.Stop() })
	return task
}

func TestAnEventThatNATSHasLostIsSentAgain(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, stop := net.Hub(impatient)
	task, steps := startStepping(t, net, hub)
	loseNext(t, net, fromNodes, func() { steps <- "lost" })
	steps <- "kept"
	close(steps)
	next(t, task, "lost", nil)
	next(t, task, "kept", nil)
	wantEnd(t, task, io.EOF)

	stop() // The next gateway finds the gap and the copies in the log.
	hub, _ = net.Hub(impatient)
	task = start(t, hub, first, nil)
	for _, name := range []string{"begun", "lost", "kept"} {
		next(t, task, name, nil)
	}
	wantEnd(t, task, io.EOF)
}

func TestAnEndThatNATSHasLostIsSentAgain(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(impatient)
	task, steps := startStepping(t, net, hub)
	loseNext(t, net, fromNodes, func() { close(steps) })
	wantEnd(t, task, io.EOF)
}

func TestALogThatNATSHasLostIsSentAgainToTheNextGateway(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, stop := net.Hub(impatient)
	task, steps := startStepping(t, net, hub)
	close(steps)
	wantEnd(t, task, io.EOF)
	stop()
	assert.NoError(t, streamFromNodes(t, net).Purge(t.Context()))

	hub, _ = net.Hub(impatient)
	task = soon(t, start(t, hub, first, nil))
	next(t, task, "begun", nil)
	wantEnd(t, task, io.EOF)
}

func TestAnAnswerThatDoesNotReachTheNodeIsSentAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(t *testing.T, net *remotetest.Net, answer func()){
		"lost": func(t *testing.T, net *remotetest.Net, answer func()) { loseNext(t, net, toNodes, answer) },
		"skipped by the consumer": func(t *testing.T, net *remotetest.Net, answer func()) {
			js := jetStreamOf(t, net)
			consumer, err := js.Consumer(t.Context(), toNodes, "laptop")
			assert.NoError(t, err)
			config := consumer.CachedInfo().Config
			config.FilterSubject = "postern.to.laptop.work.none"
			_, err = js.UpdateConsumer(t.Context(), toNodes, config)
			assert.NoError(t, err)
			answer()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			net := remotetest.New(t)
			hub, _ := net.Hub(impatient)
			net.Node("laptop").Serve(handling(func(ctx context.Context, j *remote.Job) (any, error) {
				return nil, j.Call(ctx, "may I", nil, nil)
			}))
			task := soon(t, start(t, hub, first, nil))
			call := next(t, task, "may I", nil)
			assert.NoError(t, task.Flush(t.Context()))
			lose(t, net, func() { call.Reply(nil, nil) })
			wantEnd(t, task, io.EOF)
		})
	}
}

func TestTheHubReadsOnAfterNATSHasLostTheEndOfItsStream(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(impatient)
	task, steps := startStepping(t, net, hub)
	for range 100 {
		steps <- "step"
		next(t, task, "step", nil)
	}
	js, config := jetStreamOf(t, net), streamFromNodes(t, net).CachedInfo().Config
	assert.NoError(t, js.DeleteStream(t.Context(), fromNodes))
	_, err := js.CreateStream(t.Context(), config)
	assert.NoError(t, err)
	assert.NoError(t, net.Link.Conn().ForceReconnect())
	close(steps)
	wantEnd(t, task, io.EOF)
}

func TestANodeForgetsWorkOnceTheGatewayHas(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(remote.HubConfig{Lease: impatient.Lease})
	net.Node("laptop").Serve(handling(func(context.Context, *remote.Job) (any, error) { return nil, nil }))
	assert.NoError(t, hub.Do(t.Context(), "laptop", "test", nil, nil))
	wantNoJobs(t, net)
}

// The next gateway finds no trace of the work, as when the last one forgot it and the word to the node was lost.
func TestANodeForgetsWorkThatNoGatewayRemembers(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, stop := net.Hub(impatient)
	net.Node("laptop").Serve(handling(func(context.Context, *remote.Job) (any, error) { return nil, nil }))
	wantEnd(t, start(t, hub, first, nil), io.EOF)
	stop()
	assert.NoError(t, streamFromNodes(t, net).Purge(t.Context()))

	net.Hub(remote.HubConfig{Lease: impatient.Lease})
	wantNoJobs(t, net)
}

// wantNoJobs waits for a beat in which the node lists no work.
func wantNoJobs(t *testing.T, net *remotetest.Net) {
	t.Helper()
	beats, err := net.Link.Conn().SubscribeSync("postern.from.laptop.lease")
	assert.NoError(t, err)
	for range 50 {
		m, err := beats.NextMsgWithContext(t.Context())
		if assert.NoError(t, err); !bytes.Contains(m.Data, []byte(`"jobs"`)) {
			return
		}
	}
	t.Error("the node still lists the work")
}
