package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/adapters"
	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// Post sends something under a profile's name, or says why not. The error wraps
// work.ErrHalted if a HALT is the reason.
//
// For a Message or a Copy it returns once the post is stored, and Await tells the
// rest. For Progress it waits until the post is sent or given up. For a
// BotMessage it waits too, and returns the message; if ctx ends first the post
// is dropped, and a *chat.Refusal is Postern's or Discord's final no.
func (g *Gateway) Post(ctx context.Context, r work.PostRequest) (chat.ID, error) {
	switch r.Kind {
	case work.Progress:
		return 0, g.scheduler.workers.postProgress(ctx, r)
	case work.BotMessage:
		return g.postBotMessage(ctx, r)
	}
	if r.Text = strings.TrimSpace(r.Text); r.Text == "" && len(r.Files) == 0 || len(r.Text) > adapters.MaxReply {
		return 0, errors.New("the text is empty or over 1 MiB")
	}
	return 0, g.core.once(ctx, cmp.Or(r.Key, newID()), func(ctx context.Context, c *change, id string) (refusal, _ error) {
		return c.postMessage(ctx, id, r)
	})
}

func (g *Gateway) postBotMessage(ctx context.Context, r work.PostRequest) (chat.ID, error) {
	key := newID()
	err := g.core.once(ctx, key, func(ctx context.Context, c *change, id string) (refusal, _ error) {
		return g.scheduler.bots.post(ctx, c, id, r)
	})
	var t record.Turn
	if err == nil {
		t, err = g.core.await(ctx, work.TurnID(key))
	}
	if ctx.Err() != nil {
		_, _ = g.Stop(context.WithoutCancel(ctx), work.TurnID(key), "its bot stopped waiting") // At worst it is posted.
	}
	if err == nil && t.State != record.Replied {
		err = &chat.Refusal{Reason: fmt.Sprintf("the post is %s: %s", t.State, t.Detail)}
	}
	return t.Posted, err
}

// postMessage adds a Message or a Copy as the turn id, or returns why not.
func (c *change) postMessage(ctx context.Context, id string, r work.PostRequest) (refusal, err error) {
	t, refusal, err := c.admitPost(ctx, id, r, true)
	if t == nil {
		return refusal, err
	}
	c.masked = slices.Clone(r.Masked)
	var parts []chat.Post
	switch p := c.profile(r.Profile); {
	case r.Mail != nil:
		parts = []chat.Post{{As: personaOf(p), Text: r.Text, Files: postFiles(r.Files), Mail: r.Mail}}
	case r.NoPing:
		parts = c.splitQuietly(p, r.Text, r.Files, r.Buttons)
	default:
		parts = c.split(p, r.Text, r.Files)
		parts[len(parts)-1].Buttons = r.Buttons
	}
	parts[0].Title = r.Title
	c.post(*t, parts)
	if r.Notice != "" {
		c.notify(chat.Post{Channel: r.Actor.Channel, Text: r.Notice})
	}
	return nil, nil
}

// admitPost charges a request to its chain and returns its turn, which is yet to be added
// to c, or else nil and why not. With hold, a request that is over a budget waits for Continue.
func (c *change) admitPost(ctx context.Context, id string, r work.PostRequest, hold bool) (_ *record.Turn, refusal, err error) {
	k, request := c.core, admit.Request{Kind: admit.Post}
	if request.Profile, refusal = c.visibleProfile(r.Profile); refusal != nil {
		return nil, refusal, nil
	}
	from, refusal, err := k.originOf(ctx, r.Actor, r.Turn)
	if refusal != nil || err != nil {
		return nil, refusal, err
	}
	request.Cause, request.Chain = from.turn, from.chain
	if r.Mail != nil {
		r.Channel = cmp.Or(request.Cause.Channel, r.Actor.Channel) // Where a HALT stops the mail, and a failure is told.
	}
	t := newPostTurn(id, r, request.Chain)
	if request.Channel = r.Channel; r.Kind == work.Copy {
		request.Kind, t.Mode = admit.Copy, record.Copy
	} else {
		t.Started = time.Now() // This counts it against the hourly budget.
	}
	verdict, err := k.admitCounted(ctx, c.view, request)
	if err != nil || !verdict.Admitted() {
		if refusal = c.refusal(request, verdict); err == nil && hold && verdict.Refusal == admit.OverBudget {
			refusal, err = c.holdPost(ctx, r, t, request.Chain, verdict.Rule, refusal)
		}
		return nil, refusal, err
	}
	request.Chain.Breaker = verdict.Breaker
	c.putChain(request.Chain)
	return &t, nil, nil
}

// newPostTurn returns the turn that carries a request through the outbox.
func newPostTurn(id string, r work.PostRequest, chain record.Chain) record.Turn {
	return record.Turn{
		ID: id, Chain: chain.ID, Profile: r.Profile, Channel: r.Channel, Mode: record.Unprompted,
		By: chat.Author{Kind: chat.Profile, Profile: r.Profile}, Attempts: 1, Reply: r.Text,
	}
}
