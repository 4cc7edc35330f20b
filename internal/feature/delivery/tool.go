package delivery

import (
	"context"
	"fmt"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/markdown"
	"postern/internal/tool"
	"postern/internal/work"
)

// Tools returns the tools by which agents read and write in Discord, and send mail.
func (s *Service) Tools() []tool.Tool {
	read := tool.New("read_messages",
		"Read the latest messages of a Discord channel or thread, each with its id. With no channel, list the channels that you can read.",
		s.readMessages)
	read.ReadOnly = true
	return []tool.Tool{
		read,
		tool.New("post_message",
			"Post a message in another Discord channel or thread, or send a mail, under your name. "+
				"Do not use it to answer: your reply is posted for you. An agent that the text mentions, as in @Name, is woken there.",
			s.postMessage),
		tool.New("create_thread",
			"Open a public Discord thread, with a first message if you give one. It returns the thread's id, for post_message. Your reply still goes where you were asked.",
			s.createThread),
		tool.New("add_reaction",
			"React to a Discord message with one emoji. read_messages gives the ids of messages.",
			s.addReaction),
	}
}

// Show tells people, where an agent works, what its tool did: "Bob" and then did, which is Markdown.
// A channel is named there by mention, which Discord shows only to those who may view it.
func (s *Service) Show(ctx context.Context, call tool.Call, did string) error {
	if call.Actor.Channel.ID == 0 {
		return nil
	}
	name := markdown.Escape(control.NameOf(s.Settings(), call.Actor.Profile))
	return s.Core.Notify(ctx, chat.Post{Channel: call.Actor.Channel, Text: fmt.Sprintf("-# 🔧 %s %s", name, did)}, work.OnceSlot+"tool/"+work.TurnID(call.Key))
}

// showElsewhere is Show for something that people can see for themselves if it happened in the agent's own channel.
func (s *Service) showElsewhere(ctx context.Context, call tool.Call, in chat.Channel, did string) error {
	if in.ID == call.Actor.Channel.ID {
		return nil
	}
	return s.Show(ctx, call, did+" in "+mention(in))
}

func mention(c chat.Channel) string { return "<#" + c.ID.String() + ">" }
