package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ErrNoResponse means that the bot let an interaction's deadline pass.
var ErrNoResponse = errors.New("the application did not respond")

// Args are the options of a slash command, by name.
type Args map[string]any

// Command runs a registered slash command, such as "halt" or "jobs list", and
// returns the response. If the bot defers it, Command waits until it is filled in.
func (s *Server) Command(ctx context.Context, person User, channelID, name string, args Args) (Message, error) {
	var options []argument
	for _, key := range slices.Sorted(maps.Keys(args)) {
		options = append(options, argument{Name: key, Value: args[key]})
	}
	words := strings.Split(name, " ")
	for _, word := range slices.Backward(words[1:]) {
		options = []argument{{Name: word, Options: options}}
	}
	data := interactionData{Name: words[0], Options: options}
	return s.invoke(ctx, person, name, interactionRequest{Type: interactionCommand, ChannelID: channelID, Data: data})
}

// Complete types into one option of a slash command, and returns the values that the bot offers.
func (s *Server) Complete(ctx context.Context, person User, channelID, name, option, typed string) ([]string, error) {
	data := interactionData{Name: name, Options: []argument{{Name: option, Value: typed, Focused: true}}}
	in, err := s.interactAs(person, interactionRequest{Type: interactionAutocomplete, ChannelID: channelID, Data: data})
	if err != nil {
		return nil, fmt.Errorf("complete %q: %w", name, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.opts.InteractionDeadline, ErrNoResponse)
	defer cancel()
	var choices []string
	err = s.Wait(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		choices = in.choices
		return in.answered
	})
	return choices, err
}

// MessageCommand runs a command from a message's menu, and returns the
// response as Command does.
func (s *Server) MessageCommand(ctx context.Context, person User, messageID, name string) (Message, error) {
	data := interactionData{Type: commandMessage, Name: name, TargetID: messageID}
	return s.invoke(ctx, person, name, interactionRequest{Type: interactionCommand, ChannelID: s.Message(messageID).ChannelID, Data: data})
}

// Press presses the button with that label or custom ID. It returns the bot's
// response, or the button's own message if the bot updated that or only
// acknowledged the press.
func (s *Server) Press(ctx context.Context, person User, messageID, button string) (Message, error) {
	m, data := s.Message(messageID), interactionData{CustomID: button}
	for _, b := range m.Buttons {
		if b.Label == button {
			data.CustomID = b.CustomID
		}
	}
	return s.invoke(ctx, person, button, interactionRequest{Type: interactionComponent, ChannelID: m.ChannelID, MessageID: messageID, Data: data})
}

func (s *Server) invoke(ctx context.Context, person User, what string, req interactionRequest) (Message, error) {
	in, err := s.interactAs(person, req)
	if err != nil {
		return Message{}, fmt.Errorf("use %q: %w", what, err)
	}
	var response Message
	var loading bool
	answered := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if in.answered {
			response, loading = s.public(in.original), in.original.flags&flagLoading != 0 && !in.original.deleted
		}
		return in.answered
	}
	inTime, cancel := context.WithTimeoutCause(ctx, s.opts.InteractionDeadline, ErrNoResponse)
	defer cancel()
	if err = s.Wait(inTime, answered); err == nil {
		err = s.Wait(ctx, func() bool { return answered() && !loading })
	}
	if err != nil {
		return Message{}, fmt.Errorf("await the response to %q: %w", what, err)
	}
	return response, nil
}

func (s *Server) interactAs(person User, req interactionRequest) (*interaction, error) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	return s.interact(must(s.user(person.ID)), req)
}

// Commands returns the names of the commands that are offered in a guild.
func (s *Server) Commands(guildID string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for _, cmd := range s.commandsIn(guildID) {
		names = append(names, cmd.Name)
	}
	return names
}
