// Package meter stands between child processes and their model. A child calls a
// loopback address with its agent key. The meter asks whether the call may be made,
// forwards it with the real key, and reads the usage from the answer as that passes.
//
// A child can use all of the API below the provider's address. A request's body is not
// searched, so an agent key that a command prints reaches the model; the key is of no
// use off this machine.
package meter

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/provider"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// Keys know whom an agent key stands for.
type Keys interface {
	Bind(ctx context.Context, key secret.Value, route string) error
	// Holder returns record.ErrNotFound for a key that was never issued.
	Holder(ctx context.Context, key secret.Value) (agentkey.Holder, error)
}

// A Ledger keeps what the calls use.
type Ledger interface {
	// Note makes a charge count at once, and Flush stores what was noted. Record does both.
	Note(c work.Charge)
	Flush(ctx context.Context) error
	Record(ctx context.Context, c work.Charge)
}

// Config is what a Meter needs.
type Config struct {
	Settings func() *profiles.Set
	Keys     Keys
	Ledger   Ledger
	// Guard admits one call. The context has ended if the call is refused, and ends if it must stop.
	Guard func(ctx context.Context, a chat.Actor, route string) (context.Context, context.CancelCauseFunc)
	// PortFile is where the port is remembered, for the runs that outlive this gateway.
	PortFile string
	Log      *slog.Logger
	Panics   *panics.Reporter
}

// A Meter is one gateway's work.Meter. It listens only once it is needed, and must be closed.
type Meter struct {
	settings func() *profiles.Set
	keys     Keys
	watchers *watchers
	server   *server
	proxy    *proxy
}

// New returns a meter that does not listen yet.
func New(c Config) *Meter {
	m := &Meter{settings: c.Settings, keys: c.Keys, watchers: new(watchers)}
	m.proxy = newProxy(c, m.watchers)
	m.server = &server{handler: c.Panics.Handler("meter", m.proxy), portFile: c.PortFile, log: c.Log}
	return m
}

// Run listens at once if a profile is metered, since a run may be waiting. It closes the meter when ctx ends.
func (m *Meter) Run(ctx context.Context) error {
	defer m.Close()
	if slices.ContainsFunc(m.settings().Routes(), func(p *profiles.Profile) bool { return p.Metered }) {
		_, _ = m.server.start() // A failure is among the warnings, and each Grant tries again.
	}
	<-ctx.Done()
	return nil
}

// Close cuts off the calls in flight, and returns once they are recorded.
func (m *Meter) Close() {
	m.server.close()
	m.proxy.close()
}

// Warnings returns what is wrong with the meter's port.
func (m *Meter) Warnings() []string { return m.server.warnings() }

// Grant implements work.Meter.
func (m *Meter) Grant(ctx context.Context, key secret.Value, route *profiles.Profile) ([]string, error) {
	address, err := m.server.start()
	if err == nil {
		err = m.keys.Bind(ctx, key, route.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("give %s the meter: %w", route.ID, err)
	}
	environ := loopbackExemption(route.Environ)
	for _, api := range provider.All {
		if a := accountOf(route, api); a.inUse() {
			environ = append(environ, a.childEnviron(address, key)...)
		}
	}
	return environ, nil
}
