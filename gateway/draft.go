package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/adapters"
	"postern/gateway/internal/loop"
	"postern/internal/answer"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/profiles"
)

const (
	// Typing is shown from typingDelay on, so that quick turns spend no request on it.
	typingDelay = 150 * time.Millisecond
	typingEvery = 8 * time.Second
	// A draft is brought up to date every draftEvery at first, and ever more
	// rarely as the turn goes on, down to draftRarest.
	draftEvery  = time.Second
	draftRarest = 5 * time.Second
	// maxDraft is where a draft stops growing, since the reply will be a file.
	maxDraft     = maxParts * chat.MaxText
	statusLength = 80
)

// An output takes what a running turn's agent shows and asks.
type output struct {
	view
	executor *agentExecutor
	profile  *profiles.Profile
	turn     string
	retry    chat.Button // For an approval that expires.
	channel  chat.Channel
	tools    *toolLog
	hide     func() // Ends show. Only the turn's goroutine uses it.
	unopened bool   // Its model's reasoning may lack an opening tag.
	planText string // The checklist as it was last queued. Only the loop uses it.

	mu     sync.Mutex
	text   strings.Builder // As the agent wrote it.
	status string
	plan   []adapters.PlanStep
	shown  bool // A draft has been rendered, which must not outlast what it shows.
}

// A model is what answers for a profile, as far as the settings tell.
type model struct{ profile, url, name string }

func modelOf(p *profiles.Profile) model { return model{p.ID, p.URL, p.Model} }

// finish reads the turn's whole reply, with the files that are to be posted, and learns from it for later drafts.
func (o *output) finish(t record.Turn, reply adapters.Reply) response {
	r := readReply(reply)
	if r.Unopened {
		o.executor.unopened.Store(modelOf(o.profile), true)
	}
	if !o.keepsReply(t, o.profile, r) {
		r.attachMedia(o.executor.agents, o.profile, chat.Actor{Kind: chat.TurnWork, Channel: o.channel})
	}
	return r
}

func (o *output) Draft(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Len() < adapters.MaxReply {
		o.text.WriteString(text)
	}
	if strings.TrimSpace(text) != "" {
		o.status = ""
	}
}

func (o *output) Status(text string) {
	o.tools.add(text)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.status = text
}

// render returns the message that shows the turn so far, or "" for none. Of a
// reply that will take several messages, it shows the last.
func (o *output) render(r secret.Redactor) string {
	o.mu.Lock()
	text, status, shown := o.text.String(), o.status, o.shown
	o.mu.Unlock()
	if !o.profile.Stream {
		text = ""
	}
	text = answer.Draft(text, o.unopened)
	text = strings.TrimSpace(r.Partial(strings.ToValidUTF8(text[:min(len(text), maxDraft)], "")))
	if text == "" && status == "" && !shown {
		return ""
	}
	o.mu.Lock()
	o.shown = shown || text != ""
	o.mu.Unlock()
	status = markdown.Clip(r.Redact(cmp.Or(status, "Writing…")), statusLength)
	footer := "-# " + markdown.Escape(status)
	parts := markdown.Split(markdown.CloseSpoiler(markdown.WithoutTables(text)), chat.MaxText-len(footer)-1)
	if len(parts) == 0 {
		return footer
	}
	return parts[len(parts)-1] + "\n" + footer
}

// show keeps people informed until ctx ends: by typing, and then by a draft.
func (o *output) show(ctx context.Context) {
	if !loop.Sleep(ctx, typingDelay) {
		return
	}
	e, began := o.executor, time.Now()
	e.loop.Go(func() { o.showTyping(ctx) })
	for loop.Sleep(ctx, min(draftEvery+time.Since(began)/20, draftRarest)) {
		var masked []string
		if text := o.render(e.redactor().Noting(&masked)); text != "" || len(o.currentPlan()) > 0 {
			_ = e.loop.Submit(ctx, loop.Task{Step: e.step(func(_ context.Context, c *change) error {
				c.masked = slices.Clone(masked)
				if t := e.queue.open[o.turn]; t != nil && t.State == record.Running {
					o.queuePlan(c, t.Turn)
				}
				o.queueDraft(c, text)
				return nil
			})})
		}
	}
}

func (o *output) showTyping(ctx context.Context) {
	for {
		// A refusal needs no report here: if replies are refused too, they will say so.
		_, refused := errors.AsType[*chat.Refusal](o.executor.chat.Typing(ctx, o.channel, o.profile.ID))
		if refused || !loop.Sleep(ctx, typingEvery) {
			return
		}
	}
}

// queueDraft adds a draft, unless it would stand in the way of another post.
func (o *output) queueDraft(c *change, text string) {
	e := o.executor
	t := e.queue.open[o.turn]
	if text == "" || t == nil || t.State != record.Running || t.draftFailed || t.draftText == text || !e.outbox.Idle(o.channel.ID) {
		return
	}
	if !t.Drafted {
		drafted := t.Turn
		drafted.Drafted, drafted.Channel, drafted.OpensThread = true, o.channel, false
		c.putTurn(drafted, record.Running, "")
	}
	c.putPost(record.Post{Turn: t.ID, Aside: true, Slot: t.ID, Post: chat.Post{
		Key: newID(), Channel: o.channel, As: personaOf(o.profile), Text: text, Draft: true,
	}}, record.Queued)
}

// withdrawDraft adds the deletion of a turn's draft.
func (c *change) withdrawDraft(t *record.Turn) {
	t.Drafted = false
	c.putPost(record.Post{Turn: t.ID, Aside: true, Slot: t.ID, Post: chat.Post{
		Key: newID(), Channel: t.Channel, As: chat.Persona{Profile: t.Profile, Name: t.Profile}, Remove: true,
	}}, record.Queued)
}
