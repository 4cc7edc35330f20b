package gateway

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/adapters"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

var errCommandInterrupted = errors.New("Postern stopped during this command, which may have taken effect, so it is not run again") //nolint:staticcheck // A name, so capitalised.

// openCommands are the agents' commands that are not only for operators. Agents
// have many others that change their model, their permissions or their login.
var openCommands = []string{"compact", "compress", "context", "cost", "help", "review", "review-branch", "review-commit", "security-review", "status", "usage"}

// commandPattern leaves out a path, such as /etc/hosts.
var commandPattern = regexp.MustCompile(`(?s)^/([\w$][\w:.-]*)(?:\s+(.*))?$`)

// An interactiveAgents is an Agents of which some take commands.
type interactiveAgents interface {
	Interactive(p *profiles.Profile) bool
}

func (e *agentExecutor) takesCommands(p *profiles.Profile) bool {
	a, ok := e.agents.(interactiveAgents)
	return ok && a.Interactive(p)
}

// commandIn returns the command that a person's message is, after any mentions, or the zero Command.
func (v view) commandIn(m chat.Message) adapters.Command {
	if m.Author.Kind != chat.Person || m.Spoken() {
		return adapters.Command{}
	}
	m.Text = v.AfterMentions(m.Text, v.dir)
	match := commandPattern.FindStringSubmatch(v.Readable(m, v.dir))
	if match == nil {
		return adapters.Command{}
	}
	if lower := (adapters.Command{Name: strings.ToLower(match[1])}); lower.IsOption() {
		match[1] = lower.Name
	}
	return adapters.Command{Name: match[1], Input: strings.TrimSpace(match[2])}
}

// An agentCommand is a turn's command, with what people are to be told about it.
type agentCommand struct {
	adapters.Command
	notes []string
}

// commandOf returns the command that a starting turn may run, if any. It reads
// the message as it is now, since an edit may have changed the command while the turn waited.
func (e *agentExecutor) commandOf(ctx context.Context, s start) (c agentCommand, refusal, err error) {
	if s.turn.Mode != record.Command {
		return c, nil, nil
	}
	m, err := record.OrZero(e.store.Message(ctx, s.turn.Message))
	switch c.Command = s.commandIn(m.Message); {
	case c.Name == "":
	case !s.isOperator(s.turn.By) && c.IsOption():
		refusal = fmt.Errorf("only an operator can use /%s", c.Name)
	case !s.isOperator(s.turn.By) && !slices.Contains(openCommands, c.Name):
		c = agentCommand{notes: []string{"only an operator can run /" + c.Name + " as a command, so it read that as an ordinary message"}}
	case len(m.Attachments) > 0:
		c.notes = []string{"attachments do not go with a command"}
	}
	return c, refusal, err
}

// optionActions returns /model and /mode. Each is the same as typing it to the agent.
func (g *Gateway) optionActions() (actions []Action) {
	for _, name := range []string{adapters.CommandModel, adapters.CommandMode} {
		actions = append(actions, Action{Operators: true, Run: g.optionCommand, Command: chat.Command{
			Name: name, Description: "List or set an ACP agent's " + name + " for the conversation here", Options: []chat.Option{
				{Name: "value", Description: "The " + name + " to use; leave it out for the list"},
				{Name: "agent", Description: "An agent's name; leave it out if only one here has a choice"},
			},
		}})
	}
	return actions
}

func (g *Gateway) optionCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	v, name := g.core.view(), a.Options["agent"]
	named := v.findNamed(name, a.By)
	able := slices.DeleteFunc(prompt.Present(v.Set, a.Channel), func(p *profiles.Profile) bool {
		return name != "" && p != named || !g.scheduler.agents.takesCommands(p)
	})
	switch {
	case len(able) == 0 && name != "":
		return chat.Answer{Text: "No ACP agent called " + quoteName(name) + " works here."}, nil
	case len(able) == 0:
		return chat.Answer{Text: "No ACP agent works here. Others take their model from `AGENT_MODEL`."}, nil
	case len(able) > 1:
		return chat.Answer{Text: "Several ACP agents work here; give one as `agent`, such as " + v.bold(able[0].ID) + "."}, nil
	}
	err := g.Submit(ctx, work.Trigger{
		Key: a.Name + "/" + a.ID.String(), Profile: able[0].ID, Channel: a.Channel, By: a.By, Text: "/" + a.Name + " " + a.Options["value"], Command: true,
	})
	text := v.bold(able[0].ID) + " answers in the channel, after any work in hand."
	if able[0].AutoThread && a.Channel.Parent == 0 && a.Channel.Guild != 0 {
		text += fmt.Sprintf(" **A choice here does not reach the threads that it opens.** Use `/%s` in a thread, or begin one with `@%s /%[1]s VALUE`.", a.Name, able[0].Name)
	}
	return chat.Answer{Text: text}, err
}
