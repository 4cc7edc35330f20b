package delivery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/tool"
)

const (
	defaultMessages = 20
	maxMessages     = 100
	// maxListed bounds a list of channels and threads.
	maxListed = 150
)

type readArguments struct {
	Channel string `json:"channel,omitempty" jsonschema:"A channel's name or id, or \"here\". Leave it out to list the channels"`
	Limit   int    `json:"limit,omitempty" jsonschema:"How many messages: 20 by default, 100 at most"`
	Before  string `json:"before,omitempty" jsonschema:"A message's id, to read the messages before it"`
}

func (s *Service) readMessages(ctx context.Context, call tool.Call, args readArguments) (string, error) {
	by := call.Actor
	if args.Channel == "" {
		return s.listInSight(ctx, call, s.Discord.Channels())
	}
	before, err := messageID("before", cmp.Or(args.Before, "0"))
	if err != nil {
		return "", err
	}
	in, err := s.reach(ctx, by, args.Channel, chat.MayRead)
	if err != nil {
		return "", err
	}
	if in.Forum { // It holds only threads.
		return s.listInSight(ctx, call, slices.DeleteFunc(s.Discord.Channels(), func(c chat.Channel) bool { return !c.Within(in.ID) }))
	}
	text, err := s.Core.ReadMessages(ctx, by, in, before, min(cmp.Or(max(args.Limit, 0), defaultMessages), maxMessages))
	if err != nil {
		return "", err
	}
	return text, s.Show(ctx, call, "read "+mention(in))
}

func (s *Service) listInSight(ctx context.Context, call tool.Call, channels []chat.Channel) (string, error) {
	channels, _, err := s.inSight(ctx, call.Actor, channels)
	if err != nil {
		return "", err
	}
	text := "To read one of these, give its name or id as channel:\n" + listChannels(channels, call.Actor.Channel)
	if len(channels) == 0 {
		text = "No channel of a server is open to both you and " + call.Actor.Principals().Names("and") + ", for whom you work."
	}
	return text, s.Show(ctx, call, "listed the channels")
}

// listChannels returns a line for each channel, and then for the newest threads.
func listChannels(all []chat.Channel, here chat.Channel) string {
	var channels, threads []string
	for _, c := range all {
		line := c.Label() + ", id " + c.ID.String()
		if c.Parent != 0 {
			line = fmt.Sprintf("thread %q in #%s, id %s", c.Name, c.ParentName, c.ID) // Anyone may choose a thread's name.
		} else if c.Forum {
			line += ", a forum"
		}
		if c.ID == here.ID {
			line += " (you are here)"
		}
		if c.Parent == 0 {
			channels = append(channels, line)
		} else {
			threads = append(threads, line)
		}
	}
	slices.Reverse(threads)
	lines := slices.Concat(channels, threads)
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("(And %d more, which you can read by name.)", len(lines)-maxListed))
	}
	return strings.Join(lines, "\n")
}

// messageID reads an argument that is a message's id, or a link to the message.
func messageID(argument string, typed string) (chat.ID, error) {
	text := strings.TrimPrefix(typed, "id ")
	if link := channelLink.FindStringSubmatch(text); link != nil {
		text = link[2]
	}
	id, err := chat.ParseID(text)
	if err != nil {
		return 0, fmt.Errorf("%s is %.100q; give a message's id, which read_messages shows", argument, typed)
	}
	return id, nil
}
