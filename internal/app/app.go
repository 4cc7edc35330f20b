// Package app wires Postern's parts together, and starts and stops them in order.
package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"

	"postern/gateway"
	"postern/internal/control"
	"postern/internal/discord"
	"postern/internal/feature/botport"
	"postern/internal/feature/delivery"
	"postern/internal/feature/doctor"
	"postern/internal/feature/jobs"
	"postern/internal/feature/pipeline"
	"postern/internal/mail"
	"postern/internal/panics"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/sandbox"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

// The files that Postern keeps in a home.
const (
	databaseFile = "postern.db"
	runName      = "postern" // Of the lock and the socket of `postern run`.
	sandboxName  = "sandbox" // A sandbox has its own, and so can run beside it.
)

// lockPatience covers a command that has the home locked for a moment.
const lockPatience = time.Second

var errInUse = errors.New("another Postern is running on this home")

// Options is what every command knows of its surroundings.
type Options struct {
	Home    string // An absolute path.
	Environ []string
	Version string
	Log     *slog.Logger
}

// load reads the home.
func (o Options) load() (*profiles.Set, error) {
	set, err := profiles.Load(o.Home, o.Environ, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noHomeError{o.Home}
	}
	return set, err
}

type noHomeError struct{ home string }

func (e noHomeError) Error() string {
	return fmt.Sprintf("there is no home at %s; run `postern init` and put your DISCORD_BOT_TOKEN in its .env, or pass --home", e.home)
}

func (o Options) hasEnv(key string) bool {
	return slices.ContainsFunc(o.Environ, func(entry string) bool { return strings.HasPrefix(entry, key+"=") && entry != key+"=" })
}

// lock makes this process the only one of that name in dir, until it ends.
func lock(ctx context.Context, dir, name string, patience time.Duration) (*flock.Flock, error) {
	l := flock.New(filepath.Join(dir, name+".lock"))
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	locked, err := l.TryLockContext(ctx, 20*time.Millisecond)
	switch {
	case locked:
		return l, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w (%s); stop that one first, or pass another --home", errInUse, dir)
	}
	return nil, fmt.Errorf("lock the home: %w", err)
}

func socketPath(dir, name string) string { return filepath.Join(dir, name+".sock") }

// An instance is one gateway with its edges, put together but not started.
type instance struct {
	Options
	store    *store.Store
	discord  *discord.Bots
	routes   *route.Table
	gateway  *gateway.Gateway
	control  *control.Service
	delivery *delivery.Service
	jobs     *jobs.Scheduler
	registry *prometheus.Registry
	commands rpc.Server
	features []feature
	port     *botport.Port
	pipeline *pipeline.Pipeline
	hooks    http.Handler     // Takes webhooks on POSTERN_LISTEN, unless they have an address of their own.
	onAlert  func(work.Alert) // Set by the feature that delivers alerts.
	stateDir string           // Where the database lies: the home, or a scratch folder.

	first     *profiles.Set // What the connection and the listener were made from.
	settings  atomic.Pointer[profiles.Set]
	sources   sources
	sandbox   *sandbox.Server // Set if it stands in for Discord.
	tray      mail.Tray       // The mail that the sandbox shows instead of sending.
	listening *net.TCPAddr    // POSTERN_LISTEN, once it is open.
	started   time.Time       // Zero unless it is serving.
}

// assemble opens the database in stateDir. The caller must close the store.
func assemble(ctx context.Context, o Options, set *profiles.Set, stateDir string, stage *sandbox.Server) (*instance, error) {
	st, err := store.Open(ctx, filepath.Join(stateDir, databaseFile))
	if err != nil {
		return nil, err
	}
	in := &instance{Options: o, store: st, registry: prometheus.NewRegistry(), commands: rpc.Server{}, stateDir: stateDir, first: set, sandbox: stage}
	in.settings.Store(set)
	in.sources.home, in.sources.refused = set, map[secret.Value]error{}
	in.routes = route.New(route.Config{Settings: in.settings.Load, Store: st, Alert: in.alert, Log: o.Log, Metrics: in.registry})
	in.discord = discord.NewBots(discord.Config{
		Token: set.Gateway.Token, URL: set.Gateway.DiscordURL, Guilds: set.Gateway.Guilds,
		Version: o.Version, Store: st, Log: o.Log, Panics: panics.NewReporter(o.Log, in.registry),
	}, in.refuse)
	in.gateway = gateway.New(gateway.Config{
		Profiles: set, Store: st, Chat: in.discord, Mail: in.mailer(), Agents: in.routes, Alert: in.alert, Log: o.Log, Metrics: in.registry,
	})
	in.control = &control.Service{
		Core: in.gateway, Records: st, Discord: in.discord, Parts: in, Settings: in.settings.Load, Fallback: in.routes.StandIn,
		Version: o.Version, Sandbox: stage != nil,
	}
	in.gateway.RegisterActions(in.control.Actions()...)
	in.control.Serve(in.commands)
	doctor.AskGateway.Serve(in.commands, in.examined)
	in.addFeatures()
	return in, nil
}

// Backup copies the home's database, which may be in use, to a new file.
func Backup(ctx context.Context, o Options, to string) error {
	return store.Backup(ctx, filepath.Join(o.Home, databaseFile), to)
}
