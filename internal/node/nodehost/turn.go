package nodehost

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"sync"

	"postern/adapters"
	"postern/internal/node/nodeagent"
	"postern/internal/node/remote"
	"postern/internal/work"
	"postern/profiles"
)

var errLateGone = errors.New("its process has ended")

// A turn is one job of the kind nodeagent.KindTurn.
type turn struct {
	host         *Host
	id           string
	job          *remote.Job
	ctx          context.Context // The job's.
	request      nodeagent.Request
	conversation conversation

	// holds counts what the job must outlast: the answer, its processes and the model calls in flight. The host's lock guards it.
	holds    int
	released chan struct{}
}

func (h *Host) runTurn(ctx context.Context, job *remote.Job) (any, error) {
	t := &turn{host: h, id: rand.Text(), job: job, ctx: ctx, holds: 1, released: make(chan struct{})}
	if err := job.Request(&t.request); err != nil {
		return nil, err
	}
	t.conversation = conversation{t.request.Profile, t.request.Conversation}
	h.locked(func() { h.turns[t.id] = t })
	release := sync.OnceFunc(t.release)
	defer release() // In case of a panic.

	reply, err := t.answer(work.WithActor(ctx, t.request.Actor))
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	job.Send(nodeagent.ReplyEvent, nodeagent.Outcome{Reply: maskReply(h.Settings().Redactor(), reply), Failure: nodeagent.NewFailure(err, h.redact)})
	release()
	<-t.released
	return nil, nil
}

// hold keeps the job from ending until release is called. It reports false if that comes too late.
func (t *turn) hold() (ok bool) {
	t.host.locked(func() {
		if ok = t.holds > 0; ok {
			t.holds++
		}
	})
	return ok
}

func (t *turn) release() {
	t.host.locked(func() {
		if t.holds--; t.holds == 0 {
			delete(t.host.turns, t.id)
			close(t.released)
		}
	})
}

func (t *turn) answer(ctx context.Context) (reply adapters.Reply, err error) {
	if t.request.Late != "" {
		return t.listen(ctx)
	}
	err = t.host.Agents.Use(t.request.Profile, func(p *profiles.Profile, agent adapters.Agent) (err error) {
		reply, err = t.ask(ctx, p, agent, p.Script != "")
		return err
	})
	return reply, err
}

// listen answers with what a process has begun to do by itself.
func (t *turn) listen(ctx context.Context) (adapters.Reply, error) {
	var w lateWork
	t.host.locked(func() {
		w = t.host.late[t.request.Late]
		delete(t.host.late, t.request.Late)
	})
	if w.process == nil {
		return adapters.Reply{}, errLateGone
	}
	t.conversation = w.process.startedBy.conversation
	return t.ask(ctx, w.process.profile, w.agent, w.process.usesMeter.Load()) // Such work is heard of only after its first call.
}

// ask gives the agent the turn, with functions that lead to the gateway. counted is for nodeagent.Account.
func (t *turn) ask(ctx context.Context, p *profiles.Profile, agent adapters.Agent, counted bool) (adapters.Reply, error) {
	h := t.host
	h.locked(func() { h.open[t.conversation] = t })
	defer h.locked(func() {
		if h.open[t.conversation] == t {
			delete(h.open, t.conversation)
		}
	})
	t.job.Send(nodeagent.AccountEvent, nodeagent.Account{Address: publicAddress(p.URL), Model: p.Model, Counted: counted})

	out := &output{turn: t}
	asked := t.request.Turn()
	asked.Tools = t.tools(func() *turn { return t })
	asked.Lease = func(ctx context.Context) (adapters.Lease, error) { return t.lease(ctx, p) }
	asked.Proceed = func(sofar adapters.Usage) error { return t.job.Call(ctx, nodeagent.ProceedCall, sofar, nil) }
	asked.Progress, asked.ShowPlan = out.progress, out.showPlan
	if t.request.FollowUps {
		asked.FollowUps = t.followUps
	}
	if p.Metered {
		var seen pacer
		defer h.Meter.Watch(t.actor(), p.ID, func(refusal error) {
			if refusal == nil && seen.due("") {
				t.job.Send(nodeagent.MeteredEvent, nil)
			}
		})()
	}
	return agent.Answer(ctx, asked, out)
}

// followUps is the turn's Turn.FollowUps.
func (t *turn) followUps(ctx context.Context, steer adapters.Steer) {
	if steer == nil {
		t.job.Send(nodeagent.NoSteeringEvent, nil)
		return
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() { _ = t.job.Call(ctx, nodeagent.FollowUpsCall, nil, nil) }) // It ends with ctx.
	for ctx.Err() == nil {
		m, err := t.job.Next(ctx)
		if err != nil {
			return
		}
		var lines []adapters.Line
		if err := m.Decode(&lines); m.IsCall() {
			m.Reply(err == nil && m.Name == nodeagent.SteerCall && steer(lines), err)
		}
	}
}

// publicAddress leaves out the parts of a URL that may hold a secret.
func publicAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
