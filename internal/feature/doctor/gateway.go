package doctor

import (
	"os"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/rpc"
	"postern/profiles"
)

// AskGateway asks the home's gateway about itself.
const AskGateway rpc.Method[struct{}, Gateway] = "doctor"

// A Gateway is what only the home's gateway, or its database, can tell.
type Gateway struct {
	Unknown  string // Why it could not be asked. Nothing else is set then.
	Running  bool
	Version  string
	Replaced string // Its binary's path, if another file is there now.
	NotReady string
	Problems []string // Why profiles are off.
	Warnings []string
	Halts    []string  // What is halted, in words.
	Servers  []chat.ID // Those that it first found itself in.
}

// A Binary is the file that this process was started from.
type Binary struct {
	path string
	file os.FileInfo
}

// ThisBinary must be called as the process starts.
func ThisBinary() Binary {
	path, _ := os.Executable() // Where either fails, nothing is known.
	file, _ := os.Stat(path)
	return Binary{path, file}
}

// Replaced returns the binary's path if it is no longer the file there, or else "".
func (b Binary) Replaced() string {
	now, err := os.Stat(b.path)
	if b.file == nil || err == nil && os.SameFile(b.file, now) {
		return ""
	}
	return b.path
}

// checkGateway repeats nothing that the files or the trials have shown.
func (p Patient) checkGateway(trials Findings) (found Findings) {
	g := p.Gateway
	switch {
	case g.Unknown != "":
		found.fail("%s", g.Unknown)
	case !g.Running:
		found.warn("Postern is not running on this home, so nothing answers; start it with `postern run`")
	case g.NotReady != "":
		found.fail("Postern is running, but is not ready (%s); its log says more", g.NotReady)
	default:
		found.ok("Postern %s is connected and routing", g.Version)
	}
	if g.Replaced != "" {
		found.fail("the running process is older than %s, which was replaced after it started; restart Postern", g.Replaced)
	} else if g.Running && g.Version != p.Version {
		found.fail("the running process is Postern %s, and this command is %s; restart it from the binary that you mean to use", g.Version, p.Version)
	}
	for _, halt := range g.Halts {
		found.warn("a HALT of %s is in force; lift it with `postern resume`", halt)
	}
	for _, problem := range g.Problems {
		if !slices.ContainsFunc(p.Settings.Problems, func(own profiles.Problem) bool { return own.Err.Error() == problem }) {
			found.fail("%s", problem)
		}
	}
	for _, warning := range g.Warnings {
		shown := func(f Finding) bool { return f.Level != OK && strings.HasSuffix(warning, f.cause) }
		if !slices.Contains(p.Settings.Warnings, warning) && !slices.ContainsFunc(trials, shown) {
			found.warn("%s", warning)
		}
	}
	return found
}
