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

// Show posts a tool's notice in the channel where its agent works, once for the call's key.
func (s *Service) Show(ctx context.Context, call tool.Call, did string) error {
	if call.Actor.Channel.ID == 0 {
		return nil
	}
	return s.Core.Notify(ctx, chat.Post{Channel: call.Actor.Channel, Text: s.notice(call.Actor, did)}, work.OnceSlot+"tool/"+work.TurnID(call.Key))
}

// notice returns the line that tells people what a tool did: the agent's name and then did, which is Markdown.
// did names a channel by mention, since Discord shows that name only to those who may view the channel.
func (s *Service) notice(by chat.Actor, did string) string {
	return fmt.Sprintf("-# 🔧 %s %s", markdown.Escape(control.NameOf(s.Settings(), by.Profile)), did)
}

// noticeElsewhere is notice for a post in a channel. It is empty for the agent's own channel, where people see the post itself.
func (s *Service) noticeElsewhere(by chat.Actor, in chat.Channel, did string) string {
	if in.ID == by.Channel.ID {
		return ""
	}
	return s.notice(by, did+" "+mention(in))
}

func mention(c chat.Channel) string { return "<#" + c.ID.String() + ">" }
