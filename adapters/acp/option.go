package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// maxListed bounds the values in one list. OpenCode offers hundreds of models.
const maxListed = 40

// preferences are the values that operators have chosen in a conversation, by option. They
// are stored apart from its session, so that they also hold in one that replaces it.
type preferences struct {
	store  Sessions
	key    string
	values map[string]string
}

func loadPreferences(ctx context.Context, store Sessions, conversation string) (preferences, error) {
	c := preferences{store: store, key: conversation + " options", values: map[string]string{}}
	saved, err := store.Session(ctx, c.key)
	if err == nil && saved != "" {
		err = json.Unmarshal([]byte(saved), &c.values)
	}
	if err != nil {
		return c, fmt.Errorf("look up the conversation's model and mode: %w", err)
	}
	return c, nil
}

func (c preferences) save(ctx context.Context) error {
	saved, _ := json.Marshal(c.values) // It cannot fail.
	if err := c.store.SetSession(ctx, c.key, string(saved)); err != nil {
		return fmt.Errorf("save the conversation's model and mode: %w", err)
	}
	return nil
}

// applyPreferences sets the chosen options in a process that lacks them. The model comes
// first, since it decides which modes there are. No prompt may follow a failure.
func (s *session) applyPreferences(ctx context.Context) error {
	for _, name := range []string{adapters.CommandModel, adapters.CommandMode} {
		if id, ok := s.preferences.values[name]; ok && id != s.process.menu.option(name).current {
			if err := s.setOption(ctx, name, id); err != nil {
				return fmt.Errorf("its %[1]s here was set to %[2]s, which it no longer takes; an operator can choose another with /%[1]s: %[3]w", name, id, err)
			}
		}
	}
	return nil
}

// enterMode puts the session into a turn's mode, if the turn has one. No prompt may follow a failure.
func (s *session) enterMode(ctx context.Context, mode string) error {
	o := s.process.menu.option(adapters.CommandMode)
	switch {
	case mode == "" || mode == o.current:
		return nil
	case !slices.ContainsFunc(o.values, func(v value) bool { return v.id == mode }):
		return &adapters.ModeError{Mode: mode}
	}
	if err := s.setOption(ctx, adapters.CommandMode, mode); err != nil {
		return fmt.Errorf("set its mode to %s: %w", mode, err)
	}
	return nil
}

// dropOutdatedPreferences forgets the options that the agent has changed since they were
// chosen, as it does on leaving plan mode. A new process would otherwise go back to them.
// It does so even if ctx has ended.
func (s *session) dropOutdatedPreferences(ctx context.Context) error {
	before := len(s.preferences.values)
	maps.DeleteFunc(s.preferences.values, func(name, id string) bool { return id != s.process.menu.option(name).current })
	if len(s.preferences.values) == before {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	return s.preferences.save(ctx)
}

func (s *session) setOption(ctx context.Context, name, id string) error {
	method, params := sdk.AgentMethodSessionSetConfigOption, map[string]string{"sessionId": string(s.id)}
	if o := s.process.menu.option(name); o.id != "" {
		params["configId"], params["value"] = o.id, id
	} else {
		method, params[name+"Id"] = "session/set_"+name, id
	}
	settings, err := call[json.RawMessage](ctx, s.process, method, params)
	if err != nil {
		return err
	}
	s.process.menu.setCurrent(name, id)
	s.process.menu.readOptions(settings)
	if name == adapters.CommandModel {
		now := s.account.get()
		now.model = s.withoutProvider(modelName(s.process.menu.option(name).current))
		s.account.set(now)
	}
	return nil
}

// answerOption lists an option's values, or sets the one that the command names.
func (s *session) answerOption(ctx context.Context, c adapters.Command) (text string, _ error) {
	_ = s.applyPreferences(ctx) // The command may be the remedy, and the next prompt checks again.
	o := s.process.menu.option(c.Name)
	if len(o.values) == 0 {
		return "I offer no choice of " + c.Name + ".", nil
	}
	if c.Input == "" {
		return o.list(c.Name, o.values), nil
	}
	matches := o.find(c.Input)
	if len(matches) != 1 {
		if len(matches) == 0 {
			matches = o.values
		}
		return "Nothing was changed: name one " + c.Name + " from this list. " + o.list(c.Name, matches), nil
	}
	err := s.setOption(ctx, c.Name, matches[0].id)
	if _, refused := errors.AsType[*agentError](err); refused {
		return "Nothing was changed: " + err.Error(), nil
	} else if err != nil {
		return "", err
	}
	s.preferences.values[c.Name] = s.process.menu.option(c.Name).current
	return "My " + c.Name + " in this conversation is now " + matches[0].String() + ".", s.preferences.save(ctx)
}

// find returns the value that has a text as its id or its name, or else those that contain the text.
func (o option) find(text string) []value {
	text = strings.ToLower(strings.Trim(text, "`\"'"))
	if i := slices.IndexFunc(o.values, func(v value) bool { return strings.EqualFold(v.id, text) || strings.EqualFold(v.name, text) }); i >= 0 {
		return o.values[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(o.values), func(v value) bool { return !strings.Contains(strings.ToLower(v.id+" "+v.name), text) })
}

func (o option) list(name string, values []value) string {
	var b strings.Builder
	fmt.Fprintf(&b, "My %[1]s here is `%[2]s`. To change it, give `/%[1]s` one of these:", name, o.current)
	for _, v := range values[:min(len(values), maxListed)] {
		b.WriteString("\n- " + v.String())
	}
	if more := len(values) - maxListed; more > 0 {
		fmt.Fprintf(&b, "\nThere are %d more; give part of a name to find one.", more)
	}
	return b.String()
}

func (v value) String() string {
	if strings.EqualFold(v.id, v.name) {
		return "`" + v.id + "`"
	}
	return "`" + v.id + "` (" + v.name + ")"
}
