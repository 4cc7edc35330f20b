package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"postern/gateway"
	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/discord"
	"postern/internal/feature/console"
	"postern/internal/feature/council"
	"postern/internal/feature/delivery"
	"postern/internal/ledger"
	"postern/internal/mail"
	"postern/internal/meter"
	"postern/internal/node/link"
	"postern/internal/node/nodeagent"
	"postern/internal/node/remote"
	"postern/internal/panics"
	"postern/internal/reload"
	"postern/internal/retention"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/secret"
	"postern/internal/setting"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/internal/tool"
	"postern/internal/toolbox"
	"postern/internal/transcribe"
	"postern/internal/web"
	"postern/internal/work"
	"postern/internal/workdir"
	"postern/profiles"
)

// A mode is all that differs between `postern run`, `postern sandbox` and a
// gateway that is started for one command.
type mode struct {
	sandbox  bool
	stateDir string    // Holds the database: the home, or a temporary folder.
	started  time.Time // Zero in a gateway that is started for one command.
	url      string    // Where the instance's mux is served, if anywhere.
	portPath string    // The path of the bots' port on the mux.
	// adjust changes the settings each time they are read. It decides which Discord is used.
	adjust    func(*profiles.Set) *profiles.Set
	newMailer func(settingsOf func(profile string) *setting.Scope) gateway.Mailer
}

// realMode uses the home's own settings, and sends mail by SMTP.
func realMode(stateDir string) mode {
	return mode{
		stateDir:  stateDir,
		adjust:    func(set *profiles.Set) *profiles.Set { return set },
		newMailer: func(settingsOf func(string) *setting.Scope) gateway.Mailer { return mail.NewSender(settingsOf) },
	}
}

func (m mode) running() bool { return !m.started.IsZero() }

// An instance is one gateway with its edges and features, put together but not started.
type instance struct {
	Options
	mode
	settings *reload.Settings
	store    *store.Store
	discord  *discord.Bots
	keys     *agentkey.Keys
	ledger   *ledger.Ledger
	meter    *meter.Meter
	workdirs *workdir.Manager
	nodes    *link.Hub
	remote   *remote.Hub        // Nil unless nodes can connect.
	onNodes  *nodeagent.Gateway // Set with remote.
	routes   *route.Table
	gateway  *gateway.Gateway
	control  *control.Service
	delivery *delivery.Service
	alerts   *delivery.Alerts
	council  *council.Service
	panics   *panics.Reporter

	// What features add themselves to.
	parts    *supervisor.Supervisor
	commands rpc.Server
	tools    []tool.Tool
	mux      *http.ServeMux
	registry *prometheus.Registry
	// What features show in the console and the digest.
	runOfTurn              console.Finder
	retryRun               func(ctx context.Context, number int, by string) error
	runItems, jobItems     console.Lister
	runHistory, jobHistory control.History
}

// assemble opens the database, and so migrates it. The caller must therefore hold
// the lock of m.stateDir or have made that folder, and must close the instance.
func assemble(ctx context.Context, o Options, set *profiles.Set, m mode) (*instance, error) {
	st, err := store.Open(ctx, filepath.Join(m.stateDir, databaseFile))
	if err != nil {
		return nil, err
	}
	set = m.adjust(set)
	in := &instance{Options: o, mode: m, store: st, commands: rpc.Server{}, mux: http.NewServeMux(), registry: prometheus.NewRegistry()}
	if err := in.startNodes(set); err != nil {
		in.close()
		return nil, err
	}
	in.panics = panics.NewReporter(o.Log, in.registry)
	in.parts = supervisor.New(in.panics)
	in.discord = discord.NewBots(discord.Config{
		Token: set.Gateway.Token, URL: set.Gateway.DiscordURL, Guilds: set.Gateway.Guilds,
		Version: o.Version, Store: st, Log: o.Log, Panics: in.panics,
		NeedsRoles: func(a chat.Author) bool { return in.settings.Load().NeedsRoles(a, in.discord.Directory()) },
		Watches:    func(c chat.Channel) bool { return in.alerts.PostsIn(c) },
	}, func(token secret.Value, why error) { in.settings.Refuse(token, why) })
	in.settings = reload.New(set, reload.Config{Discord: in.discord, Alert: in.alert, Log: o.Log, Sandbox: m.sandbox, Changed: func(set *profiles.Set) {
		in.parts.Reload()
		in.gateway.Reload(set)
	}})
	in.keys = agentkey.New(st, o.Home, m.sandbox)
	in.ledger = ledger.New(ledger.Config{
		Store: st, Settings: in.settings.Load, Log: o.Log, Metrics: in.registry,
		Warn: func(a chat.Actor, limit work.Limit) { in.gateway.WarnOfLimit(a, limit) },
	})
	if err := in.ledger.Load(ctx); err != nil { // Each turn tries again, and is refused if that fails.
		o.Log.Error("cannot read the ledger", "err", err)
	}
	in.addMeter()
	box := toolbox.New(toolbox.Config{Settings: in.settings.Load, Identify: in.keys.Actor, Log: o.Log, Metrics: in.registry, Panics: in.panics})
	in.workdirs = workdir.NewManager(o.Home, o.Environ, in.settings.Load)
	in.routes = route.New(route.Config{
		Settings: in.settings.Load, Store: st, Alert: in.alert, Log: o.Log, Metrics: in.registry,
		Ledger: in.ledger, Meter: in.meter, Tools: box, Workdirs: in.workdirs, Drivers: in.addRemote(),
		Admit: func(ctx context.Context, a chat.Actor, route string) error {
			return in.gateway.AdmitSpending(ctx, a, route)
		},
		Guard: func(ctx context.Context, profile string) (context.Context, context.CancelCauseFunc) {
			return in.gateway.Guard(ctx, profile)
		},
	})
	in.gateway = gateway.New(gateway.Config{
		Profiles: set, Store: st, Chat: in.discord, Agents: in.routes, Keys: in.gatewayKeys(), Ledger: in.ledger, Alert: in.alert, Log: o.Log, Metrics: in.registry,
		Mail:        m.newMailer(func(profile string) *setting.Scope { return in.delivery.Scope(profile) }),
		Transcriber: transcribe.Client{Settings: func() *setting.Scope { return in.settings.Load().Settings }},
	})
	in.control = &control.Service{
		Core: in.gateway, Store: st, Discord: in.discord, Routes: in.routes, Ledger: in.ledger, Nodes: in.nodes.Nodes, Parts: in.parts, Settings: in.settings.Load,
		Version: o.Version, Started: m.started, Sandbox: m.sandbox,
	}
	in.control.Serve(in.commands)
	in.gateway.RegisterActions(in.control.Actions()...)
	in.delivery = &delivery.Service{
		Core: in.gateway, Settings: in.settings.Load, Discord: in.discord, Attach: in.routes.Attach, Sandbox: m.sandbox,
		Channel: func(nameOrID string) (chat.Channel, error) { return delivery.FindChannel(in.control, nameOrID) },
	}
	in.alerts = delivery.NewAlerts(in.delivery, st, o.Log)

	pruner := &retention.Pruner{Settings: in.settings.Load, Core: st.Prune, Features: in.parts.Prune, Log: o.Log}
	in.parts.Add(supervisor.Part{Name: "settings", Warnings: in.settings.Warnings, Run: func(ctx context.Context) error {
		return profiles.Watch(ctx, o.Home, o.Environ, set, func(set *profiles.Set) { in.settings.Replace(m.adjust(set)) })
	}})
	in.parts.Add(supervisor.Part{Name: "discord", NoRestart: true, Warnings: in.discord.Warnings, Run: func(ctx context.Context) error {
		return in.discord.Run(ctx, in.gateway)
	}})
	in.parts.Add(supervisor.Part{Name: "routes", NoRestart: true, Run: in.routes.Run, Health: in.routes.Health, Reload: in.routes.Reload})
	in.parts.Add(supervisor.Part{Name: "ledger", Reload: in.ledger.Reload})
	in.parts.Add(supervisor.Part{Name: "keys", Prune: in.keys.Prune})
	in.parts.Add(supervisor.Part{Name: "retention", Run: pruner.Run, Warnings: pruner.Warnings})
	for _, f := range features {
		f.add(in)
	}
	box.Fill(in.gateway, in.tools)
	box.Serve(in.commands)
	return in, nil
}

// close releases what assemble has opened.
func (in *instance) close() {
	if err := errors.Join(in.nodes.Close(), in.store.Close()); err != nil {
		in.Log.Error("cannot close in order", "err", err)
	}
}

// alert passes on something that operators would want to hear of. It never blocks.
func (in *instance) alert(a work.Alert) { in.alerts.Raise(a) }

// addServer has the instance serve h on l.
func (in *instance) addServer(name string, l net.Listener, h http.Handler) {
	in.parts.Add(supervisor.Part{Name: name, Run: func(ctx context.Context) error { return web.Serve(ctx, l, in.panics.Handler(name, h)) }})
}

// serve runs the instance until ctx ends or a part fails. The gateway drains
// first, while everything else goes on: its last replies need Discord, and a
// HALT must still be heard.
func (in *instance) serve(ctx context.Context, sockets []commandSocket) error {
	if err := in.keys.KillLeftovers(ctx); err != nil {
		in.Log.Error("an agent may be running ungoverned", "err", err)
	}
	for _, socket := range sockets {
		in.addServer("command", socket, socket.handler)
	}
	in.settings.Announce()

	ctx, drain := context.WithCancel(ctx)
	defer drain()
	partsCtx, stopParts := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- in.parts.Run(partsCtx, drain) }()
	err := in.gateway.Run(ctx)
	stopParts()
	return errors.Join(err, <-stopped, in.ledger.Flush(context.WithoutCancel(ctx)))
}
