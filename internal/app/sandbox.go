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

	"postern/internal/feature/council"
	"postern/internal/feature/pipeline"
	"postern/internal/feature/setup"
	"postern/internal/rpc"
	"postern/internal/sandbox"
	"postern/internal/sandbox/page"
	"postern/internal/secret"
	"postern/profiles"
)

// exampleHints show what the example profiles are scripted for.
var exampleHints = []page.Hint{
	{Text: "@Stella ask Bob for the numbers", Purpose: "a hand-off"},
	{Text: "@Kimmy thank Bob", Purpose: "a loop that stops by itself"},
	{Text: "@Bob take your time", Purpose: "a long turn"},
	{Text: "HALT", Purpose: "stops that turn, and this channel"},
	{Text: "RESUME", Purpose: "lifts the halt"},
}

// Sandbox is `postern sandbox`: the gateway against a local Discord, with a
// database that is thrown away. It tells the user on out what to do.
func Sandbox(ctx context.Context, o Options, listen string, out io.Writer) error {
	scratch, err := os.MkdirTemp("", "postern-sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	o.Log = o.Log.With("sandbox", true) // The log speaks of Discord all the same.
	set, err := o.load()
	if _, noHome := errors.AsType[noHomeError](err); noHome || err == nil && len(set.Profiles)+len(set.Problems) == 0 {
		fmt.Fprintf(out, "There are no profiles in %s, so this is a copy of the examples.\n", o.Home)
		o.Home = filepath.Join(scratch, "home")
		if _, err = setup.Init(o.Home); err == nil {
			set, err = o.load()
		}
	}
	if err != nil {
		return err
	}
	held, err := lock(ctx, o.Home, sandboxName, lockPatience)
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
	in, err := assemble(ctx, o, staged(set, server), scratch, server)
	if err != nil {
		return err
	}
	defer in.store.Close()
	socket, err := rpc.Listen(socketPath(o.Home, sandboxName))
	if err != nil {
		return err
	}

	hints, mux := hintsFor(set), in.monitoring()
	mux.Handle("/", page.Handler(page.Options{Hints: hints, Profiles: in.cast, Desk: desk{in}}))
	in.port.Mount(mux, sandboxPort)
	in.addConsole(mux, server.URL())
	site.Store(mux)
	fmt.Fprintf(out, "\nThe sandbox is open at %s\nIt stands in for Discord and uses no token. Profiles come from %s.\n\nType there:\n", server.URL(), o.Home)
	for _, h := range hints {
		fmt.Fprintf(out, "  %-34s %s\n", h.Text, h.Purpose)
	}
	fmt.Fprint(out, "\nMail is shown, and jobs are run by hand, under \"Mail and jobs\".\n")
	fmt.Fprintf(out, "For its console, run: postern console --sandbox --home %q\nCtrl-C closes it.\n\n", o.Home)
	return in.serve(ctx, socket)
}

// staged returns the set with the sandbox in place of Discord. The real token
// is gone from it, and the page's first person is the operator.
func staged(set *profiles.Set, server *sandbox.Server) *profiles.Set {
	s := *set
	s.Gateway.Token, s.Gateway.DiscordURL = secret.Value(server.Token()), server.APIURL()
	s.Gateway.Listen, s.Gateway.Operators, s.Gateway.Guilds = "", nil, nil
	return &s
}

func hintsFor(set *profiles.Set) []page.Hint {
	for _, id := range []string{"stella", "bob", "kimmy"} {
		if p := set.Get(id); p != nil && p.Script != "" {
			continue
		}
		hints := []page.Hint{{Text: "HALT", Purpose: "stops the agents in the channel"}, {Text: "RESUME", Purpose: "lifts the halt"}}
		if len(set.Profiles) > 0 {
			hints = append([]page.Hint{{Text: "@" + set.Profiles[0].Name + " hello", Purpose: "a turn"}}, hints...)
		}
		return hints
	}
	hints := slices.Clone(exampleHints)
	if p := set.Get("council"); p != nil && p.Adapter == council.Adapter {
		hints = append(hints, page.Hint{Text: "@Council deliberate add a cache?", Purpose: "three rounds and a transcript"})
	}
	if slices.Contains(pipeline.Repos(set.Get("pipeline")), "example/site") {
		hints = append(hints, page.Hint{Text: "@Pipeline run example/site fix it", Purpose: "a run, in a thread"})
	}
	return hints
}

func (in *instance) cast() []page.Profile {
	var cast []page.Profile
	for _, p := range in.settings.Load().Profiles {
		cast = append(cast, page.Profile{Name: p.Name, Description: p.Description, Adapter: p.Adapter})
	}
	return cast
}

// A lateHandler lets the sandbox listen before the gateway, which needs its
// address, exists.
type lateHandler struct{ atomic.Pointer[http.ServeMux] }

func (h *lateHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if mux := h.Load(); mux != nil {
		mux.ServeHTTP(w, r)
		return
	}
	http.Error(w, "The sandbox is starting; reload in a moment.", http.StatusServiceUnavailable)
}
