package nodeagent

import (
	"context"
	"testing"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
	"postern/internal/work"
	"postern/profiles"
)

func TestACallThatAShutdownInterruptsGoesToTheNextGateway(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		call  string
		ofRun bool
	}{"a turn's admission": {AdmitCall, false}, "a turn's report": {ProceedCall, false}, "a run's admission": {AdmitCall, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			net, ref := remotetest.New(t), remote.Ref{Kind: KindTurn, ID: "one", Owner: "turn"}
			hubConfig := remote.HubConfig{Wanted: func(context.Context, string) bool { return true }}
			hub, stop := net.Hub(hubConfig)
			net.Node("laptop").Serve(map[string]remote.Handler{KindTurn: {Run: func(ctx context.Context, job *remote.Job) (any, error) {
				return nil, job.Call(ctx, c.call, adapters.Usage{}, nil)
			}}})
			task, err := hub.Start(t.Context(), "laptop", ref, nil)
			assert.NoError(t, err)

			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			interrupt := func() error { cancel(work.ErrShutdown); return ctx.Err() }
			g := Gateway{Hub: hub, Admit: func(context.Context, chat.Actor, string) error { return interrupt() }}
			if c.ofRun {
				handle, release := g.Attend(ctx, task, new(profiles.Profile), chat.Actor{}, func(error) {})
				m, err := task.Next(ctx)
				assert.NoError(t, err)
				handle(m)
				release()
			} else {
				x := newExchange(&agent{Gateway: &g, config: config{node: "laptop"}}, task, chat.Actor{}, nil)
				_, err := x.answer(ctx, adapters.Turn{Proceed: func(adapters.Usage) error { return interrupt() }}, adapters.Discard{})
				assert.Equal(t, "the turn's end", err, work.ErrShutdown)
				x.linger()
			}
			assert.NoError(t, task.Flush(t.Context()))
			stop()

			hub, _ = net.Hub(hubConfig)
			task, err = hub.Start(t.Context(), "laptop", ref, nil)
			assert.NoError(t, err)
			m, err := task.Next(t.Context())
			assert.NoError(t, err)
			m.Reply(nil, nil)
			assert.NoError(t, task.Result(t.Context(), nil))
		})
	}
}
