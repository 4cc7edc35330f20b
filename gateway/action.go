package gateway

import (
	"context"

	"postern/internal/chat"
	"postern/internal/markdown"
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

// RegisterActions adds commands and buttons to the gateway's own. It must be called before Run.
func (g *Gateway) RegisterActions(actions ...Action) { g.actions = append(g.actions, actions...) }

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
	v := g.core.view()
	for _, action := range g.actions {
		switch {
		case action.Name != a.Name:
			continue
		case !v.mayControl(a.By, a.Channel):
			return chat.Answer{Text: notAllowedHere}
		case action.Operators && !v.isOperator(a.By):
			return chat.Answer{Text: "Only an operator can do that."}
		}
		var answer chat.Answer
		err := g.core.panics.Catch("action", func() (err error) {
			if a.Completing == "" {
				answer, err = action.Run(ctx, a)
			} else if action.Complete != nil {
				answer.Choices = action.Complete(ctx, a)
			}
			return err
		})
		if err != nil {
			return chat.Answer{Text: "⚠️ " + markdown.Escape(v.cause(err))}
		}
		shown := redactPost(v.Redactor(), chat.Post{Text: answer.Text, Files: answer.Files})
		answer.Text, answer.Files = shown.Text, shown.Files
		for i, choice := range answer.Choices {
			answer.Choices[i].Label = v.Redactor().Redact(choice.Label)
		}
		return answer
	}
	return chat.Answer{Text: "This version of Postern does not have that command."}
}
