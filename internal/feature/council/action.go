package council

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

// The names of buttons. They are part of posted messages, so they never change.
const (
	buttonBuild = "council-build"
	buttonRetry = "council-retry"
	buttonGoOn  = "council-go-on"
)

const (
	optionQuestion = "question"
	optionCouncil  = "council"
)

// Actions returns /deliberate and the buttons.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{
		{Command: chat.Command{Name: verbDeliberate, Description: "Put a question to a council of agents", Options: []chat.Option{
			{Name: optionQuestion, Description: "What is to be decided", Required: true},
			{Name: optionCouncil, Description: "Which council, if there are several", Completes: true},
		}}, Run: s.deliberateCommand, Complete: s.completeCouncil},
		{Command: chat.Command{Name: buttonBuild}, Run: s.buildButton},
		{Command: chat.Command{Name: buttonRetry}, Run: s.retryButton},
		{Command: chat.Command{Name: buttonGoOn}, Run: s.goOnButton},
	}
}

func (s *Service) deliberateCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	council, err := Pick(s.Settings(), a.Options[optionCouncil], a.Channel)
	if err != nil {
		return chat.Answer{}, err
	}
	answer := chat.Answer{Text: markdown.Escape(council.Name) + " takes it up."}
	return answer, s.submitAction(ctx, a, council.ID, request{Verb: verbDeliberate, Question: strings.TrimSpace(a.Options[optionQuestion])})
}

func (s *Service) completeCouncil(_ context.Context, a chat.Action) (choices []chat.Choice) {
	for _, p := range councils(s.Settings()) {
		if strings.Contains(strings.ToLower(p.Name), strings.ToLower(a.Options[optionCouncil])) {
			choices = append(choices, chat.Choice{Label: p.Name, Value: p.ID})
		}
	}
	return choices
}

// Pick returns the council of a name or, without a name, the only one that works in a channel.
func Pick(set *profiles.Set, name string, in chat.Channel) (*profiles.Profile, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "@")
	found := slices.DeleteFunc(councils(set), func(p *profiles.Profile) bool {
		return name != "" && set.Find(name) != p || in.ID != 0 && !set.AllowsChannel(p, in)
	})
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("there are %d councils; name one, such as %s", len(found), found[0].ID)
	}
	if p, ok := set.ProblemOf(name); ok && name != "" {
		return nil, fmt.Errorf("the profile %s is off: %w", p.Profile, p.Err)
	}
	if name != "" {
		name = fmt.Sprintf(" called %q", name)
	}
	return nil, fmt.Errorf("there is no council%s here; one is a profile with AGENT_ADAPTER=council, and `postern status` lists those that are off", name)
}

// submitAction asks a council in the name of a's user, and so under the same policy and HALT as a message.
func (s *Service) submitAction(ctx context.Context, a chat.Action, council string, q request) error {
	return s.Core.Submit(ctx, work.Trigger{
		Key: keyOf(a), Profile: council, Channel: a.Channel, By: a.By,
		Text: q.Verb + " " + cmp.Or(q.Question, q.ID), Payload: q.payload(),
	})
}

func keyOf(a chat.Action) string { return "council/" + a.ID.String() }

func (s *Service) goOnButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	d, err := s.claim(ctx, chat.Actor{}, startRequest{ID: a.Arg, Key: keyOf(a)})
	if err != nil {
		return chat.Answer{}, err
	}
	if d.CommandKey != keyOf(a) {
		return chat.Answer{Text: "That deliberation is going on already.", Spent: true}, nil
	}
	return chat.Answer{Text: "Going on.", Spent: true}, s.submitAction(ctx, a, d.Council, request{Verb: verbGoOn, ID: d.ID})
}

func (s *Service) retryButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	d, err := s.find(ctx, a.Arg)
	if err != nil {
		return chat.Answer{}, err
	}
	return chat.Answer{Text: "Trying again.", Spent: true}, s.submitAction(ctx, a, d.Council, request{Verb: verbRetry, ID: d.ID})
}

func (s *Service) buildButton(ctx context.Context, a chat.Action) (chat.Answer, error) {
	id, number, _ := strings.Cut(a.Arg, " ")
	d, err := s.find(ctx, id)
	if err != nil {
		return chat.Answer{}, err
	}
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(d.Offers) {
		return chat.Answer{}, errors.New("that repository is no longer on offer")
	}
	summary, queued, err := s.build(ctx, d, d.Offers[i], a.By, chat.Actor{})
	if err != nil || !queued {
		return chat.Answer{Text: summary, Spent: true}, err
	}
	text := markdown.Escape(summary) + "\n-# By " + markdown.Escape(a.By.Name)
	return chat.Answer{Spent: true}, s.Core.Notify(ctx, chat.Post{Channel: a.Channel, Text: text}, "")
}
