package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// maxListed bounds the values in one list. OpenCode offers hundreds of models.
const maxListed = 40

// enterMode puts the session into a turn's mode, if the turn has one. No prompt may follow a failure.
func (s *session) enterMode(ctx context.Context, mode string) error {
	o := s.process.menu.option(adapters.CommandMode)
	switch {
	case mode == "" || mode == o.current:
		return nil
	case !slices.ContainsFunc(o.values, func(v value) bool { return v.id == mode }):
		return fmt.Errorf("%w: %s", adapters.ErrNoSuchMode, mode)
	}
	if err := s.setOption(ctx, adapters.CommandMode, mode); err != nil {
		return fmt.Errorf("set its mode to %s: %w", mode, err)
	}
	return nil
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
