package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"postern/internal/feature/monitor"
	"postern/internal/supervisor"
	"postern/internal/web"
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
	held, err := lock(ctx, o.Home, runName, askToYield(ctx, o))
	if err != nil {
		return err
	}
	defer held.Close()
	public, err := net.Listen("tcp", set.Gateway.Listen)
	if err != nil {
		return fmt.Errorf("%w; set POSTERN_LISTEN to a free address", err)
	}
	defer public.Close()

	m := realMode(o.Home)
	m.started, m.url = time.Now(), web.LocalURL(*public.Addr().(*net.TCPAddr))
	in, err := assemble(ctx, o, set, m)
	if err != nil {
		return err
	}
	defer in.close()
	sockets, err := in.listen(runName)
	if err != nil {
		return err
	}
	o.Log.Info("starting", "version", o.Version, "home", o.Home, "listen", public.Addr().String())
	in.addServer("http", public, in.mux)
	in.parts.Add(supervisor.Part{Name: "systemd", Run: func(ctx context.Context) error { return monitor.NotifySystemd(ctx, in.gateway, o.Log) }})
	return in.serve(ctx, sockets)
}
