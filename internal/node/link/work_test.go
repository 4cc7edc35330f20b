package link_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/node/link"
	"postern/internal/node/link/linktest"
	"postern/internal/node/remote"
	"postern/internal/node/remote/remotetest"
	"postern/internal/secret"
)

func TestWorkOutlivesAKillOfTheExternalServer(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.start()
	cfg := linktest.Config(t, nil)
	cfg.Settings = link.Settings{Cluster: secret.Value("nats://postern:PASSWORD@" + c.address)}
	net := remotetest.On(t, linktest.Start(t, cfg))
	machine, invited := linktest.NodeConfig(t), invite(t, net.Link, "laptop")
	machine.Rights = remote.Rights
	c.join(machine, invited)
	laptop, _ := linktest.Connect(t, net.Link, machine)

	hub, _ := net.Hub(remote.HubConfig{})
	net.Adopt(laptop).Serve(map[string]remote.Handler{"echo": {Run: func(ctx context.Context, job *remote.Job) (_ any, err error) {
		job.Send("begun", nil)
		var text string
		if err = job.Call(ctx, "ask", nil, &text); err == nil {
			job.Send("heard", text)
		}
		return nil, err
	}}})
	task, err := hub.Start(t.Context(), "laptop", remote.Ref{Kind: "echo"}, nil)
	assert.NoError(t, err)
	var names []string
	long, heard := strings.Repeat("0123456789", 200_000), ""
	for m, err := task.Next(t.Context()); err != io.EOF; m, err = task.Next(t.Context()) { //nolint:errorlint // Next returns it as it is.
		assert.NoError(t, err)
		if names = append(names, m.Name); m.IsCall() {
			assert.NoError(t, c.process.Kill())
			_, _ = c.process.Wait() // Its port is free once it has gone.
			m.Reply(long, nil)
			c.launch()
		} else if m.Name == "heard" {
			assert.NoError(t, m.Decode(&heard))
		}
	}
	assert.Equal(t, "the messages", strings.Join(names, " "), "begun ask heard")
	assert.Equal(t, "the text came back whole", heard == long, true)
}
