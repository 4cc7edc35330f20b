package nodeagent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/node/remote"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// attachTimeout bounds the fetching of the files that an agent names.
	attachTimeout = 2 * time.Minute
	panicPart     = "route"
)

const noteUnreadable = "it runs on a node, so it could not read the folders that are on the gateway"

// An agent is one profile's agent on its node.
type agent struct {
	*Gateway
	config
	opened *profiles.Profile // For the charges of a profile that has been removed since.

	life      context.Context // Close ends it, and with it the processes that are between turns.
	close     context.CancelFunc
	lingering sync.WaitGroup
}

func newAgent(g *Gateway, p *profiles.Profile) *agent {
	a := &agent{Gateway: g, config: configOf(p), opened: p}
	a.life, a.close = context.WithCancel(context.Background())
	return a
}

func (a *agent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	actor := work.ActorOf(ctx)
	ref := remote.Ref{Kind: KindTurn, ID: rand.Text()}
	// Only a turn of the record's own is taken up after a restart, or waits for its node.
	if actor.Kind == chat.TurnWork || actor.Kind == chat.JobWork {
		ref = remote.Ref{Kind: KindTurn, ID: turn.ID + "/" + a.profile, Attempt: time.Now().UnixNano(), Owner: actor.Turn}
	}
	ref, err := a.attempt(ctx, ref)
	if err != nil {
		return adapters.Reply{}, err
	}
	reply, err := a.ask(ctx, ref, newRequest(a.redactor(), a.profile, actor, turn), turn, out)
	if err != nil {
		return adapters.Reply{Usage: reply.Usage}, err
	}
	if len(turn.Readable) > 0 {
		reply.Notes = append(reply.Notes, noteUnreadable)
	}
	return reply, nil
}

// attempt returns the attempt that an earlier gateway began or else, once the node is in contact, the fresh one.
func (a *agent) attempt(ctx context.Context, fresh remote.Ref) (remote.Ref, error) {
	a.Hub.InContact(ctx, a.node) // After a restart, this waits until the node has said what it is working on.
	if ref, ok := a.Hub.Unclaimed(a.node, fresh); ok {
		return ref, nil
	}
	err := a.awaitNode(ctx, a.patience(fresh, false, 0))
	if ref, ok := a.Hub.Unclaimed(a.node, fresh); ok { // The hub has only now heard of it.
		return ref, err
	}
	return fresh, err
}

// ask runs a turn on the node, and leaves the processes that outlive it to a goroutine.
func (a *agent) ask(ctx context.Context, ref remote.Ref, r Request, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	if ctx.Err() != nil {
		return adapters.Reply{}, context.Cause(ctx)
	}
	task, err := a.Hub.Start(ctx, a.node, ref, r)
	if err != nil {
		return adapters.Reply{}, err
	}
	x := newExchange(a, task, r.Actor, turn.Tools)
	defer a.lingering.Go(x.linger)
	return x.answer(ctx, turn, out)
}

// lateWork is what a process on the node has begun to do between turns.
type lateWork struct {
	*agent
	id    string
	tools adapters.Tools
}

// Answer returns what the agent has said so far even if it fails.
func (w lateWork) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	turn.Tools = w.tools
	r := newRequest(w.redactor(), w.profile, work.ActorOf(ctx), turn)
	r.Late = w.id
	return w.ask(ctx, remote.Ref{Kind: KindTurn, ID: w.id, Owner: r.Actor.Turn}, r, turn, out)
}

// Check implements adapters.Checker.
func (a *agent) Check(ctx context.Context) error { return a.do(ctx, KindCheck, a.profile, nil) }

// Attach implements driver.Attacher.
func (a *agent) Attach(by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string) {
	ctx, cancel := context.WithTimeoutCause(a.life, attachTimeout, errors.New("its node did not send them in time"))
	defer cancel()
	var reply adapters.Reply
	err := a.do(ctx, KindAttach, Attachment{a.profile, by, files, paths}, &reply)
	if err == nil {
		err = checkLimits(reply)
	}
	if err != nil {
		return files, []string{fmt.Sprintf("The files that it named were not attached: %v.", err)}
	}
	return reply.Files, reply.Notes
}

func (a *agent) do(ctx context.Context, kind string, request, result any) error {
	if err := a.awaitNode(ctx, 0); err != nil {
		return err
	}
	ctx, stop := a.watchNode(ctx, func() time.Duration { return 0 })
	defer stop()
	return a.Hub.Do(ctx, a.node, kind, request, result)
}

// Close stops the processes that are between turns.
func (a *agent) Close() {
	a.close()
	a.lingering.Wait()
}

// checkLimits holds a node to the limits that its own adapters keep.
func checkLimits(r adapters.Reply) error {
	size := 0
	for _, f := range r.Files {
		size += len(f.Data)
	}
	// A mask may be longer than the secret that it covers.
	if len(r.Text) > 2*adapters.MaxReply || len(r.Files) > adapters.MaxFiles || size > 2*adapters.MaxFileBytes {
		return errors.New("its node sent more text or files than a reply may have")
	}
	return nil
}

// KillStrays has a node kill the daemons that its agents' ended processes have left running, if covered accepts their actor.
func KillStrays(ctx context.Context, hub *remote.Hub, node string, covered func(chat.Actor) bool) error {
	task, err := hub.Start(ctx, node, remote.Ref{Kind: KindStrays, ID: rand.Text()}, nil)
	if err != nil {
		return err
	}
	defer task.Close()
	for {
		m, err := task.Next(ctx)
		if err != nil {
			return task.Result(ctx, nil)
		}
		var actor chat.Actor
		if err := m.Decode(&actor); m.IsCall() {
			m.Reply(covered(actor), err)
		}
	}
}
