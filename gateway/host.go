package gateway

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"postern/adapters"
	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// A host is the work.Host of one worker's turn.
type host struct {
	*workerExecutor
	request work.Request
	guarded context.Context // The turn's own context, by which the gate knows it.
}

func (h *host) turn(ctx context.Context) (record.Turn, error) {
	return h.withTurn(ctx, h.request.ID, func(*change, record.Turn) {})
}

// lead returns the message that the turn's thread is opened on, or zero.
func (h *host) lead(ctx context.Context) (chat.ID, error) {
	return record.OrZero(h.store.Slot(ctx, progressSlot(h.request.ID, work.LeadKey, 0)))
}

func (h *host) Post(ctx context.Context, r work.PostRequest) error {
	if r.Profile == "" {
		r.Name = h.request.Profile.Name // In case a reload has broken the profile.
	}
	if r.Turn = h.request.ID; r.Key != work.LeadKey {
		return h.postProgress(ctx, r)
	}
	t, err := h.turn(ctx)
	if err != nil || !t.Activity.Moved {
		return err
	}
	lead, err := h.lead(ctx)
	if lead == 0 {
		return err
	}
	if t.Channel.ID == lead { // A thread has the id of the message that it is opened on.
		r.Channel = t.Channel.ParentChannel()
	}
	return h.postProgress(ctx, r)
}

func (h *host) OpenThread(ctx context.Context, spec work.Thread) (chat.Channel, error) {
	t, err := h.turn(ctx)
	if err != nil || t.Activity.Moved || spec.In.ID == 0 {
		return t.Channel, err
	}
	if err := h.postProgress(ctx, work.PostRequest{Turn: t.ID, Channel: spec.In, Key: work.LeadKey, Text: spec.Lead, Buttons: spec.Buttons}); err != nil {
		return t.Channel, err
	}
	lead, err := h.lead(ctx)
	if lead == 0 {
		return t.Channel, cmp.Or(err, fmt.Errorf("%s cannot post in %s; the log says why", h.request.Profile.Name, spec.In.Label()))
	}
	to := spec.In
	if to.Forum || h.channel(to.ID).Forum { // The lead has opened the thread.
		to = to.Thread(lead, spec.Title)
	} else if to.Parent == 0 && to.Guild != 0 {
		to = h.threadOn(lead, to, cmp.Or(strings.TrimSpace(spec.Title), h.request.Profile.Name))
		if err := h.chat.OpenThread(ctx, to); err != nil {
			return t.Channel, fmt.Errorf("open a thread in %s: %w", spec.In.Label(), err)
		}
	}
	_, err = h.withTurn(ctx, t.ID, func(c *change, t record.Turn) {
		moved := *t.Activity
		moved.Moved, moved.Detached = true, spec.Detached
		t.Channel, t.Activity = to, &moved
		c.putTurn(t, record.Running, "")
		c.after(func() { h.gate.move(h.guarded, t.HaltScope()) })
	})
	return to, err
}

func (h *host) Consult(ctx context.Context, p *profiles.Profile, turn adapters.Turn) (reply adapters.Reply, _ error) {
	err := h.as(ctx, p, chat.CouncilWork, func(ctx context.Context) (err error) {
		h.reap(h.agents, p.ID, turn.ID) // A killed process may have asked this already, under another turn.
		h.consulted.Store(&turn, p.ID)
		defer h.consulted.Delete(&turn)
		turn.Lease = h.leaseFor(ctx)
		reply, err = h.agents.For(p).Answer(ctx, turn, adapters.Discard{})
		return err
	})
	r := readReply(reply)
	if r.attachMedia(h.agents, p, chat.Actor{Kind: chat.CouncilWork}); r.ToolCall || r.Reasoned { // Its caller would take an empty reply for silence.
		err = cmp.Or(err, r.failure())
	}
	reply.Text, reply.Files, reply.Notes, reply.Silent = r.Text, r.files, r.notes, r.Silent
	// An answer goes on to other providers, to GitHub and into the worker's tables.
	var masked []string
	if reply = work.RedactReply(h.redactor().Noting(&masked), reply); err == nil {
		err = h.reportMasked(ctx, h.request.ID, p.ID, masked)
	}
	return reply, err
}

func (h *host) Probe(ctx context.Context, p *profiles.Profile) error {
	switch refused, err := h.spend(ctx, "probe "+p.ID, []*profiles.Profile{p}, func(*change, *work.RefusedError) {}); {
	case err != nil:
		return err
	case refused != nil && refused.Rule != "":
		return nil
	}
	return h.as(ctx, p, chat.ProbeWork, func(ctx context.Context) error {
		if prober, ok := h.agents.(leasingProber); ok {
			return prober.ProbeUnderLease(ctx, p, h.leaseFor(ctx))
		}
		return h.agents.ProbeWithFallbacks(ctx, p)
	})
}

// leaseFor returns the Turn.Lease of the profile that ctx, which comes from as, is for.
func (h *host) leaseFor(ctx context.Context) func(context.Context) (adapters.Lease, error) {
	return h.leaseForCall(ctx, work.ActorOf(ctx), &waiter{person: h.request.By.Kind == chat.Person})
}

// as runs fn inside the gate as another profile's work, if that is admitted.
func (h *host) as(ctx context.Context, p *profiles.Profile, kind chat.WorkKind, fn func(context.Context) error) error {
	member := h.request.Actor
	member.Profile, member.Kind = p.ID, kind
	ctx = work.WithActor(ctx, member)
	ctx, cancel := h.gate.enter(ctx, p.ID, chat.Channel{})
	defer cancel(nil)
	v, r := h.view(), admit.Request{Kind: admit.Consult, Profile: p, Chain: chainFor(member)}
	if err := v.refusal(r, h.admit(v, r)); err != nil {
		return err
	}
	return h.panics.Catch("turn", func() error { return fn(ctx) })
}

func (h *host) Download(ctx context.Context, a chat.Attachment, limit int64) ([]byte, error) {
	return h.chat.Download(ctx, a, limit)
}
