package app

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/feature/doctor"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

// serveCommands answers the operator's commands to the core.
func (in *instance) serveCommands() {
	control.AskStatus.Serve(in.commands, in.status)
	doctor.AskGateway.Serve(in.commands, in.examined)
	control.AskWhy.Serve(in.commands, in.why)
	control.Try.Serve(in.commands, in.try)
	control.OrderHalt.Serve(in.commands, func(ctx context.Context, t control.Target) (control.Result, error) {
		return in.order(ctx, "the command line", t, in.gateway.Halt)
	})
	control.OrderResume.Serve(in.commands, func(ctx context.Context, t control.Target) (control.Result, error) {
		return in.order(ctx, "the command line", t, in.gateway.Resume)
	})
}

func (in *instance) order(ctx context.Context, by string, t control.Target, do func(context.Context, ...record.Halt) (string, error)) (control.Result, error) {
	h, err := in.scope(t)
	if err != nil {
		return control.Result{}, err
	}
	h.By, h.At = by, chat.IDAt(time.Now())
	summary, err := do(ctx, h)
	switch {
	case in.sandbox != nil:
		summary = "In the sandbox only: " + summary
	case in.started.IsZero():
		summary += " Postern is not running; this holds when it starts."
	}
	return control.Result{Summary: summary}, err
}

func (in *instance) scope(t control.Target) (record.Halt, error) {
	// A halt can be lifted even if its profile or its channel is gone.
	for _, h := range in.gateway.Halts() {
		if t.Profile != "" && strings.EqualFold(h.Profile, t.Profile) || t.Channel != "" && h.Label == "#"+strings.TrimPrefix(t.Channel, "#") {
			return h, nil
		}
	}
	switch {
	case t.Profile != "":
		p, err := findProfile(in.settings.Load(), t.Profile)
		if err != nil {
			return record.Halt{}, err
		}
		return record.Halt{Scope: record.Scope{Kind: record.OneProfile, Profile: p.ID}, Label: p.Name}, nil
	case t.Channel != "":
		c, err := in.channel(t.Channel)
		return record.Halt{Scope: record.Scope{Kind: record.OneChannel, Channel: c.ID}, Label: c.Label()}, err
	}
	return record.Halt{Scope: record.Scope{Kind: record.Everything}, Label: "everything"}, nil
}

// findProfile returns the profile of a name, or says why there is none.
func findProfile(set *profiles.Set, name string) (*profiles.Profile, error) {
	if p := set.Find(strings.TrimPrefix(name, "@")); p != nil {
		return p, nil
	}
	if p, ok := set.ProblemOf(name); ok {
		return nil, fmt.Errorf("the profile %s is off: %w", p.Profile, p.Err)
	}
	var ids []string
	for _, p := range set.Profiles {
		ids = append(ids, p.ID)
	}
	return nil, fmt.Errorf("there is no profile called %q; the home has [%s]", name, strings.Join(ids, ", "))
}

// channels returns the channels that an id or a name may mean. Names are known
// only while connected.
func (in *instance) channels(nameOrID string) []chat.Channel {
	nameOrID = strings.Trim(nameOrID, "<#>")
	id, _ := chat.ParseID(nameOrID) // Zero for a name.
	found := slices.DeleteFunc(in.discord.Channels(), func(c chat.Channel) bool { return c.ID != id && !strings.EqualFold(c.Name, nameOrID) })
	if len(found) == 0 && id != 0 {
		return []chat.Channel{{ID: id}}
	}
	return found
}

func (in *instance) why(ctx context.Context, message chat.ID) (control.Explanation, error) {
	return control.Explain(ctx, in.store, message)
}

func (in *instance) try(ctx context.Context, t control.Trial) (control.Explanation, error) {
	author, err := in.author(t.From)
	if err != nil {
		return control.Explanation{}, err
	}
	// The stand-in id keeps the channel apart from those that are halted or listed by id.
	channel := chat.Channel{ID: 1, Name: strings.TrimPrefix(t.In, "#")}
	if found := in.channels(t.In); len(found) > 0 {
		channel = found[0]
	} else if h, err := in.scope(control.Target{Channel: t.In}); err == nil && h.Channel != 0 {
		channel.ID = h.Channel
	}
	decisions, err := in.gateway.Try(ctx, chat.Message{Channel: channel, Author: author, Text: t.Text})
	return control.Describe(author, decisions), err
}

func (in *instance) author(from string) (chat.Author, error) {
	if from == "" {
		return chat.Author{Kind: chat.Person, Name: "an operator"}, nil
	}
	if id, err := chat.ParseID(strings.Trim(from, "<@!>")); err == nil {
		return chat.Author{Kind: chat.Person, ID: id, Name: id.String()}, nil
	}
	if id, err := chat.ParseID(strings.TrimPrefix(from, "bot:")); err == nil {
		return chat.Author{Kind: chat.Bot, ID: id, Name: id.String()}, nil
	}
	p, err := findProfile(in.settings.Load(), from)
	if err != nil {
		return chat.Author{}, fmt.Errorf("--from takes a profile, a user's id or bot:ID, and %w", err)
	}
	return chat.Author{Kind: chat.Profile, Profile: p.ID, Name: p.Name}, nil
}

// actions offers the reports in Discord.
func (in *instance) actions() []gateway.Action {
	return []gateway.Action{{
		Command: chat.Command{Name: "status", Description: "Show the agents, their turns and any halts"},
		Run: func(ctx context.Context, _ chat.Action) (chat.Answer, error) {
			return asAnswer(in.status(ctx, struct{}{}))
		},
	}, {
		Command: chat.Command{Name: "Why", OnMessage: true},
		Run:     func(ctx context.Context, a chat.Action) (chat.Answer, error) { return asAnswer(in.why(ctx, a.Message)) },
	}}
}

// asAnswer shows a report as the terminal would, as far as one message goes.
func asAnswer(report fmt.Stringer, err error) (chat.Answer, error) {
	parts := markdown.Split("```\n"+strings.ReplaceAll(report.String(), "`", "'")+"```", chat.MaxText)
	if len(parts) > 1 {
		parts[0] += "\n-# The command line shows the rest."
	}
	return chat.Answer{Text: parts[0]}, err
}
