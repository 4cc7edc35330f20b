// Package nodehost is the node's side of the adapter "node". It runs the agents of the node's own
// profiles for the gateway, and masks the node's secrets in all that it sends.
//
// Each process has a key of the node's own. What the process asks with that key, of the meter, of a tool
// or of a command, goes to the gateway through the job of its conversation's open turn, or else through
// the job that started it. The gateway decides whom that job acts as.
package nodehost

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	"postern/adapters"
	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/node/nodeagent"
	"postern/internal/node/remote"
	"postern/internal/work"
	"postern/profiles"
)

// Agents are the agents of the node's profiles.
type Agents interface {
	// Use calls fn with a profile's own agent, or returns why there is none.
	Use(profile string, fn func(*profiles.Profile, adapters.Agent) error) error
	Attach(p *profiles.Profile, by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string)
}

// A Host runs a node's agents. Set its exported fields before any use. Any goroutine may use it.
type Host struct {
	Settings func() *profiles.Set
	Agents   Agents
	Keys     *agentkey.Keys
	Meter    work.Meter // Its Keys, Ledger and Guard must be this host's Books.
	Environ  []string   // Added to the environment of each process of an agent.
	Log      *slog.Logger

	mu        sync.Mutex
	turns     map[string]*turn       // By ID, until the job ends.
	open      map[conversation]*turn // Until the reply.
	processes map[string]*process    // By ID.
	late      map[string]lateWork    // By ID, until the gateway listens.
}

type conversation struct{ profile, id string }

// New returns a host whose exported fields are yet to be set.
func New() *Host {
	return &Host{turns: map[string]*turn{}, open: map[conversation]*turn{}, processes: map[string]*process{}, late: map[string]lateWork{}}
}

// Handlers returns the host's kinds of work.
func (h *Host) Handlers() map[string]remote.Handler {
	return map[string]remote.Handler{
		nodeagent.KindTurn:   {Run: h.masking(h.runTurn)},
		nodeagent.KindCheck:  {Run: h.masking(h.check), Repeatable: true},
		nodeagent.KindAttach: {Run: h.masking(h.attach), Repeatable: true},
		nodeagent.KindStrays: {Run: h.masking(h.killStrays), Repeatable: true},
	}
}

// Running returns the number of open turns.
func (h *Host) Running() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.open)
}

func (h *Host) locked(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

func (h *Host) redact(text string) string { return h.Settings().Redactor().Redact(text) }

// masking keeps the node's secrets out of a handler's error.
func (h *Host) masking(run func(context.Context, *remote.Job) (any, error)) func(context.Context, *remote.Job) (any, error) {
	return func(ctx context.Context, job *remote.Job) (any, error) {
		result, err := run(ctx, job)
		if err != nil {
			return nil, errors.New(h.redact(err.Error()))
		}
		return result, nil
	}
}

func (h *Host) check(ctx context.Context, job *remote.Job) (any, error) {
	var profile string
	if err := job.Request(&profile); err != nil {
		return nil, err
	}
	return nil, h.Agents.Use(profile, func(_ *profiles.Profile, agent adapters.Agent) error {
		if checker, ok := agent.(adapters.Checker); ok {
			return checker.Check(ctx)
		}
		return nil
	})
}

func (h *Host) attach(_ context.Context, job *remote.Job) (any, error) {
	var r nodeagent.Attachment
	if err := job.Request(&r); err != nil {
		return nil, err
	}
	var reply adapters.Reply
	err := h.Agents.Use(r.Profile, func(p *profiles.Profile, _ adapters.Agent) error {
		reply.Files, reply.Notes = h.Agents.Attach(p, r.Actor, r.Files, r.Paths)
		return nil
	})
	return maskReply(h.Settings().Redactor(), reply), err
}

func (h *Host) killStrays(ctx context.Context, job *remote.Job) (any, error) {
	var failure error
	err := h.Keys.KillStrays(ctx, func(a chat.Actor) (covered bool) {
		failure = errors.Join(failure, job.Call(ctx, nodeagent.CoveredCall, a, &covered))
		return covered
	})
	return nil, errors.Join(err, failure)
}

// Command has the gateway run one of Postern's commands for a process. by is whom Keys says that the caller is.
func (h *Host) Command(ctx context.Context, by chat.Actor, method string, request []byte) ([]byte, error) {
	t := h.turnOfProcess(by.Turn)
	if t == nil {
		return nil, errors.New("this home is a node's, and only its agents may send commands here; run this on the gateway")
	}
	if !json.Valid(request) {
		return nil, errors.New("the command's request is not JSON")
	}
	var result json.RawMessage
	err := t.job.Call(ctx, nodeagent.CommandCall, nodeagent.Invocation{Name: method, Arguments: h.Settings().Redactor().JSON(request)}, &result)
	return result, err
}
