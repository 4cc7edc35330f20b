package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// maxWorkerAttempts is how many processes may take up one worker's turn. It is
// generous, since a long run goes on through upgrades and reboots.
const maxWorkerAttempts = 20

// The workerExecutor has a feature's work.Worker do a turn.
type workerExecutor struct {
	*core
	agents  Agents                 // For the profiles that workers consult.
	workers map[string]work.Worker // By adapter.
}

// RegisterWorker has a worker answer for the profiles of an adapter. It must be called before Run.
func (g *Gateway) RegisterWorker(adapter string, w work.Worker) {
	g.scheduler.workers.workers[adapter] = w
}

func (e *workerExecutor) serves(p *profiles.Profile) bool { return e.workers[p.Adapter] != nil }

// interrupted kills nothing, since a worker knows how far it got and goes on from there.
func (e *workerExecutor) interrupted(t record.Turn) error {
	return takeUpAgain(t)
}

// takeUpAgain is the restart rule for a turn whose work goes on without Postern, as a worker's does and one on a node.
func takeUpAgain(t record.Turn) error {
	if t.Attempts >= maxWorkerAttempts {
		return fmt.Errorf("it was interrupted by %d restarts of Postern and may be their cause, so it is not taken up again", t.Attempts)
	}
	return nil
}

// checkAdapter returns an error if a turn was queued for another worker, or none, than its profile has now.
func (e *workerExecutor) checkAdapter(t record.Turn, p *profiles.Profile) error {
	if (t.Kind() == record.WorkerTurn) != e.serves(p) || t.Activity != nil && t.Activity.Adapter != p.Adapter {
		return fmt.Errorf("its AGENT_ADAPTER has changed to %s since this was asked; ask again", p.Adapter)
	}
	return nil
}

func (e *workerExecutor) prepare(ctx context.Context, s start) (job, error) {
	t := s.turn
	m, err := record.OrZero(e.store.Message(ctx, t.Message))
	if err != nil {
		return nil, err
	}
	request := work.Request{
		ID: t.ID, Profile: s.Get(t.Profile), Text: s.Readable(m.Message, s.dir), Payload: m.Payload,
		Addressed: slices.ContainsFunc(m.Decisions, func(d chat.Decision) bool { return d.Profile == t.Profile && d.Reason == chat.Addressed }),
		By:        t.By, Starter: s.chain.Starter, Actor: actorOf(t, s.chain), From: t.Activity.From, At: t.Message,
	}
	request.Attachments, err = prompt.Attachments(ctx, e.store, m.Message)
	return func(ctx context.Context) (conclusion, error) {
		if t.Attempts == 1 { // Work that is taken up again has begun, and meets a limit at its next model call.
			if err := e.admitSpending(ctx, admit.Request{Kind: admit.Spend}, request.Actor, t.Profile); err != nil {
				return nil, err
			}
		}
		result, err := e.workers[t.Activity.Adapter].Work(ctx, request, &host{e, request, ctx})
		if err == nil && result.Limit != nil {
			err = e.reportLimit(ctx, t.ID, result.Limit)
		}
		return func(c *change, t record.Turn) { c.result(t, request, result) }, err
	}, err
}

// reportLimit holds the chain of a worker's turn that a limit on spending has ended.
func (e *workerExecutor) reportLimit(ctx context.Context, turn string, limit *work.LimitError) error {
	_, err := updateRetrying(ctx, e.core, func(ctx context.Context, c *change) (none struct{}, _ error) {
		if o := e.queue.open[turn]; o != nil {
			return none, c.tripAtLimit(ctx, o.Turn, limit)
		}
		return none, nil
	})
	return err
}

// result adds a worker's result.
func (c *change) result(t record.Turn, request work.Request, result work.Result) {
	c.masked = slices.Clone(result.Masked)
	switch t.Reply = result.Text; {
	case result.Text == "" && len(result.Files) == 0:
		c.putTurn(t, record.Silent, "")
	case t.Channel.ID == 0:
		c.putTurn(t, record.Replied, "")
	default:
		var ping []chat.ID
		if person := cmp.Or(personID(request.By), personID(request.Starter)); result.Ping && person != 0 {
			ping = []chat.ID{person}
		}
		parts := c.splitQuietly(request.Profile, mentions(ping)+result.Text, result.Files, result.Buttons)
		parts[0].Ping = ping
		c.post(t, parts)
	}
}

func personID(a chat.Author) chat.ID {
	if a.Kind != chat.Person {
		return 0
	}
	return a.ID
}

// withTurn commits what build adds to c for a worker's running turn, and returns
// that turn. It waits for a failing store. A turn that has ended gives work.ErrHalted.
func (e *workerExecutor) withTurn(ctx context.Context, turn string, build func(c *change, t record.Turn)) (record.Turn, error) {
	t, err := loop.Call(ctx, e.loop, func(ctx context.Context) (record.Turn, error) {
		o := e.queue.open[turn]
		if o == nil || o.State != record.Running || o.Kind() != record.WorkerTurn {
			return record.Turn{}, nil
		}
		c := e.newChange()
		build(c, o.Turn)
		return o.Turn, c.commit(ctx)
	})
	if err == nil && t.ID == "" {
		err = work.ErrHalted
	}
	return t, err
}

// postProgress posts for a worker's turn, in r.Channel or else in the turn's, and
// waits until the post is sent or given up.
func (e *workerExecutor) postProgress(ctx context.Context, r work.PostRequest) error {
	var last record.Post
	_, err := e.withTurn(ctx, r.Turn, func(c *change, t record.Turn) {
		as, in := c.profile(cmp.Or(r.Profile, t.Profile)), cmp.Or(r.Channel, t.Channel)
		if r.Name != "" && c.Get(as.ID) == nil {
			as.Name = r.Name
		}
		if in.ID == 0 {
			return
		}
		for i, part := range c.splitQuietly(as, r.Text, r.Files, r.Buttons) {
			part.Key, part.Channel = newID(), in
			if last = (record.Post{Post: part, Turn: t.ID, Aside: true}); r.Key != "" {
				last.Slot = progressSlot(t.ID, r.Key, i)
			}
			c.replacePost(last) // A worker repeats its keyed posts after each restart, and they must not pile up in the outbox.
		}
	})
	if err != nil {
		return err
	}
	err = e.loop.WaitFor(ctx, func() <-chan struct{} {
		if e.outbox.Holds(last) {
			return e.outbox.Settled.Changed()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return e.reportMasked(ctx, r.Turn, r.Profile, r.Masked) // Only now, or the notice would overtake the post.
}

// reportMasked tells operators of secrets that were masked in a worker's turn.
// Without a profile, the worker's own wrote them.
func (e *workerExecutor) reportMasked(ctx context.Context, turn, profile string, names []string) (err error) {
	if len(names) > 0 {
		_, err = e.withTurn(ctx, turn, func(c *change, t record.Turn) {
			c.leaks = []leak{{t.ID, cmp.Or(profile, t.Profile), t.Channel, slices.Clone(names)}}
		})
	}
	return err
}

func progressSlot(turn, key string, part int) string {
	return turn + "/" + key + "/" + strconv.Itoa(part)
}
