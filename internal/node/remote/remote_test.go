package remote_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
)

var first = remote.Ref{Kind: "test", ID: "one", Attempt: 1, Owner: "turn"}

func always(context.Context, string) bool { return true }

type runFunc = func(context.Context, *remote.Job) (any, error)

func handling(run runFunc) map[string]remote.Handler {
	return map[string]remote.Handler{"test": {Run: run}}
}

// lingering returns work that reports that it has begun, and then why it was stopped.
func lingering() (_ runFunc, causes chan error) {
	causes = make(chan error, 10)
	return func(ctx context.Context, j *remote.Job) (any, error) {
		j.Send("begun", j.Restarted)
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return nil, ctx.Err()
	}, causes
}

func start(t *testing.T, hub *remote.Hub, ref remote.Ref, request any) *remote.Task {
	t.Helper()
	task, err := hub.Start(t.Context(), "laptop", ref, request)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func next(t *testing.T, task *remote.Task, name string, v any) remote.Message {
	t.Helper()
	m, err := task.Next(t.Context())
	if err != nil || m.Name != name {
		t.Fatalf("got %q, %v; want %q", m.Name, err, name)
	}
	if err := m.Decode(v); err != nil {
		t.Fatal(err)
	}
	return m
}

func wantEnd(t *testing.T, task *remote.Task, want error) {
	t.Helper()
	if m, err := task.Next(t.Context()); !errors.Is(err, want) {
		t.Fatalf("got %q, %v; want %v", m.Name, err, want)
	}
}

func wantCause(t *testing.T, causes chan error, want error) {
	t.Helper()
	if cause := <-causes; !errors.Is(cause, want) {
		t.Errorf("the job was stopped with %v, want %v", cause, want)
	}
}

func TestEventsCallsAndFilesPassInOrder(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(remote.HubConfig{})
	net.Node("laptop").Serve(handling(func(ctx context.Context, j *remote.Job) (any, error) {
		var file []byte
		if err := j.Request(&file); err != nil {
			return nil, err
		}
		for i := range 500 {
			j.Send("count", i)
		}
		if err := j.Call(ctx, "may I", nil, nil); err == nil || err.Error() != "no" {
			t.Errorf("the call gave %v, want the gateway's refusal", err)
		}
		m, err := j.Next(ctx)
		if err == nil {
			m.Reply(m.Name+" heard", nil)
		}
		return file, err
	}))

	file := bytes.Repeat([]byte{0, 255, 7}, 1<<20)
	task := start(t, hub, first, file)
	for want := range 500 {
		var got int
		if next(t, task, "count", &got); got != want {
			t.Fatalf("got event %d, want %d", got, want)
		}
	}
	next(t, task, "may I", nil).Reply(nil, errors.New("no"))
	var answer string
	if err := task.Call(t.Context(), "steer", nil, &answer); err != nil || answer != "steer heard" {
		t.Errorf("got %q, %v", answer, err)
	}
	wantEnd(t, task, io.EOF)
	var back []byte
	if err := task.Result(t.Context(), &back); err != nil || !bytes.Equal(back, file) {
		t.Errorf("got %d bytes, %v; want the file", len(back), err)
	}
}

func TestRestartedGatewayTakesWorkUpAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, stop := net.Hub(remote.HubConfig{Wanted: always})
	var runs atomic.Int32
	net.Node("laptop").Serve(handling(func(ctx context.Context, j *remote.Job) (any, error) {
		j.Send("begun", nil)
		return runs.Add(1), errors.Join(j.Call(ctx, "answered", nil, nil), j.Call(ctx, "open", nil, nil))
	}))
	task := start(t, hub, first, nil)
	next(t, task, "begun", nil)
	next(t, task, "answered", nil).Reply(nil, nil)
	next(t, task, "open", nil)

	// The second gateway stops too, before it has stored the result.
	for _, open := range []bool{true, false} {
		stop()
		hub, stop = net.Hub(remote.HubConfig{Wanted: always})
		hub.InContact(t.Context(), "laptop")
		if ref, ok := hub.Unclaimed("laptop", first); !ok || ref != first {
			t.Fatalf("the hub knows of %v", ref)
		}
		task = start(t, hub, first, nil)
		if next(t, task, "begun", nil); open {
			next(t, task, "open", nil).Reply(nil, nil)
		}
		wantEnd(t, task, io.EOF)
		task.Close()
	}
	if n := runs.Load(); n != 1 {
		t.Errorf("the work ran %d times", n)
	}
}

func TestWorkThatNobodyWantsAfterARestartIsStopped(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, stop := net.Hub(remote.HubConfig{})
	run, causes := lingering()
	net.Node("laptop").Serve(handling(run))
	next(t, start(t, hub, first, nil), "begun", nil)
	stop()
	net.Hub(remote.HubConfig{})
	wantCause(t, causes, remote.ErrStopped)
}

func TestNodeWithoutContactStopsAfterTheLease(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, stop := net.Hub(remote.HubConfig{Lease: 2 * time.Second})
	run, causes := lingering()
	net.Node("laptop").Serve(handling(run))
	next(t, start(t, hub, first, nil), "begun", nil)
	stop()
	wantCause(t, causes, remote.ErrLeaseExpired)

	hub, _ = net.Hub(remote.HubConfig{Wanted: always})
	task := start(t, hub, first, nil)
	next(t, task, "begun", nil)
	wantEnd(t, task, remote.ErrLeaseExpired)
}

func TestStopOfWorkForAnAbsentNodeIsReportedAndHolds(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	unconfirmed := make(chan string, 1)
	hub, _ := net.Hub(remote.HubConfig{Unconfirmed: func(_ context.Context, node string, _ []remote.Ref) { unconfirmed <- node }})
	node := net.Node("laptop")
	task := start(t, hub, first, nil)
	task.Stop()
	if got := <-unconfirmed; got != "laptop" {
		t.Errorf("got %q, want the node's name", got)
	}
	node.Serve(handling(func(_ context.Context, j *remote.Job) (any, error) {
		if j.Ref == first {
			t.Error("stopped work has begun")
		}
		return nil, nil
	}))
	wantEnd(t, task, remote.ErrStopped)
	if err := hub.Do(t.Context(), "laptop", "test", nil, nil); err != nil { // Its offer comes after the stale one.
		t.Error(err)
	}
}

func TestLaterAttemptFencesTheEarlier(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(remote.HubConfig{})
	second, stopped := first, make(chan struct{})
	second.Attempt++
	net.Node("laptop").Serve(handling(func(ctx context.Context, j *remote.Job) (any, error) {
		if j.Ref == first {
			j.Send("begun", nil)
			<-ctx.Done()
			defer close(stopped)
			return "stale", nil
		}
		<-stopped
		return "fresh", nil
	}))
	old := start(t, hub, first, nil)
	next(t, old, "begun", nil)
	var got string
	if err := start(t, hub, second, nil).Result(t.Context(), &got); err != nil || got != "fresh" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := old.Result(t.Context(), &got); !errors.Is(err, remote.ErrSuperseded) {
		t.Errorf("the old attempt gave %q, %v", got, err)
	}
	if _, err := hub.Start(t.Context(), "laptop", first, nil); !errors.Is(err, remote.ErrSuperseded) {
		t.Errorf("starting the old attempt again gave %v", err)
	}
}

func TestRestartedNodeBeginsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, resumable := range []bool{false, true} {
		net := remotetest.New(t)
		hub, _ := net.Hub(remote.HubConfig{})
		run, causes := lingering()
		node := net.Node("laptop")
		stop := node.Serve(map[string]remote.Handler{"test": {Run: run, Resumable: true}}) // It reports no end, as after a kill.
		task := start(t, hub, first, nil)
		next(t, task, "begun", nil)
		stop()
		wantCause(t, causes, remote.ErrNodeStopping)

		node.Serve(map[string]remote.Handler{"test": {Run: run, Resumable: resumable}})
		if !resumable {
			wantEnd(t, task, remote.ErrLost)
			continue
		}
		var restarted bool
		if next(t, task, "begun", &restarted); !restarted {
			t.Error("the handler was not told of the restart")
		}
		task.Stop()
		wantEnd(t, task, remote.ErrStopped)
	}
}

func TestRefusedNodeLosesItsWork(t *testing.T) {
	t.Parallel()
	net, errRevoked := remotetest.New(t), errors.New("revoked")
	var revoked atomic.Bool
	hub, _ := net.Hub(remote.HubConfig{Refusal: func(string) error { return map[bool]error{true: errRevoked}[revoked.Load()] }})
	run, causes := lingering()
	net.Node("laptop").Serve(handling(run))
	task := start(t, hub, first, nil)
	next(t, task, "begun", nil)
	if err := hub.Do(t.Context(), "laptop", "newer", nil, nil); err == nil || !strings.Contains(err.Error(), `laptop cannot do work of the kind "newer"`) {
		t.Errorf("unknown work gave %v", err)
	}
	revoked.Store(true)
	wantEnd(t, task, errRevoked)
	wantCause(t, causes, remote.ErrStopped)
}

func TestNodesAreAwayWhileNATSIsDown(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	net.Link.Conn().Close()
	hub, _ := net.Hub(remote.HubConfig{Lease: time.Second})
	if ok, _ := hub.InContact(t.Context(), "laptop"); ok {
		t.Error("the node is in contact")
	}
}

func TestAResultThatHasComeOutweighsAContextThatHasEnded(t *testing.T) {
	t.Parallel()
	net := remotetest.New(t)
	hub, _ := net.Hub(remote.HubConfig{})
	net.Node("laptop").Serve(handling(func(context.Context, *remote.Job) (any, error) { return nil, nil }))
	task := start(t, hub, first, nil)
	wantEnd(t, task, io.EOF)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 100 { // A select would pick at random.
		if err := task.Result(ctx, nil); err != nil {
			t.Fatal(err)
		}
	}
}
