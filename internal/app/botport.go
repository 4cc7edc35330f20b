package app

import (
	"context"

	"postern/internal/feature/botport"
	"postern/internal/rpc"
	"postern/internal/supervisor"
)

func (in *instance) addPort() {
	port := botport.New(botport.Config{Settings: in.settings.Load, Core: in.gateway, Records: in.store, Discord: in.discord, Log: in.Log, Panics: in.panics})
	port.Follow()
	in.gateway.RegisterRelay(botport.Adapter, port)
	port.Mount(in.mux, in.portPath)
	botport.ServeAddress(in.commands, in.url+in.portPath)
	in.parts.Add(supervisor.Part{Name: "botport", Run: port.Run, Warnings: port.Warnings, Health: port.Health, Reload: port.Follow})
}

// BotEnviron returns the environment of `postern wrap`.
func BotEnviron(ctx context.Context, o Options, profile string) (environ []string, _ error) {
	set, err := o.load()
	if err != nil {
		return nil, err
	}
	p, err := botport.FindProfile(set, profile)
	if err != nil {
		return nil, err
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
