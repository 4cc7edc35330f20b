// Package acp is the adapter for agents that speak the Agent Client Protocol,
// such as Claude Code, Codex, Gemini CLI and Hermes Agent.
//
// Each conversation has a session, and each session a process of its own, so
// that stopping one turn by force costs no other conversation anything. The
// process runs under an adapters.Lease, since it may work between turns too.
package acp

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"postern/adapters"
	"postern/adapters/internal/workspace"
	"postern/internal/panics"
	"postern/internal/proc"
)

// Config says what to run, and for how long.
type Config struct {
	// Command is run without a shell. Its program is looked up in Environ's
	// PATH or, if it holds a slash, from Dir.
	Command []string
	Dir     string
	// Environ is the command's whole environment, but for POSTERN_OUTBOX and POSTERN_AGENT_KEY.
	Environ []string
	Confine proc.Confinement // Nil runs the command unconfined.
	// Idle is how long a process outlives its last turn.
	Idle     time.Duration
	Sessions Sessions
}

// Sessions remembers the agent's own id for each conversation across restarts.
// The adapter may keep more in that string than the agent's id.
type Sessions interface {
	// Session returns "" for a conversation that has none.
	Session(ctx context.Context, conversation string) (string, error)
	// SetSession replaces the id. An empty id forgets it.
	SetSession(ctx context.Context, conversation, id string) error
}

// An Agent keeps one process for each conversation that is in use.
type Agent struct {
	config      Config
	pool        pool
	toldOfTools atomic.Bool // Set once people have been told that the agent ignores Postern's tools.
}

// New returns an Agent, which starts nothing before its first turn.
func New(config Config) *Agent { return &Agent{config: config} }

// Answer implements adapters.Agent. A turn that fails or is stopped ends its
// process, since an agent that says it has stopped may still have work running.
func (a *Agent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	if ctx.Err() != nil {
		return adapters.Reply{}, context.Cause(ctx)
	}
	reply, err := a.answer(ctx, turn, out)
	if !errors.Is(err, errSessionLost) {
		return reply, err
	}
	if err := a.sessionsFor(turn).SetSession(ctx, turn.Conversation, ""); err != nil {
		return reply, fmt.Errorf("forget the agent's lost session: %w", err)
	}
	used := reply.Usage
	reply, err = a.answer(ctx, turn, out)
	if reply.Usage = used.Plus(reply.Usage); err == nil {
		reply.Notes = append(reply.Notes, noteNewSession)
	}
	return reply, err
}

func (a *Agent) answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	s := a.pool.take(turn.Conversation)
	if s != nil && !s.suits(turn) {
		_ = s.close() // Another process takes its place.
		s = nil
	}
	if s == nil {
		var err error
		if s, err = a.open(ctx, turn); err != nil {
			return adapters.Reply{}, err
		}
	}
	return a.use(ctx, s, func() (adapters.Reply, error) {
		reply, err := s.answer(ctx, turn, out)
		if err == nil {
			reply.ChosenMode = s.preferences.chosenMode()
			a.noteUnusedTools(s, &reply)
		}
		return reply, err
	})
}

// use runs a turn in a session that is out of the pool, and then puts the session back or closes it.
func (a *Agent) use(ctx context.Context, s *session, turn func() (adapters.Reply, error)) (reply adapters.Reply, _ error) {
	err := panics.Catch(func() (err error) {
		reply, err = turn()
		return err
	})
	if err != nil {
		return reply, errors.Join(s.closeAfter(ctx, err), s.saveAccount(ctx))
	}
	if s.ephemeral {
		_ = s.close() // The reply stands, however the process ends.
		return reply, nil
	}
	a.pool.put(s, a.config.Idle)
	return reply, nil
}

// Check implements adapters.Checker. It also clears away what a killed Postern left behind.
func (a *Agent) Check(context.Context) error {
	if err := workspace.Sweep(a.config.Dir); err != nil {
		return err
	}
	return proc.Command{Args: a.config.Command, Dir: a.config.Dir, Environ: a.config.Environ, Confine: a.config.Confine}.Check()
}

// Recovered reports whether a Check that has passed shows the cause of a failed turn to be gone.
func (*Agent) Recovered(_ context.Context, cause error) bool { return proc.CheckSees(cause) }

// Close stops the idle processes. One that is in a turn stops when the turn ends.
func (a *Agent) Close() { a.pool.close() }

// logPanic runs work that has no turn to fail, so that a panic in it is only logged.
func logPanic(fn func()) {
	var logOnly *panics.Reporter
	_ = logOnly.Catch("acp", func() error { fn(); return nil })
}
