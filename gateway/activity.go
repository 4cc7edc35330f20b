package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// threadTitleLength is within Discord's 100.
const threadTitleLength = 80

// RegisterWorker has a worker answer for the profiles of an adapter. It must be called before Run.
func (g *Gateway) RegisterWorker(adapter string, w work.Worker) { g.staff[adapter] = w }

// startActivity has a worker take up t, once c is stored.
func (g *Gateway) startActivity(ctx context.Context, c *change, v view, t record.Turn, chain record.Chain) error {
	m, err := record.OrZero(g.store.Message(ctx, t.Message))
	if err != nil {
		return err
	}
	asked := []chat.Message{m.Message}
	if err := g.completeQuotes(ctx, asked); err != nil {
		return err
	}
	request := work.Request{
		ID: t.ID, Profile: v.Get(t.Profile), Text: v.Readable(m.Message, v.dir), Payload: m.Payload, Attachments: asked[0].Attachments,
		Addressed: slices.ContainsFunc(m.Decisions, func(d chat.Decision) bool { return d.Profile == t.Profile && d.Reason == chat.Addressed }),
		By:        t.By, Starter: chain.Starter, From: t.Activity.From, At: t.Message,
	}
	g.launch(ctx, c, t, func(ctx context.Context) conclusion {
		result, err := g.staff[t.Activity.Adapter].Work(ctx, request, &host{g, request, ctx, t.Attempts > 0})
		if err = cmp.Or(context.Cause(ctx), err); errors.Is(err, errShutdown) {
			return nil
		}
		return func(c *change, t record.Turn) { g.concludeActivity(c, t, request, result, err) }
	})
	return nil
}

func (g *Gateway) concludeActivity(c *change, t record.Turn, request work.Request, result work.Result, err error) {
	v := g.view()
	switch {
	case err != nil:
		g.fail(c, v, t, err)
	case result.Text == "" && len(result.Files) == 0:
		c.putTurn(t, record.Silent, "")
	case t.Channel.ID == 0:
		t.Reply = result.Text
		c.putTurn(t, record.Replied, "")
	default:
		t.Reply = result.Text
		var ping []chat.ID
		if person := cmp.Or(personID(request.By), personID(request.Starter)); result.Ping && person != 0 {
			ping = []chat.ID{person}
		}
		parts := v.quietParts(request.Profile, mentions(ping)+result.Text, result.Files, result.Buttons)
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

// quietParts is like parts, for text that is to notify nobody.
func (v view) quietParts(p *profiles.Profile, text string, files []adapters.File, buttons []chat.Button) []chat.Post {
	parts := v.parts(p, text, files)
	for i := range parts {
		parts[i].Ping = nil
	}
	parts[len(parts)-1].Buttons = buttons
	return parts
}

// tellWorkers reports the activities that a stored change has ended.
func (g *Gateway) tellWorkers(turns []record.Turn) {
	for _, t := range turns {
		if t.Activity != nil && !t.State.Open() {
			g.workers.Go(func() { g.staff[t.Activity.Adapter].Ended(t.ID, work.OutcomeOf(t)) })
		}
	}
}

// A host serves one activity.
type host struct {
	gateway *Gateway
	request work.Request
	pass    context.Context // The activity's, in the gate.
	resumed bool            // An earlier process had begun it.
}

// with runs fn on the loop, with the activity's turn, and commits what it adds to c.
func (h *host) with(ctx context.Context, fn func(c *change, t record.Turn)) (record.Turn, error) {
	g := h.gateway
	t, err := call(ctx, g, func(ctx context.Context) (record.Turn, error) {
		o, c := g.queue.open[h.request.ID], &change{}
		if o == nil || o.State != record.Running {
			return record.Turn{}, nil
		}
		fn(c, o.Turn)
		return o.Turn, g.commit(ctx, c)
	})
	if err == nil && t.ID == "" {
		err = errHalted
	}
	return t, err
}

func (h *host) Post(ctx context.Context, r work.PostRequest) error {
	if r.Key == work.LeadKey {
		return h.replaceLead(ctx, r)
	}
	return h.sayIn(ctx, chat.Channel{}, r)
}

func (h *host) replaceLead(ctx context.Context, r work.PostRequest) error {
	t, err := h.with(ctx, func(*change, record.Turn) {})
	if err != nil || !t.Activity.Moved {
		return err
	}
	lead, err := record.OrZero(h.gateway.store.Slot(ctx, h.slot(work.LeadKey, 0)))
	if err != nil || lead == 0 {
		return err
	}
	in := t.Channel
	if in.ID == lead { // A thread has the id of the message that it is opened on.
		in = chat.Channel{ID: in.Parent, Guild: in.Guild, Name: in.ParentName}
	}
	return h.sayIn(ctx, in, r)
}

// sayIn posts in a channel or, given none, in the activity's.
func (h *host) sayIn(ctx context.Context, in chat.Channel, r work.PostRequest) error {
	g := h.gateway
	as := h.request.Profile
	if r.Profile != "" {
		as = cmp.Or(g.view().Get(r.Profile), &profiles.Profile{ID: r.Profile, Name: r.Name})
	}
	parts := g.view().quietParts(as, r.Text, r.Files, r.Buttons)
	posts := make([]record.Post, len(parts))
	_, err := h.with(ctx, func(c *change, t record.Turn) {
		if in = cmp.Or(in, t.Channel); in.ID == 0 {
			return
		}
		for i, part := range parts {
			part.Key, part.Channel = newID(), in
			posts[i] = record.Post{Post: part, Turn: t.ID, Aside: true}
			if r.Key != "" {
				posts[i].Slot = h.slot(r.Key, i)
			}
			c.putPost(posts[i], record.Queued)
		}
	})
	if err != nil {
		return err
	}
	return g.until(ctx, func() bool { return !g.outbox.holds(posts[len(posts)-1]) })
}

func (h *host) slot(name string, part int) string {
	return h.request.ID + "/" + name + "/" + strconv.Itoa(part)
}

func (h *host) OpenThread(ctx context.Context, spec work.Thread) (chat.Channel, error) {
	g := h.gateway
	t, err := h.with(ctx, func(*change, record.Turn) {})
	if err != nil || t.Activity.Moved || spec.In.ID == 0 {
		return t.Channel, err
	}
	if err := h.sayIn(ctx, spec.In, work.PostRequest{Key: work.LeadKey, Text: spec.Lead, Buttons: spec.Buttons}); err != nil {
		return t.Channel, err
	}
	lead, err := record.OrZero(g.store.Slot(ctx, h.slot(work.LeadKey, 0)))
	if err != nil || lead == 0 {
		return t.Channel, cmp.Or(err, fmt.Errorf("%s cannot post in %s; the log says why", h.request.Profile.Name, spec.In.Label()))
	}
	to := spec.In
	if to.Parent == 0 && to.Guild != 0 {
		to = threadOn(lead, to, cmp.Or(strings.TrimSpace(spec.Title), h.request.Profile.Name))
		if err := g.chat.OpenThread(ctx, to); err != nil {
			return t.Channel, fmt.Errorf("open a thread in %s: %w", spec.In.Label(), err)
		}
	}
	_, err = h.with(ctx, func(c *change, t record.Turn) {
		moved := *t.Activity
		moved.Moved, moved.Detached = true, spec.Detached
		t.Channel, t.Activity = to, &moved
		c.putTurn(t, record.Running, "")
		c.after(func() { g.gate.move(h.pass, t.HaltScope()) })
	})
	return to, err
}

// threadOn describes the thread that a message would get.
func threadOn(message chat.ID, in chat.Channel, title string) chat.Channel {
	return chat.Channel{ID: message, Guild: in.Guild, Parent: in.ID, ParentName: in.Name, Name: markdown.Clip(title, threadTitleLength)}
}

func (h *host) Consult(ctx context.Context, p *profiles.Profile, turn adapters.Turn) (reply adapters.Reply, _ error) {
	err := h.reach(ctx, p, func(ctx context.Context) (err error) {
		if h.resumed {
			h.gateway.reap(p.ID, turn.ID)
		}
		reply, err = h.gateway.agents.For(p).Answer(ctx, turn, adapters.Discard{})
		return err
	})
	return reply, err
}

func (h *host) Probe(ctx context.Context, p *profiles.Profile) error {
	return h.reach(ctx, p, func(ctx context.Context) error { return h.gateway.agents.ProbeWithFallbacks(ctx, p) })
}

// reach runs fn inside the gate as another profile's work, if that profile may do any.
func (h *host) reach(ctx context.Context, p *profiles.Profile, fn func(context.Context) error) error {
	g, v := h.gateway, h.gateway.view()
	ctx, cancel := g.gate.enter(ctx, p.ID, chat.Channel{})
	defer cancel(nil)
	if slices.ContainsFunc(g.gate.inForce(), func(halt record.Halt) bool { return halt.Covers(p.ID, chat.Channel{}) }) {
		return errHaltedFor(p)
	}
	if starter := h.request.Starter; !v.Allows(p, starter, v.dir) {
		return fmt.Errorf("%s does not allow %s, who started this; see its DISCORD_ALLOWED_USERS and DISCORD_ALLOWED_BOTS", p.Name, starter.Name)
	}
	return fn(ctx)
}

func (h *host) Download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error) {
	return h.gateway.chat.Download(ctx, a, limit)
}
