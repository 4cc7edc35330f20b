package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/rpc"
	"postern/profiles"
)

// A NoTokenError means that Postern has not been given a Discord token.
type NoTokenError struct{ error }

func noRootToken(set *profiles.Set, file string) error {
	for _, p := range set.Profiles {
		if p.Token != "" {
			return fmt.Errorf("DISCORD_BOT_TOKEN is not set in %s, and Postern needs a bot there for its notices and commands; "+
				"move the line there from the profile %s, or add the token of another bot", file, p.ID)
		}
	}
	return NoTokenError{fmt.Errorf("DISCORD_BOT_TOKEN is not set; copy the token from the Bot page of the Discord Developer Portal into %s", file)}
}

// Run is `postern run`. It returns nil once ctx has ended and work has drained.
func Run(ctx context.Context, o Options) error {
	set, err := o.load()
	if _, noHome := errors.AsType[noHomeError](err); noHome && !o.hasEnv("DISCORD_BOT_TOKEN") {
		return NoTokenError{err}
	} else if err != nil {
		return err
	}
	if set.Gateway.Token == "" {
		return noRootToken(set, filepath.Join(o.Home, ".env"))
	}
	held, err := lock(ctx, o.Home, runName, lockPatience)
	if err != nil {
		return err
	}
	defer held.Close()
	in, err := assemble(ctx, o, set, o.Home, nil)
	if err != nil {
		return err
	}
	defer in.store.Close()

	public, err := net.Listen("tcp", set.Gateway.Listen)
	if err != nil {
		return fmt.Errorf("%w; set POSTERN_LISTEN to a free address", err)
	}
	defer public.Close()
	socket, err := rpc.Listen(socketPath(o.Home, runName))
	if err != nil {
		return err
	}
	o.Log.Info("starting", "version", o.Version, "home", o.Home, "listen", public.Addr().String())
	mux := in.monitoring()
	in.port.Mount(mux, "")
	in.listening = public.Addr().(*net.TCPAddr)
	in.addConsole(mux, localURL(*in.listening))
	return in.serve(ctx, socket, in.tellSystemd, func(ctx context.Context) error { return serveHTTP(ctx, public, mux) })
}

// localURL returns the URL at which this machine reaches an address that is listened on.
func localURL(address net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

// serve runs the instance until ctx ends or a part fails. The gateway drains
// first, while everything else goes on: its last replies need Discord, and a
// HALT must still be heard.
func (in *instance) serve(ctx context.Context, socket net.Listener, more ...func(context.Context) error) error {
	in.started = time.Now()
	in.control.Started = in.started
	in.registerMetrics()
	in.introduce(in.first)
	in.report(&profiles.Set{}, in.first)

	ctx, drain := context.WithCancel(ctx)
	defer drain()
	edges, stopEdges := context.WithCancel(context.WithoutCancel(ctx))
	var parts errgroup.Group
	for _, f := range in.features {
		more = append(more, f.Run)
	}
	for _, part := range append(more,
		func(ctx context.Context) error { return in.discord.Run(ctx, in.gateway) },
		func(ctx context.Context) error { return serveHTTP(ctx, socket, in.commands) },
		func(ctx context.Context) error { return profiles.Watch(ctx, in.Home, in.Environ, in.first, in.reload) },
		in.routes.Run,
		in.prune,
	) {
		parts.Go(func() error {
			defer drain()
			return part(edges)
		})
	}
	err := in.gateway.Run(ctx)
	stopEdges()
	return errors.Join(err, parts.Wait())
}

// serveHTTP serves until ctx ends, and closes the listener.
func serveHTTP(ctx context.Context, l net.Listener, h http.Handler) error {
	server := &http.Server{Handler: h, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve %s: %w", l.Addr(), err)
	}
	return nil
}

// prune applies POSTERN_RETENTION at the start, and then hourly or as often as it asks.
func (in *instance) prune(ctx context.Context) error {
	for {
		pause := time.Hour
		if keep := in.settings.Load().Gateway.Retention; keep > 0 {
			pause = min(pause, max(keep, time.Second))
			before := time.Now().Add(-keep)
			n, err := in.store.Prune(ctx, before)
			for _, f := range in.features {
				err = errors.Join(err, f.Prune(ctx, before))
			}
			if err != nil {
				in.Log.Error("cannot prune old records", "err", err)
			} else if n > 0 {
				in.Log.Info("pruned old records", "count", n)
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
	}
}
