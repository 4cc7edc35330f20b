// Package gateway is Postern's core: it turns messages into turns and replies
// into posts, keeps each chain under its breaker, and obeys HALT.
//
// One goroutine, Run's, owns the live state and works in steps. A step reads,
// describes what should happen as one change, and commits it; only then does
// anything happen. So a step that fails can simply run again, and a new
// process recovers by applying what the store holds as if it were a change.
//
// Agents and sends run in goroutines of their own and report back as steps.
// They pass through the gate, which lets a HALT cancel them without waiting
// for the loop or the disk.
package gateway

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/work"
	"postern/profiles"
)

// A Config holds what a Gateway works with. Only Mail, Keys, Ledger, Transcriber and Alert may be left out.
type Config struct {
	Profiles *profiles.Set
	Store    Store
	Chat     Chat
	Mail     Mailer
	Agents   Agents
	Keys     Keys
	Ledger   Ledger
	Alert    func(work.Alert) // Must not block.
	Log      *slog.Logger
	Metrics  prometheus.Registerer

	Transcriber Transcriber
}

// A Gateway routes one home's messages. Any goroutine may call its methods.
type Gateway struct {
	core       *core
	inbox      *inbox
	router     *router
	scheduler  *scheduler
	dispatcher *dispatcher
	gatherer   *gatherer
	controls   *controls
	actions    []Action
}

// New returns a Gateway that does nothing until Run.
func New(c Config) *Gateway {
	k := newCore(c)
	prompts := prompt.NewBuilder(c.Store, c.Chat, c.Log)
	g := &Gateway{core: k, controls: &controls{core: k}}
	g.scheduler = &scheduler{
		core:    k,
		agents:  &agentExecutor{core: k, agents: c.Agents, prompts: prompts, approvals: make(map[string]approval)},
		workers: &workerExecutor{core: k, agents: c.Agents, workers: make(map[string]work.Worker)},
		bots:    newBotExecutor(k),
	}
	g.scheduler.late = &lateExecutor{core: k, agents: g.scheduler.agents, work: make(map[string]*lateWork)}
	g.scheduler.agents.working = g.scheduler.late.working
	g.router = newRouter(k, g.scheduler, &referee{core: k, agents: c.Agents, scheduler: g.scheduler, judging: make(map[string]bool)})
	g.gatherer = &gatherer{core: k, router: g.router}
	g.dispatcher = &dispatcher{core: k, router: g.router}
	g.inbox = &inbox{core: k, router: g.router, dispatcher: g.dispatcher, controls: g.controls, prompts: prompts}
	g.inbox.voice = &voice{core: k, inbox: g.inbox}
	g.actions = append(builtinActions(g.controls, g.router, g.scheduler.agents), g.optionActions()...)
	g.Reload(c.Profiles)
	return g
}

// Run routes until ctx ends. Then it starts no more turns, and gives those
// that are running the configured time to finish and be posted. A turn that
// does not make it runs again in the next process.
func (g *Gateway) Run(ctx context.Context) error {
	k := g.core
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer k.loop.Stop()
	defer stop(work.ErrShutdown)
	defer g.router.edits.stopTimer()
	defer g.gatherer.stopTimer()

	if err := k.loop.Once(running, g.scheduler.recoverState); err != nil {
		return fmt.Errorf("take up unfinished work: %w", err)
	}
	g.controls.reconcile(running)
	k.loop.Go(func() { k.sendReactions(running) })
	k.loop.Go(func() { g.scheduler.expireHeld(running) })
	defer context.AfterFunc(ctx, func() {
		k.draining.Store(true)
		k.loop.Wake()
		loop.Sleep(running, k.settings.Load().Gateway.Drain)
		stop(work.ErrShutdown)
	})()

	for !k.drained() && running.Err() == nil {
		task, ok := k.loop.Next(running)
		g.controls.storePendingHalts(running)
		g.controls.reconcile(running)
		if ok {
			k.loop.Run(running, task)
		} else {
			k.dirty = true // New settings, the end of a wait, or a HALT that held work up.
		}
		if len(k.batch) >= maxBatch || len(k.batch) > 0 && k.loop.InboxEmpty() {
			k.loop.Run(running, loop.Task{Step: k.flush})
		}
		for k.dirty && !k.gate.haltPending() && running.Err() == nil {
			k.dirty = false
			g.inbox.voice.advance(running)
			g.gatherer.advance(running)
			g.scheduler.startTurns(running)
			g.dispatcher.startSends(running)
		}
	}
	return nil
}
