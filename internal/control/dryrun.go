package control

import (
	"context"
	"fmt"
	"strings"

	"postern/internal/chat"
)

// A DryRun is a message that nobody has sent, for `postern why --try`.
type DryRun struct {
	Text string `json:"text"`
	From string `json:"from,omitempty"` // A profile, a user id or bot:ID. Empty is an operator.
	In   string `json:"in,omitempty"`   // A channel's id or name.
}

// Try explains what would be decided about a message now. It wakes nobody.
func (s *Service) Try(ctx context.Context, t DryRun) (Explanation, error) {
	author, err := s.parseAuthor(t.From)
	if err != nil {
		return Explanation{}, err
	}
	// The made-up id keeps the channel apart from those that are halted or listed by id.
	channel := chat.Channel{ID: 1, Name: strings.TrimPrefix(t.In, "#")}
	if found := s.Channels(t.In); len(found) > 0 {
		channel = found[0]
	} else if h, err := s.resolve(Target{Channel: t.In}); err == nil && h.Channel != 0 {
		channel.ID = h.Channel
	}
	decisions, err := s.Core.Try(ctx, chat.Message{Channel: channel, Author: author, Text: t.Text})
	return describe(author, decisions), err
}

func (s *Service) parseAuthor(from string) (chat.Author, error) {
	if from == "" {
		return chat.Author{Kind: chat.Person, Name: "an operator"}, nil
	}
	if id, err := chat.ParseID(strings.Trim(from, "<@!>")); err == nil {
		return chat.Author{Kind: chat.Person, ID: id, Name: id.String()}, nil
	}
	if id, err := chat.ParseID(strings.TrimPrefix(from, "bot:")); err == nil {
		return chat.Author{Kind: chat.Bot, ID: id, Name: id.String()}, nil
	}
	p, err := FindProfile(s.Settings(), from)
	if err != nil {
		return chat.Author{}, fmt.Errorf("--from takes a profile, a user's id or bot:ID, and %w", err)
	}
	return chat.Author{Kind: chat.Profile, Profile: p.ID, Name: p.Name}, nil
}
