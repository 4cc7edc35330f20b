package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"postern/internal/control"
	"postern/internal/feature/botport"
	"postern/internal/rpc"
)

// sandboxPort is the path of the port in a sandbox, whose own API has the usual one.
const sandboxPort = "/port"

// addPort lets existing bots connect.
func (in *instance) addPort() {
	in.port = botport.New(botport.Config{Settings: in.settings.Load, Core: in.gateway, Records: in.store, Discord: in.discord, Log: in.Log})
	in.port.Follow()
	in.gateway.RegisterRelay(botport.Adapter, in.port)
	in.features = append(in.features, in.port)
	botport.AskAddress.Serve(in.commands, func(context.Context, struct{}) (string, error) {
		switch {
		case in.sandbox != nil:
			return in.sandbox.URL() + sandboxPort, nil
		case in.listening == nil:
			return "", errors.New("the bot has nothing to connect to; start `postern run` or `postern sandbox` first")
		}
		return localURL(*in.listening), nil
	})
}

// BotEnviron returns the environment of `postern wrap`.
func BotEnviron(ctx context.Context, o Options, profile string) (environ []string, _ error) {
	set, err := o.load()
	if err != nil {
		return nil, err
	}
	p, err := control.FindProfile(set, profile)
	if err != nil {
		return nil, err
	}
	if p.Adapter != botport.Adapter {
		return nil, fmt.Errorf("%s has the %s adapter; set AGENT_ADAPTER=discord and an AGENT_TOKEN in %s", p.ID, p.Adapter, filepath.Join(p.Dir, ".env"))
	}
	err = Query(ctx, o, func(c rpc.Caller) error {
		address, err := botport.AskAddress.Call(ctx, c, struct{}{})
		if err == nil {
			environ, err = botport.Environ(p, o.Home, address)
		}
		return err
	})
	return environ, err
}
