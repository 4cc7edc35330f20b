package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"postern/gateway"
	"postern/internal/feature/delivery"
	"postern/internal/feature/jobs"
	"postern/internal/feature/setup"
	"postern/internal/mail"
	"postern/internal/sandbox"
	"postern/internal/sandbox/page"
	"postern/internal/secret"
	"postern/internal/setting"
	"postern/profiles"
)

// Sandbox is `postern sandbox`: the gateway against a local Discord, with a
// database that is thrown away. It tells the user on out what to do.
func Sandbox(ctx context.Context, o Options, listen string, out io.Writer) error {
	temp, err := os.MkdirTemp("", "postern-sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	o.Log = o.Log.With("sandbox", true) // The log speaks of Discord all the same.
	set, err := o.load()
	if _, noHome := errors.AsType[noHomeError](err); noHome || err == nil && len(set.Profiles)+len(set.Problems) == 0 {
		fmt.Fprintf(out, "There are no profiles in %s, so this is a copy of the examples.\n", o.Home)
		o.Home = filepath.Join(temp, "home")
		o.Environ = append(slices.Clip(o.Environ), "PIPELINE_QUEUE_CHANNEL=queue") // A real server may have no such channel.
		if _, err = setup.Init(o.Home); err == nil {
			set, err = o.load()
		}
	}
	if err != nil {
		return err
	}
	held, err := lock(ctx, o.Home, sandboxName, lockTimeout)
	if err != nil {
		return err
	}
	defer held.Close()

	var site lateHandler
	server, err := sandbox.Start(sandbox.Options{Addr: listen, Limits: sandbox.DiscordLimits(), Page: &site})
	if err != nil {
		return fmt.Errorf("%w; pass --listen with a free loopback address, such as 127.0.0.1:8080", err)
	}
	defer server.Close()
	var tray mail.Tray
	in, err := assemble(ctx, o, set, sandboxMode(server, &tray, temp))
	if err != nil {
		return err
	}
	defer in.close()
	sockets, err := in.listen(sandboxName)
	if err != nil {
		return err
	}

	hints := setup.SandboxHints(set)
	in.mux.Handle("/", page.Handler(page.Options{
		Hints: hints, HomeFlag: in.homeFlag(),
		Status: func(ctx context.Context) page.Status {
			return setup.SandboxStatus(in.settings.Load(), in.control.Status(ctx))
		},
		Desk: struct {
			delivery.SandboxMail
			jobs.SandboxJobs
		}{delivery.SandboxMail{Tray: &tray, Delivery: in.delivery}, jobs.SandboxJobs{Gateway: in.commands}},
	}))
	site.Store(new(in.panics.Handler("http", in.mux)))
	setup.SandboxWelcome(out, o.Home, server.URL(), hints)
	return in.serve(ctx, sockets)
}

// homeFlag is what a command needs to reach a sandbox, whose home may be a temporary copy. It is empty outside a sandbox.
func (in *instance) homeFlag() string {
	if !in.sandbox {
		return ""
	}
	return fmt.Sprintf("--home %q", in.Home)
}

// sandboxMode puts server in place of Discord, and tray in place of SMTP. The real
// token is gone from the settings, and the page's first person is the operator.
// Each load of the settings makes the channels that they name.
func sandboxMode(server *sandbox.Server, tray *mail.Tray, stateDir string) mode {
	return mode{
		sandbox: true, stateDir: stateDir, started: time.Now(), url: server.URL(),
		portPath: "/port", // The server's own API has the usual path.
		adjust: func(set *profiles.Set) *profiles.Set {
			for _, name := range setup.SandboxChannels(set) {
				if server.Channel(name) == "" {
					server.AddChannel(server.Guild(), name)
				}
			}
			s := *set
			s.Gateway.Token, s.Gateway.DiscordURL = secret.Value(server.Token()), server.APIURL()
			s.Gateway.Listen, s.Gateway.Operators, s.Gateway.Guilds = "", nil, nil
			return &s
		},
		newMailer: func(func(string) *setting.Scope) gateway.Mailer { return tray },
	}
}

// A lateHandler lets the sandbox listen before the gateway, which needs its
// address, exists.
type lateHandler struct{ atomic.Pointer[http.Handler] }

func (h *lateHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if site := h.Load(); site != nil {
		(*site).ServeHTTP(w, r)
		return
	}
	http.Error(w, "The sandbox is starting; reload in a moment.", http.StatusServiceUnavailable)
}
