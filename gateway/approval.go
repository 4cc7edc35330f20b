package gateway

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"postern/adapters"
	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

const (
	maxChoices  = 25 // The buttons that a message can have.
	labelLength = 60
	titleLength = 200
	// detailLength is the most of a command that fits in the notice. Nobody
	// should approve half of one, so a longer one is attached whole.
	detailLength = 1000
)

// An approval is a request that waits for an operator. It does not outlive the
// process, since its agent does not either.
type approval struct {
	turn    string
	choices []adapters.Choice
	chosen  chan choice
	ended   chan struct{} // Closed once nothing reads chosen any more.
	// text and buttons are the request as it is shown outside Discord.
	text    string
	buttons []chat.Button
}

type choice struct {
	adapters.Choice
	by chat.Author
}

func (o *output) Approve(ctx context.Context, request adapters.Approval) string {
	e, id := o.executor, newID()
	if o.channel.ID == 0 {
		e.log.Warn("permission denied: the turn has no channel to ask in; set DISCORD_HOME_CHANNEL", "profile", o.profile.ID, "turn", o.turn)
		return ""
	}
	a := approval{turn: o.turn, choices: request.Choices[:min(len(request.Choices), maxChoices)], chosen: make(chan choice), ended: make(chan struct{})}
	defer close(a.ended)
	notice := o.approvalNotice(id, request, a.choices)
	a.text, a.buttons = escapeHidden(e.redactor().Redact(strings.TrimSpace(request.Title+"\n\n"+request.Detail))), notice.Buttons
	err := e.loop.Submit(ctx, loop.Task{Step: e.step(func(_ context.Context, c *change) error {
		c.putPost(notice, record.Queued)
		if len(a.choices) > 0 {
			c.after(func() { e.approvals[id] = a })
		}
		return nil
	})})
	if err != nil || len(a.choices) == 0 {
		return "" // The turn ended while the loop was busy, or there is nothing to choose.
	}

	waiting, cancel := context.WithTimeout(ctx, o.profile.ApprovalTimeout)
	defer cancel()
	var made choice
	var retry []chat.Button
	outcome := fmt.Sprintf("Denied: no operator answered within %s (`AGENT_APPROVAL_TIMEOUT`).", o.profile.ApprovalTimeout)
	select {
	case made = <-a.chosen:
		outcome = "**" + markdown.Escape(markdown.Clip(e.redactor().Redact(made.Label), labelLength)) + "**, by " + markdown.Escape(made.by.Name)
	case <-waiting.Done():
		retry = []chat.Button{o.retry}
	}
	if ctx.Err() != nil {
		made, outcome, retry = choice{}, "Denied: the turn has ended.", nil
	}
	e.log.Info("approval decided", "profile", o.profile.ID, "turn", a.turn, "choice", made.ID, "by", made.by.Name)

	closed := notice
	closed.Key, closed.Text, closed.Ping, closed.Buttons = newID(), notice.Text+"\n"+outcome, nil, retry
	// A HALT must not wait for the loop, which may be waiting for the disk.
	e.loop.Go(func() {
		e.loop.Report(loop.Task{Step: e.step(func(_ context.Context, c *change) error {
			delete(e.approvals, id)
			c.putPost(closed, record.Queued)
			return nil
		})})
	})
	return made.ID
}

// Approvals returns the requests that wait for an operator's permission, in the order of their slots.
func (g *Gateway) Approvals(ctx context.Context) ([]work.Approval, error) {
	return loop.Ask(ctx, g.core.loop, func(context.Context) (open []work.Approval, _ error) {
		for id, a := range g.scheduler.agents.approvals {
			if o := g.core.queue.open[a.turn]; o != nil {
				open = append(open, work.Approval{Turn: o.Turn, Slot: approvalSlot(a.turn, id), Text: a.text, Choices: a.buttons})
			}
		}
		slices.SortFunc(open, func(a, b work.Approval) int { return strings.Compare(a.Slot, b.Slot) })
		return open, nil
	})
}

func approvalSlot(turn, id string) string { return turn + "/approval/" + id }

func (o *output) approvalNotice(id string, request adapters.Approval, choices []adapters.Choice) record.Post {
	p := record.Post{Slot: approvalSlot(o.turn, id), Post: chat.Post{Key: newID(), Channel: o.channel, Ping: o.operators()}}
	redact := o.executor.redactor().Redact
	title, detail := escapeHidden(redact(request.Title)), escapeHidden(redact(request.Detail))
	p.Text = mentions(p.Ping) + "🔐 " + o.bold(o.profile.ID) + " asks for permission: " + markdown.Escape(markdown.Clip(title, titleLength))
	// The title may be the only place that has the command, and clipping could change what that means.
	if markdown.Clip(title, titleLength) != title {
		detail = strings.TrimSpace(title + "\n\n" + detail)
	}
	switch {
	case len(detail) > detailLength || strings.Contains(detail, "```"):
		p.Files = []chat.File{{Name: "request.txt", Data: []byte(detail)}}
	case detail != "":
		p.Text += "\n```\n" + detail + "\n```"
	}
	if len(choices) == 0 {
		p.Text += "\nThis request cannot be answered from Discord, so the agent's own settings decide."
	}
	for i, c := range choices {
		p.Buttons = append(p.Buttons, chat.Button{
			Label: markdown.Clip(redact(c.Label), labelLength), Name: buttonApprove, Arg: id + "." + strconv.Itoa(i), Danger: c.Denies,
		})
	}
	return p
}

// hidden matches the characters that do not show, or that reorder those around them.
var hidden = regexp.MustCompile(`[^\PC\n\t]`)

// escapeHidden writes hidden characters as escapes, so that an operator sees what will run.
func escapeHidden(text string) string {
	return hidden.ReplaceAllStringFunc(text, func(c string) string { return strings.Trim(strconv.QuoteToASCII(c), `"`) })
}

func (e *agentExecutor) approveButton(ctx context.Context, press chat.Action) (chat.Answer, error) {
	passed, err := e.choose(ctx, press.Arg, press.By)
	if !passed {
		return chat.Answer{Text: "That request is not waiting any more.", Spent: true}, err
	}
	return chat.Answer{Text: "Passed on to the agent.", Spent: true}, nil
}

// choose passes on the choice that a button's arg names, and reports whether its request was still waiting.
func (e *agentExecutor) choose(ctx context.Context, arg string, by chat.Author) (bool, error) {
	return loop.Ask(ctx, e.loop, func(context.Context) (bool, error) {
		id, number, _ := strings.Cut(arg, ".")
		a := e.approvals[id]
		i, err := strconv.Atoi(number)
		if err != nil || i < 0 || i >= len(a.choices) || e.queue.open[a.turn] == nil {
			return false, nil //nolint:nilerr // A malformed button counts as expired.
		}
		delete(e.approvals, id)
		select {
		case a.chosen <- choice{a.choices[i], by}:
			return true, nil
		case <-a.ended:
			return false, nil
		}
	})
}
