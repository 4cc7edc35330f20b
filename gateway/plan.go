package gateway

import (
	"fmt"
	"strings"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
)

const (
	maxPlanSteps   = 12
	planStepLength = 120
)

// ShowPlan is the turn's Turn.ShowPlan.
func (o *output) ShowPlan(steps []adapters.PlanStep) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.plan = steps
}

func (o *output) currentPlan() []adapters.PlanStep {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.plan
}

// queuePlan adds the turn's checklist if that has changed. It is a notice, so it wakes nobody and stays out of prompts.
func (o *output) queuePlan(c *change, t record.Turn) {
	steps := o.currentPlan()
	if len(steps) == 0 || t.Mode == record.Quiet || o.channel.ID == 0 {
		return
	}
	if text := c.renderPlan(t.Profile, steps); text != o.planText {
		c.replacePost(record.Post{Slot: t.ID + "/plan", Post: chat.Post{Key: newID(), Channel: o.channel, Text: text}})
		c.after(func() { o.planText = text })
	}
}

// renderPlan returns a checklist. Of a long plan it leaves out first the steps that are done, and then the last ones.
func (v view) renderPlan(profile string, steps []adapters.PlanStep) string {
	done := 0
	for _, s := range steps {
		if s.Done {
			done++
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "📋 %s's plan: %d of %d done", v.bold(profile), done, len(steps))
	for len(steps) > maxPlanSteps && steps[0].Done {
		steps = steps[1:]
	}
	for i, s := range steps {
		mark := "⬜"
		if s.Done {
			mark = "✅"
		} else if s.Running {
			mark = "▶️"
		}
		line := "\n" + mark + " " + markdown.Escape(markdown.Clip(v.Redactor().Line(s.Text), planStepLength))
		more := fmt.Sprintf("\n-# and %d more", len(steps)-i)
		if i == maxPlanSteps || b.Len()+len(line)+len(more) > chat.MaxText {
			return b.String() + more
		}
		b.WriteString(line)
	}
	return b.String()
}
