package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// The names of buttons. They are part of posted messages, so they never change.
const (
	buttonContinue  = "continue"
	buttonHalt      = "halt-here"
	buttonApprove   = "approve"
	buttonRetry     = "retry-approval"
	buttonAnswer    = "answer"
	buttonStop      = "stop-turn"
	buttonInterrupt = "interrupt"
)

// builtinActions returns the gateway's own commands and buttons.
func builtinActions(k *controls, rt *router, agents *agentExecutor) []Action {
	scope := []chat.Option{{Name: "scope", Description: "An agent's name, a #channel or all; leave it out for this channel"}}
	agent := []chat.Option{{Name: "agent", Description: "An agent's name; leave it out for all of them"}}
	return []Action{
		{Command: chat.Command{Name: "halt", Description: "Stop the agents in this channel, one agent, or everything", Options: scope}, Run: k.haltCommand},
		{Command: chat.Command{Name: "resume", Description: "Lift a halt", Options: scope}, Operators: true, Run: k.resumeCommand},
		{Command: chat.Command{Name: "reset", Description: "Start the conversation here afresh", Options: agent}, Run: k.resetCommand},
		{Command: chat.Command{Name: buttonApprove}, Operators: true, Run: agents.approveButton},
		{Command: chat.Command{Name: buttonRetry}, Operators: true, Run: rt.retryButton},
		{Command: chat.Command{Name: buttonAnswer}, Run: rt.answerButton},
		{Command: chat.Command{Name: buttonContinue}, Operators: true, Run: k.continueButton},
		{Command: chat.Command{Name: buttonHalt}, Run: k.haltButton},
		{Command: chat.Command{Name: buttonStop}, Run: k.stopButton},
		{Command: chat.Command{Name: buttonInterrupt}, Run: k.interruptButton},
	}
}

// haltsForCommand reads a command's scope as if it had been typed after the verb.
func (k *controls) haltsForCommand(verb profiles.Verb, a chat.Action) (_ []record.Halt, refusal string) {
	v, scope := k.view(), strings.TrimSpace(a.Options["scope"])
	order := v.Read(chat.Message{Author: a.By, Channel: a.Channel, Text: "HALT " + scope}, "", v.dir).Order
	// Here a channel needs no #, and a thread's name may hold spaces.
	if name, marked := strings.CutPrefix(scope, "#"); order.Verb != profiles.Halt {
		if order = (profiles.Order{Unknown: scope}); marked || len(k.findChannels(name, a.Channel)) > 0 {
			order = profiles.Order{Channels: []string{name}}
		}
	}
	order.Verb = verb
	return k.haltsFor(v, order, a.By, a.Channel, admit.Now)
}

// announce tells the channel of a command whose answer only its user sees. That answer then need not repeat the text.
func (c *change) announce(a chat.Action, text string) {
	c.notify(chat.Post{Channel: a.Channel, Text: text + byLine(a.By.Name)})
}

func (k *controls) haltCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	halts, refusal := k.haltsForCommand(profiles.Halt, a)
	if refusal != "" {
		return chat.Answer{Text: refusal}, nil
	}
	_, err := k.haltNow(ctx, halts, func(c *change, summary string) { c.announce(a, haltNotice(summary, halts)) })
	return chat.Answer{}, err
}

func (k *controls) haltButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	answer, err := k.haltCommand(ctx, a)
	answer.Spent = true
	return answer, err
}

func (k *controls) resumeCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	lifts, refusal := k.haltsForCommand(profiles.Resume, a)
	if refusal != "" {
		return chat.Answer{Text: refusal}, nil
	}
	return update(ctx, k.core, func(_ context.Context, c *change) (chat.Answer, error) {
		text := resumeNotice(c.resume(lifts, a.Channel, admit.Now))
		if len(c.Resumed) == 0 {
			return chat.Answer{Text: text}, nil
		}
		c.announce(a, text)
		return chat.Answer{}, nil
	})
}

func (k *controls) continueButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	void := chat.Answer{Text: "Nothing is held here any more: the chain was continued, stopped or halted.", Spent: true}
	return update(ctx, k.core, func(ctx context.Context, c *change) (chat.Answer, error) {
		id, _, _ := strings.Cut(a.Arg, ".")
		chain, err := record.OrZero(k.store.Chain(ctx, id))
		if err != nil || tripID(chain) != a.Arg {
			return void, err
		}
		response, err := c.release(ctx, chain)
		return chat.Answer{Text: cmp.Or(response, void.Text), Spent: true}, err
	})
}

// findNamed returns the profile that a person names or mentions in a command's option, or nil.
func (v view) findNamed(name string, by chat.Author) *profiles.Profile {
	if addressed := v.Read(chat.Message{Author: by, Text: name}, "", v.dir).Addressed; len(addressed) == 1 {
		return v.Get(addressed[0])
	}
	return v.Find(strings.TrimPrefix(strings.TrimSpace(name), "@"))
}

// resetCommand starts afresh the conversations in a channel: one profile's, or
// those of all that allow the person.
func (k *controls) resetCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	v, name := k.view(), a.Options["agent"]
	named := v.findNamed(name, a.By)
	reset := slices.DeleteFunc(prompt.Present(v.Set, a.Channel), func(p *profiles.Profile) bool {
		return name != "" && p != named || !v.Allows(p, a.By, v.dir)
	})
	if len(reset) == 0 {
		return chat.Answer{Text: "Nothing was reset: no agent called " + quoteName(name) + " answers you here."}, nil
	}
	return update(ctx, k.core, func(ctx context.Context, c *change) (chat.Answer, error) {
		if err := k.flush(ctx); err != nil {
			return chat.Answer{}, err
		}
		// Discord's own ids draw the line, so that no clock can misplace it.
		newest, err := k.store.Newest(ctx, a.Channel.ID)
		var names []string
		for _, p := range reset {
			c.Conversations = append(c.Conversations, record.Conversation{Profile: p.ID, Channel: a.Channel.ID, Since: cmp.Or(newest, a.ID)})
			names = append(names, v.bold(p.ID))
		}
		c.announce(a, "🔄 A fresh conversation here for "+list(names)+".")
		return chat.Answer{}, err
	})
}
