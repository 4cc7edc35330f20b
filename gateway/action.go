package gateway

import (
	"context"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/profiles"
)

// The names of buttons. They are part of posted messages, so they never change.
const (
	actionContinue = "continue"
	actionHaltHere = "halt-here"
	actionApprove  = "approve"
)

const (
	continuing            = "▶️ Continuing."
	notHeeded             = "No agent here takes orders from you."
	onlyOperatorsContinue = "Only an operator can continue a held chain."
)

// An Action is a command or a button. Anyone whom a profile allows in the
// channel may use it, unless it is for operators.
type Action struct {
	chat.Command      // A button has only the name.
	Operators    bool // Only operators may use it.
	// Run may be called from many goroutines. Its error is shown to the user.
	Run func(context.Context, chat.Action) (chat.Answer, error)
	// Complete suggests values for an option that Completes. It has a second or two.
	Complete func(context.Context, chat.Action) []chat.Choice
}

// RegisterActions adds actions to the gateway's own. It must be called before Run.
func (g *Gateway) RegisterActions(actions ...Action) { g.actions = append(g.actions, actions...) }

func (g *Gateway) ownActions() []Action {
	command := func(name, description string) chat.Command {
		return chat.Command{Name: name, Description: description, Options: []chat.Option{
			{Name: "scope", Description: "An agent's name or all; leave it out for this channel"},
		}}
	}
	return []Action{
		{Command: command("halt", "Stop the agents in this channel, one agent, or everything"), Run: g.haltCommand},
		{Command: command("resume", "Lift a halt"), Operators: true, Run: g.resumeCommand},
		{Command: chat.Command{
			Name: "reset", Description: "Start the conversation here afresh",
			Options: []chat.Option{{Name: "agent", Description: "An agent's name; leave it out for all of them"}},
		}, Run: g.resetCommand},
		{Command: chat.Command{Name: actionApprove}, Operators: true, Run: g.approveButton},
		{Command: chat.Command{Name: actionContinue}, Operators: true, Run: g.continueButton},
		{Command: chat.Command{Name: actionHaltHere}, Run: g.haltButton},
	}
}

// Commands returns the commands to offer in Discord.
func (g *Gateway) Commands() []chat.Command {
	var commands []chat.Command
	for _, a := range g.actions {
		if a.Description != "" || a.OnMessage {
			commands = append(commands, a.Command)
		}
	}
	return commands
}

// Act runs a command or a button for someone who may use it.
func (g *Gateway) Act(ctx context.Context, a chat.Action) chat.Answer {
	v := g.view()
	for _, action := range g.actions {
		switch {
		case action.Name != a.Name:
			continue
		case !v.heeds(a.By, a.Channel):
			return chat.Answer{Text: notHeeded}
		case action.Operators && !v.operator(a.By):
			return chat.Answer{Text: "Only an operator can do that."}
		case a.Completing != "" && action.Complete == nil:
			return chat.Answer{}
		case a.Completing != "":
			return chat.Answer{Choices: action.Complete(ctx, a)}
		}
		answer, err := action.Run(ctx, a)
		if err != nil {
			return chat.Answer{Text: "⚠️ " + markdown.Escape(secret.RedactLine(err.Error(), v.Secrets()))}
		}
		return answer
	}
	return chat.Answer{Text: "This version of Postern does not have that command."}
}

// typedAs reads a command's argument as if it had been typed after the verb.
func (v view) typedAs(verb profiles.Verb, a chat.Action) ([]record.Halt, string) {
	order := v.Read(chat.Message{Author: a.By, Channel: a.Channel, Text: "HALT " + a.Options["scope"]}, "", v.dir).Order
	if order.Verb == "" {
		order.Unknown = a.Options["scope"]
	}
	order.Verb = verb
	return v.scopes(order, a.By, a.Channel, chat.IDAt(time.Now()))
}

func (g *Gateway) haltCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	halts, refusal := g.view().typedAs(profiles.Halt, a)
	if refusal != "" {
		return chat.Answer{Text: refusal}, nil
	}
	summary, err := g.haltThen(ctx, halts, func(c *change, summary string) {
		g.notify(c, chat.Post{Channel: a.Channel, Text: haltNotice(summary, halts) + signature(a.By)})
	})
	return chat.Answer{Text: markdown.Escape(summary)}, err
}

func (g *Gateway) haltButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	answer, err := g.haltCommand(ctx, a)
	answer.Spent = true
	return answer, err
}

func (g *Gateway) resumeCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	lifts, refusal := g.view().typedAs(profiles.Resume, a)
	if refusal != "" {
		return chat.Answer{Text: refusal}, nil
	}
	return ask(ctx, g, func(ctx context.Context) (chat.Answer, error) {
		c := &change{}
		text := resumeNotice(g.resume(c, lifts))
		if len(c.Resumed) > 0 {
			g.notify(c, chat.Post{Channel: a.Channel, Text: text + signature(a.By)})
		}
		return chat.Answer{Text: text}, g.commit(ctx, c)
	})
}

// signature tells the channel who used a command that only they saw.
func signature(by chat.Author) string { return "\n-# By " + markdown.Escape(by.Name) }

func (g *Gateway) continueButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	void := chat.Answer{Text: "Nothing is held here any more: the chain was continued, stopped or halted.", Spent: true}
	return ask(ctx, g, func(ctx context.Context) (chat.Answer, error) {
		id, _, _ := strings.Cut(a.Arg, ".")
		chain, err := record.OrZero(g.store.Chain(ctx, id))
		if err != nil || tripName(chain) != a.Arg {
			return void, err
		}
		c := &change{}
		if released, err := g.release(ctx, c, chain); !released {
			return void, err
		}
		return chat.Answer{Text: continuing, Spent: true}, g.commit(ctx, c)
	})
}
