package nodehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"postern/adapters"
	"postern/internal/node/nodeagent"
	"postern/internal/secret"
	"postern/profiles"
)

// lateLife is how long the last words of a process that has ended wait for the gateway to listen.
const lateLife = time.Minute

var errTurnOver = errors.New("its turn has ended")

// A process is one child process of an agent. It ends with the job that started it, at the latest.
type process struct {
	id        string
	key       secret.Value
	profile   *profiles.Profile
	startedBy *turn
	usesMeter atomic.Bool
}

// lateWork is what a process has begun to do between turns.
type lateWork struct {
	process *process
	agent   adapters.Agent
}

// lease is a turn's Turn.Lease. It waits for nobody: the job's own lease covers the process until the gateway has heard of it.
func (t *turn) lease(ctx context.Context, profile *profiles.Profile) (_ adapters.Lease, err error) {
	h, p := t.host, &process{id: rand.Text(), profile: profile, startedBy: t}
	actor := t.request.Actor
	actor.Profile, actor.Turn = profile.ID, p.id // On a node, a key's turn names its process.
	if p.key, err = h.Keys.Issue(ctx, actor); err != nil {
		return adapters.Lease{}, err
	}
	t.hold() // The answer still holds the job.
	h.locked(func() { h.processes[p.id] = p })
	revoked, revoke := context.WithCancel(t.ctx)
	lease := adapters.Lease{
		Environ: append([]string{secret.AgentKeyEntry(p.key)}, h.Environ...), Tools: t.tools(func() *turn { return h.turnOfProcess(p.id) }),
		Revoked: revoked.Done(), Revoke: revoke, Working: p.working, Release: sync.OnceFunc(func() { revoke(); p.release() }),
	}
	if profile.Metered {
		granted, err := h.Meter.Grant(ctx, p.key, profile)
		if err != nil {
			lease.Release()
			return adapters.Lease{}, err
		}
		lease.Environ = append(lease.Environ, granted...)
	}
	t.job.Send(nodeagent.ProcessEvent, nil)
	return lease, nil
}

func (p *process) working(agent adapters.Agent) {
	h, id := p.startedBy.host, rand.Text()
	h.locked(func() { h.late[id] = lateWork{p, agent} })
	p.startedBy.job.Send(nodeagent.WorkingEvent, id)
}

func (p *process) release() {
	h := p.startedBy.host
	h.locked(func() { delete(h.processes, p.id) })
	if err := h.Keys.Void(context.Background(), p.key); err != nil {
		h.Log.Error("cannot void the key of an ended process", "profile", p.profile.ID, "err", err)
	}
	time.AfterFunc(lateLife, func() {
		h.locked(func() { maps.DeleteFunc(h.late, func(_ string, w lateWork) bool { return w.process == p }) })
	})
	p.startedBy.release()
}

// turnOfProcess returns the turn through whose job a process reaches the gateway, or nil if the process has ended.
func (h *Host) turnOfProcess(id string) *turn {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.processes[id]
	if p == nil {
		return nil
	}
	return cmp.Or(h.open[p.startedBy.conversation], p.startedBy)
}

// tools returns the turn's tools, or nil if it has none. Each call goes through the job of the turn that via returns.
func (t *turn) tools(via func() *turn) adapters.Tools {
	if len(t.request.Tools) == 0 {
		return nil
	}
	return gatewayTools{t.request.Tools, via}
}

type gatewayTools struct {
	list []adapters.Tool
	via  func() *turn
}

func (g gatewayTools) List() []adapters.Tool { return g.list }

func (g gatewayTools) Call(ctx context.Context, name string, arguments json.RawMessage) (text string, _ error) {
	t := g.via()
	if t == nil {
		return "", errTurnOver
	}
	if len(arguments) > 0 && !json.Valid(arguments) { // The gateway tells the model what is wrong with a string.
		arguments, _ = json.Marshal(string(arguments))
	}
	err := t.job.Call(ctx, nodeagent.ToolCall, nodeagent.Invocation{Name: name, Arguments: t.host.Settings().Redactor().JSON(arguments)}, &text)
	return text, err
}
