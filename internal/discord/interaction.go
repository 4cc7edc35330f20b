package discord

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/chat"
	"postern/internal/secret"
)

const (
	// maxActions is how many commands and buttons may run at once. For
	// any more, Discord shows that the application did not respond.
	maxActions = 64
	// deferAfter is when a slow answer is deferred. It leaves half of Discord's three seconds for the network.
	deferAfter = 1500 * time.Millisecond
	// interactionLifetime is how long an interaction can be answered.
	interactionLifetime = 15 * time.Minute
	// argSeparator parts a button's name from its argument, so a name must not contain it.
	argSeparator = ":"
	ephemeral    = 1 << 6
)

// Interaction types, and the types of their responses.
const (
	interactionCommand      = 2
	interactionButton       = 3
	interactionAutocomplete = 4

	respondNow     = 4
	respondLater   = 5
	updateLater    = 6
	updateNow      = 7
	respondChoices = 8
)

type interaction struct {
	ID        chat.ID      `json:"id"`
	Type      int          `json:"type"`
	Token     secret.Value `json:"token"`
	Guild     chat.ID      `json:"guild_id"`
	ChannelID chat.ID      `json:"channel_id"`
	Channel   channel      `json:"channel"`
	User      user         `json:"user"` // In place of Member, in a direct conversation.
	Member    struct {
		member
		User user `json:"user"`
	} `json:"member"`
	Message struct {
		ID chat.ID `json:"id"`
	} `json:"message"`
	Data struct {
		Name     string  `json:"name"`
		Target   chat.ID `json:"target_id"`
		ButtonID string  `json:"custom_id"`
		Options  []struct {
			Name    string `json:"name"`
			Value   string `json:"value"`
			Focused bool   `json:"focused"`
		} `json:"options"`
	} `json:"data"`
}

// actions runs commands and buttons, each in its own goroutine.
type actions struct {
	*Client
	handler Handler
	tasks   errgroup.Group
}

func (a *actions) start(ctx context.Context, i *interaction) {
	if !a.serves(i.Guild) || i.Type != interactionCommand && i.Type != interactionButton && i.Type != interactionAutocomplete {
		return
	}
	started := a.tasks.TryGo(func() error {
		return a.catchPanic(func() error { a.serve(ctx, i); return nil })
	})
	if !started {
		a.log.Warn("ignored a command or button, since too many are running", "limit", maxActions)
	}
}

func (a *actions) serve(ctx context.Context, i *interaction) {
	ctx, cancel := context.WithTimeout(ctx, interactionLifetime)
	defer cancel()
	action := a.actionOf(i)
	if action.Channel.Direct() {
		if ok, _ := a.verifyMember(ctx, &action.By, action.Channel); !ok { // It fails only when ctx ends.
			return
		}
	}
	if err := a.run(ctx, i, action); err != nil {
		a.log.Warn("a command or button was carried out, but its answer was not shown", "action", action.Name, "error", err)
	}
}

// act returns the handler's answer or, if the handler panics, one that says so.
func (a *actions) act(ctx context.Context, action chat.Action) (answer chat.Answer) {
	if a.panics.Catch("discord", func() error { answer = a.handler.Act(ctx, action); return nil }) != nil {
		answer.Text = "Postern hit a bug, and may not have done this. Its log has the details."
	}
	return answer
}

func (a *actions) actionOf(i *interaction) chat.Action {
	where := a.channelOf(cmp.Or(i.ChannelID, i.Channel.ID), i.Guild)
	if !where.known && i.Channel.ID != 0 {
		i.Channel.Guild = i.Guild
		where = a.shared.complete(i.Channel.info())
	}
	action := chat.Action{ID: i.ID, Name: i.Data.Name, By: a.author(cmp.Or(i.Member.User, i.User), i.Member.member), Channel: where.Channel, Message: i.Data.Target}
	if i.Type == interactionButton {
		action.Name, action.Arg, _ = strings.Cut(i.Data.ButtonID, argSeparator)
		action.Message = i.Message.ID
	}
	action.Options = make(map[string]string)
	for _, o := range i.Data.Options {
		if action.Options[o.Name] = o.Value; o.Focused {
			action.Completing = o.Name
		}
	}
	return action
}

func (a *actions) run(ctx context.Context, i *interaction, action chat.Action) error {
	if i.Type == interactionAutocomplete {
		return a.complete(ctx, i, action)
	}
	answers := make(chan chat.Answer, 1)
	go func() { answers <- a.act(ctx, action) }()
	select {
	case answer := <-answers:
		if len(answer.Files) == 0 {
			return a.answerNow(ctx, i, answer)
		}
		answers <- answer // An upload may outlast Discord's three seconds.
	case <-time.After(deferAfter):
	}
	var err error
	if i.Type == interactionButton {
		err = a.respond(ctx, i, updateLater, nil)
	} else {
		err = a.respond(ctx, i, respondLater, &outgoing{Flags: ephemeral})
	}
	// Send the answer even if the deferral failed, since the deferral may have arrived.
	if late := a.answerLate(ctx, i, <-answers); late != nil {
		return cmp.Or(err, late)
	}
	return nil
}

// complete offers choices for the option that is being typed. Discord allows no deferral here.
func (a *actions) complete(ctx context.Context, i *interaction, action chat.Action) error {
	const maxChoices, maxChoice = 25, 100
	if action.Completing == "" {
		return nil // The handler would run the command itself.
	}
	type choice struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	choices := []choice{}
	for _, c := range a.act(ctx, action).Choices {
		if len(choices) < maxChoices && len(c.Value) <= maxChoice {
			choices = append(choices, choice{clip(cmp.Or(c.Label, c.Value), maxChoice), c.Value})
		}
	}
	return a.respond(ctx, i, respondChoices, struct {
		Choices []choice `json:"choices"`
	}{choices})
}

func (a *actions) answerNow(ctx context.Context, i *interaction, answer chat.Answer) error {
	if i.Type != interactionButton || !answer.Spent {
		return a.respond(ctx, i, respondNow, privateMessage(answer))
	}
	if err := a.respond(ctx, i, updateNow, withoutButtons()); err != nil {
		return err
	}
	return a.sendAfterResponse(ctx, i, followUp, privateMessage(answer))
}

func (a *actions) answerLate(ctx context.Context, i *interaction, answer chat.Answer) error {
	if i.Type != interactionButton {
		body := privateMessage(answer)
		body.Flags = 0 // The deferral has set them.
		return a.sendAfterResponse(ctx, i, editResponse, body, answer.Files...)
	}
	var err error
	if answer.Spent {
		err = a.sendAfterResponse(ctx, i, editResponse, withoutButtons())
	}
	return cmp.Or(err, a.sendAfterResponse(ctx, i, followUp, privateMessage(answer), answer.Files...))
}

func (a *actions) respond(ctx context.Context, i *interaction, kind int, data any) error {
	return a.rest.do(ctx, respond.Request(i.ID, i.Token.Reveal()).withBody(struct {
		Type int `json:"type"`
		Data any `json:"data,omitempty"`
	}{kind, data}), nil)
}

func (a *actions) sendAfterResponse(ctx context.Context, i *interaction, r *Route, body *outgoing, files ...chat.File) error {
	return a.rest.do(ctx, r.Request(a.app.Load().ID, i.Token.Reveal()).withBody(body, files...), nil)
}

// privateMessage returns a message that only the person who acted sees.
func privateMessage(answer chat.Answer) *outgoing {
	body := &outgoing{Content: clip(cmp.Or(answer.Text, "Done."), maxContent), Flags: ephemeral}
	for i, f := range answer.Files {
		body.Attachments = append(body.Attachments, upload{i, f.Name})
	}
	return body
}

func withoutButtons() *outgoing { return &outgoing{Components: []buttonRow{}} }
