package doctor

import (
	"context"
	"os"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/rpc"
	"postern/profiles"
)

// AskGateway asks the home's gateway about itself.
const AskGateway rpc.Method[struct{}, Gateway] = "doctor"

// A Gateway is what only the home's gateway, or its database, can tell.
type Gateway struct {
	Running  bool
	Version  string
	Replaced string // Its binary's path, if another file is there now.
	NotReady string
	Problems []string // Why profiles are off.
	Warnings []string
	Halts    []string  // What is halted, in words.
	Servers  []chat.ID // Those that it first found itself in.
}

// The file that this process was started from, read before anything can replace
// it. Where either call fails, startedFrom is nil.
var (
	executable, _  = os.Executable()
	startedFrom, _ = os.Stat(executable)
)

// replacedBinary returns the executable's path if another file is there now, or else "".
func replacedBinary() string {
	now, err := os.Stat(executable)
	if startedFrom == nil || err == nil && os.SameFile(startedFrom, now) {
		return ""
	}
	return executable
}

// Serve answers AskGateway on server.
func Serve(server rpc.Server, service *control.Service) {
	AskGateway.Serve(server, func(ctx context.Context, _ struct{}) (g Gateway, err error) {
		s := service.Status(ctx)
		g = Gateway{Running: s.Running, Version: s.Version, Replaced: replacedBinary(), NotReady: s.NotReady, Problems: s.Problems, Warnings: s.Warnings}
		for _, h := range s.Halts {
			g.Halts = append(g.Halts, h.Label)
		}
		g.Servers, err = service.Store.Guilds(ctx, nil)
		return g, err
	})
}

func (e *examination) askGateway(ctx context.Context, gateway rpc.Caller) error {
	status, err := control.AskStatus.Call(ctx, gateway, struct{}{})
	if err != nil || status.Sandbox { // A sandbox says nothing of the real gateway.
		return err
	}
	e.Status = status
	e.gateway, err = AskGateway.Call(ctx, gateway, struct{}{})
	return err
}

// checkGateway repeats nothing that the files or the results of checks have shown.
func (e *examination) checkGateway(results Findings) (found Findings) {
	g := e.gateway
	switch {
	case e.Node != "":
		found.ok("%s; `postern nodes` there shows whether it is online", e.Node)
	case e.askErr != nil:
		found.fail("%v", e.askErr)
	case !g.Running:
		found.warn("Postern is not running on this home, so nothing answers; start it with `postern run`")
	case g.NotReady != "":
		found.fail("Postern is running, but is not ready (%s); its log says more", g.NotReady)
	default:
		found.ok("Postern %s is connected and routing", g.Version)
	}
	if g.Replaced != "" {
		found.fail("the running process is older than %s, which was replaced after it started; restart Postern", g.Replaced)
	} else if g.Running && g.Version != e.Version {
		found.fail("the running process is Postern %s, and this command is %s; restart it from the binary that you mean to use", g.Version, e.Version)
	}
	for _, halt := range g.Halts {
		found.warn("a HALT of %s is in force; lift it with `postern resume`", halt)
	}
	for _, problem := range g.Problems {
		if !slices.ContainsFunc(e.Settings.Problems, func(own profiles.Problem) bool { return own.Err.Error() == problem }) {
			found.fail("%s", problem)
		}
	}
	for _, warning := range g.Warnings {
		shown := func(f Finding) bool { return f.Level != OK && strings.HasSuffix(warning, f.cause) }
		if !slices.Contains(e.Settings.Warnings, warning) && !slices.ContainsFunc(results, shown) {
			found.warn("%s", warning)
		}
	}
	return found
}
