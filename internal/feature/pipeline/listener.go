package pipeline

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"postern/internal/web"
)

const webhookRoute = "POST /hooks/github"

// A Listener serves the webhooks: on POSTERN_HOOKS_LISTEN if that is set, and
// otherwise among the gateway's own routes.
type Listener struct {
	pipeline *Pipeline
	address  string // POSTERN_HOOKS_LISTEN at the start.
}

// NewListener mounts the webhooks on shared, unless they have an address of their own.
func NewListener(p *Pipeline, shared *http.ServeMux) Listener {
	l := Listener{p, keyHooksListen.Get(p.Settings().Settings)}
	if l.address == "" {
		shared.Handle(webhookRoute, p)
	}
	return l
}

// Run serves the webhooks' own address, if there is one, until ctx ends.
func (l Listener) Run(ctx context.Context) error {
	p := l.pipeline
	if l.address == "" || p.Sandbox {
		return nil
	}
	listener, err := net.Listen("tcp", l.address)
	if err != nil {
		return fmt.Errorf("%w; set POSTERN_HOOKS_LISTEN to a free address", err)
	}
	p.Log.Info("taking webhooks", "hooks", listener.Addr().String())
	mux := http.NewServeMux()
	mux.Handle(webhookRoute, p)
	return web.Serve(ctx, listener, p.Tasks.Panics.Handler("http", mux))
}

// Warnings says whether the address has changed since the start.
func (l Listener) Warnings() []string {
	if keyHooksListen.Get(l.pipeline.Settings().Settings) != l.address {
		return []string{"POSTERN_HOOKS_LISTEN has changed; restart Postern to apply it"}
	}
	return nil
}
