// Postern lets several AI agents work together in Discord over one connection,
// under a policy for each, with a loop breaker and HALT.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"postern/internal/agentkey"
	"postern/internal/app"
	"postern/internal/feature/setup"
	"postern/internal/secret"
)

// version is set by the Makefile.
var version = "dev"

// Exit codes, besides 0 and the 80 of a command line that does not parse.
const (
	exitFailure = 1
	exitNoToken = 3
)

type cli struct {
	Home    string `help:"The home folder." env:"POSTERN_HOME" default:"~/.postern" placeholder:"DIR" predictor:"folder"`
	Verbose bool   `help:"Log more."`

	Run        runCmd        `cmd:"" help:"Connect to Discord and route."`
	Sandbox    sandboxCmd    `cmd:"" help:"Rehearse your profiles in a local stand-in for Discord."`
	Init       initCmd       `cmd:"" help:"Write a home folder, and check and store the bot's token."`
	Profile    profileCmd    `cmd:"" help:"Manage profiles."`
	Import     importCmd     `cmd:"" help:"Make profiles from another program's settings."`
	Doctor     doctorCmd     `cmd:"" help:"Try all that the home depends on, and give a remedy for each failure."`
	Status     statusCmd     `cmd:"" agents:"" help:"Show the connection, the profiles and any halts."`
	Usage      usageCmd      `cmd:"" agents:"" help:"Show what the agents have spent."`
	Digest     digestCmd     `cmd:"" help:"Show what waits for you, who did what since the last digest, and what it cost."`
	Console    consoleCmd    `cmd:"" help:"Print a one-time link to the console page."`
	Env        envCmd        `cmd:"" help:"Show a profile's settings, and where each comes from."`
	Why        whyCmd        `cmd:"" agents:"" help:"Say whom a message woke, or would wake, and why."`
	Halt       haltCmd       `cmd:"" help:"Stop everything, one profile or one channel."`
	Resume     resumeCmd     `cmd:"" help:"Lift every halt, or one."`
	Answer     answerCmd     `cmd:"" help:"List the agents' questions to people, or answer one."`
	Send       sendCmd       `cmd:"" agents:"" help:"Mail or post standard input as a profile."`
	MCP        mcpCmd        `cmd:"" agents:"" name:"mcp" help:"Serve an agent's tools by MCP, on standard input and output."`
	Jobs       jobsCmd       `cmd:"" agents:"" help:"List, add, run and restore scheduled jobs."`
	Deliberate deliberateCmd `cmd:"" agents:"" help:"Put the question on standard input to a council."`
	Runs       runsCmd       `cmd:"" help:"List, follow, cancel and try the pipeline's runs."`
	Worktrees  worktreesCmd  `cmd:"" help:"List the threads' git worktrees, and the work in each."`
	Nodes      nodesCmd      `cmd:"" help:"List, invite and revoke the other machines that run agents."`
	Join       joinCmd       `cmd:"" help:"Make this machine a node of the gateway that invited it."`
	Node       nodeCmd       `cmd:"" help:"Run this machine's profiles for the gateway that it has joined."`
	Wrap       wrapCmd       `cmd:"" help:"Start an existing Discord bot as a profile."`
	Replay     replayCmd     `cmd:"" help:"Run the loop breaker over transcripts."`
	Backup     backupCmd     `cmd:"" help:"Copy the database or the whole home, also while Postern runs."`
	Completion completionCmd `cmd:"" agents:"" help:"Print the lines that make a shell complete these commands."`
	Version    versionCmd    `cmd:"" agents:"" help:"Print the version."`

	Supervise  superviseCmd  `cmd:"" agents:"" hidden:""`
	KillMarked killMarkedCmd `cmd:"" agents:"" hidden:""`
}

func (c *cli) Validate() error {
	if c.Home == "" {
		return errors.New("--home or POSTERN_HOME is empty; name a folder, or leave it out for ~/.postern")
	}
	return nil
}

// absolute reads ~ as a shell does. By itself, kong.ExpandPath takes it from
// the password file even when $HOME is set.
func absolute(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		path = home + path[1:]
	}
	return kong.ExpandPath(path)
}

func newParser(ctx context.Context, args *cli) *kong.Kong {
	return kong.Must(args, kong.Name("postern"), kong.ShortUsageOnError(), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Description("Several AI agents in Discord over one connection, with a loop breaker and HALT."),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Vars{"kinds": strings.Join(setup.Kinds(), ",")})
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	var args cli
	parser := newParser(ctx, &args)
	completeIfAsked(parser)
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		parser.FatalIfErrorf(usageError{err})
	}

	home := absolute(args.Home)
	o := app.Options{Home: home, Environ: os.Environ(), Version: version, Log: logger(args.Verbose), AgentKey: agentkey.Inherited(home)}
	if o.AgentKey != "" {
		err = refuseToAgent(command)
	}
	if err == nil {
		err = command.Run(o)
	}
	if err == nil {
		return
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "postern:", err)
	}
	if _, noToken := errors.AsType[app.NoTokenError](err); noToken {
		os.Exit(exitNoToken)
	}
	os.Exit(exitFailure)
}

// A usageError is the parser's error with tokens masked, since it quotes misplaced arguments.
type usageError struct{ error }

var tokenShape = regexp.MustCompile(`[\w-]{20,}\.[\w-]{6,7}\.[\w-]{20,}`)

func (e usageError) Error() string { return tokenShape.ReplaceAllString(e.error.Error(), secret.Mask) }
func (e usageError) Unwrap() error { return e.error }

// errReported is a failure that the command's own output has explained.
var errReported = errors.New("reported")

// logger writes text for a terminal, and JSON for anything else.
func logger(verbose bool) *slog.Logger {
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

// output is the flag of every command that reports.
type output struct {
	JSON bool `help:"Print JSON."`
}

// print prints a report, unless making it failed.
func (o output) print(report fmt.Stringer, err error) error {
	switch {
	case err != nil:
		return err
	case o.JSON:
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	}
	_, err = fmt.Print(report)
	return err
}
