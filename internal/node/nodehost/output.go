package nodehost

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/adapters"
	"postern/internal/node/nodeagent"
	"postern/internal/secret"
	"postern/internal/work"
)

// An output sends the gateway what an agent shows and asks.
type output struct {
	*turn
	progressed pacer

	mu sync.Mutex
	// A secret may be split between two drafts. So raw keeps the text since the last point that no secret
	// can span, and sent what the gateway has been given of that.
	raw, sent string
}

func (o *output) Draft(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.raw += text
	safe := o.host.Settings().Redactor().Partial(o.raw)
	if more, ok := strings.CutPrefix(safe, o.sent); ok && more != "" {
		o.job.Send(nodeagent.DraftEvent, more)
		o.sent = safe
	}
	if o.sent == o.raw && strings.HasSuffix(o.raw, "\n") {
		o.raw, o.sent = "", ""
	}
}

func (o *output) Status(text string) { o.job.Send(nodeagent.StatusEvent, o.host.redact(text)) }

func (o *output) Approve(ctx context.Context, a adapters.Approval) (choice string) {
	a.Title, a.Detail, a.Choices = o.host.redact(a.Title), o.host.redact(a.Detail), slices.Clone(a.Choices)
	for i, c := range a.Choices {
		a.Choices[i].Label = o.host.redact(c.Label)
	}
	_ = o.job.Call(ctx, nodeagent.ApproveCall, a, &choice) // No choice was made.
	return choice
}

func (o *output) showPlan(plan []adapters.PlanStep) {
	plan = slices.Clone(plan)
	for i, step := range plan {
		plan[i].Text = o.host.redact(step.Text)
	}
	o.job.Send(nodeagent.PlanEvent, plan)
}

func (o *output) progress(tool string) {
	if o.progressed.due(tool) {
		o.job.Send(nodeagent.ProgressEvent, o.host.redact(tool))
	}
}

// signEvery is how often a sign of work that says nothing new is passed on.
const signEvery = 250 * time.Millisecond

// A pacer thins out signs of work, which may come with every token. Any goroutine may use it.
type pacer struct {
	mu   sync.Mutex
	last string
	at   time.Time
}

func (p *pacer) due(sign string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sign == p.last && time.Since(p.at) < signEvery {
		return false
	}
	p.last, p.at = sign, time.Now()
	return true
}

// maskReply masks the node's secrets, which the gateway does not know, and adds a note that names them.
func maskReply(r secret.Redactor, reply adapters.Reply) adapters.Reply {
	var masked []string
	if reply = work.RedactReply(r.Noting(&masked), reply); len(masked) > 0 {
		reply.Notes = append(reply.Notes, "it wrote a secret, which its node masked: "+strings.Join(masked, ", "))
	}
	return reply
}
