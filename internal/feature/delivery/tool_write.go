package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/tool"
	"postern/internal/work"
	"postern/profiles"
)

// threadNameLength is the most that Discord takes.
const threadNameLength = 100

type postArguments struct {
	To      string   `json:"to" jsonschema:"A channel's or thread's name or id, \"email\" to mail the operator, or a mail address"`
	Text    string   `json:"text" jsonschema:"The message, in Markdown"`
	Subject string   `json:"subject,omitempty" jsonschema:"A mail's subject, or the title of a post in a forum"`
	Files   []string `json:"files,omitempty" jsonschema:"Paths of files in your folder, to attach"`
}

func (s *Service) postMessage(ctx context.Context, call tool.Call, args postArguments) (string, error) {
	to, in, err := s.Resolve(ctx, call.Actor, args.To)
	if err != nil {
		return "", err
	}
	r := work.PostRequest{Key: call.Key, Actor: call.Actor, Profile: call.Actor.Profile, Channel: in, Text: args.Text}
	r.Notice = s.noticeElsewhere(call.Actor, in, "sent a message to")
	if to.IsMail() {
		r.Notice = s.notice(call.Actor, "wrote a mail to "+markdown.Escape(s.Settings().Redactor().Line(cmp.Or(to.Place(), "the operator"))))
	} else if in.Forum {
		r.Title = s.threadName(args.Subject)
	}
	if len(args.Files) > 0 && !to.IsMail() {
		if _, err := s.reach(ctx, call.Actor, in.ID.String(), chat.MayAttach); err != nil {
			return "", err
		}
	}
	sent, err := s.postOnce(ctx, r, func(ctx context.Context, p *profiles.Profile) (err error) {
		var notes []string
		if r.Files, notes = s.Attach(p, call.Actor, nil, args.Files); len(notes) > 0 {
			return errors.New("nothing was sent: " + strings.Join(notes, " ") + " Name only files in your working folder or in your own folder, " + p.Dir)
		}
		if to.IsMail() {
			r.Mail = &chat.Mail{Subject: subjectOf(p, args.Subject), Attended: true}
			return s.post(ctx, r, to)
		}
		_, err = s.Core.Post(ctx, r)
		return err
	})
	switch {
	case err != nil:
		return "", err
	case to.IsMail():
		return sent.describe("The mail is sent."), nil
	}
	return sent.describe(fmt.Sprintf("Posted in %s, as message %s.", in.Label(), sent.message)), nil
}

// A toolPost is the receipt of a tool's post, with its message's id if it has been sent.
type toolPost struct {
	work.Receipt
	message chat.ID
}

func (p toolPost) describe(ifSent string) string {
	if p.State == work.Sent {
		return ifSent
	}
	return fmt.Sprintf("It has not gone out yet (%s). Postern keeps it; do not send it again.", cmp.Or(p.Detail, "it is waiting its turn"))
}

// postOnce calls post, which hands r to the outbox, unless r's key has been used. It then waits a while for the delivery.
func (s *Service) postOnce(ctx context.Context, r work.PostRequest, post func(context.Context, *profiles.Profile) error) (toolPost, error) {
	turn := work.TurnID(r.Key)
	err := s.Core.ActIn(ctx, r.Actor, r.Channel, func(ctx context.Context) error {
		if earlier, err := s.Core.Outcome(ctx, turn); err != nil || earlier.State != "" {
			return err
		}
		if p := s.Settings().Get(r.Profile); p != nil {
			return post(ctx, p)
		}
		return fmt.Errorf("the profile %s is off or gone", r.Profile)
	})
	if err != nil {
		return toolPost{}, err
	}
	outcome, err := s.follow(ctx, turn, time.Now(), waits{total: commandWait})
	sent := toolPost{work.Receipt{}.After(outcome), outcome.Message}
	if err == nil && sent.State == work.Failed {
		err = fmt.Errorf("it was not sent: %s. Say so in your reply", sent.Detail)
	}
	return sent, err
}

// postText is postOnce for a post in Discord that has no files to attach.
func (s *Service) postText(ctx context.Context, r work.PostRequest) (toolPost, error) {
	return s.postOnce(ctx, r, func(ctx context.Context, _ *profiles.Profile) error {
		_, err := s.Core.Post(ctx, r)
		return err
	})
}

func (s *Service) threadName(typed string) string {
	return markdown.Clip(s.Settings().Redactor().Redact(typed), threadNameLength)
}

type threadArguments struct {
	Name    string `json:"name" jsonschema:"The thread's title"`
	Text    string `json:"text,omitempty" jsonschema:"The first message in the thread"`
	Channel string `json:"channel,omitempty" jsonschema:"The name or id of the channel to open it in. By default, the one you are in"`
}

// createThread posts the thread's name and opens the thread on that message, whose id the thread
// takes. So a repeated call finds the same thread.
func (s *Service) createThread(ctx context.Context, call tool.Call, args threadArguments) (string, error) {
	by, name, text := call.Actor, s.threadName(args.Name), strings.TrimSpace(args.Text)
	if name == "" {
		return "", errors.New("name is empty; give the thread a title")
	}
	in, err := s.reach(ctx, by, args.Channel, chat.MayView)
	if err == nil { // Threads do not nest, so one that is opened from a thread goes beside it.
		in, err = s.reach(ctx, by, cmp.Or(in.Parent, in.ID).String(), chat.MayOpenThreads)
	}
	if err != nil {
		return "", err
	}
	lead := work.PostRequest{Key: call.Key, Actor: by, Profile: by.Profile, Channel: in, Text: "🧵 " + markdown.Escape(name)}
	lead.Notice = s.noticeElsewhere(by, in, "began a thread in")
	if in.Forum { // The post is the thread.
		lead.Title, lead.Text, text = name, cmp.Or(text, lead.Text), ""
	}
	sent, err := s.postText(ctx, lead)
	if err != nil {
		return "", err
	} else if sent.State != work.Sent {
		return "", errors.New("the message that the thread was to be opened on is delayed, so there is no thread to write in; write in your reply instead")
	}
	thread := in.Thread(sent.message, name)
	if !in.Forum {
		if err := s.Core.ActIn(ctx, by, in, func(ctx context.Context) error { return s.Discord.OpenThread(ctx, thread) }); err != nil {
			return "", fmt.Errorf("the thread was not opened: %w. Write in the channel instead", err)
		}
	}
	result := fmt.Sprintf(`Opened the thread %s. To write in it, call post_message with to="%s".`, mention(thread), thread.ID)
	if text != "" {
		if sent, err = s.postText(ctx, work.PostRequest{Key: call.Key + " text", Actor: by, Profile: by.Profile, Channel: thread, Text: text}); err != nil {
			return "", fmt.Errorf("the thread %s is open, but without your text: %w", thread.ID, err)
		}
		result += " " + sent.describe("Your text is posted there.")
	}
	return result, nil
}

type reactionArguments struct {
	Message string `json:"message,omitempty" jsonschema:"The message's id. By default, the message that you are answering"`
	Emoji   string `json:"emoji" jsonschema:"The emoji itself, such as 👍, and not its name"`
	Channel string `json:"channel,omitempty" jsonschema:"The name or id of the message's channel. By default, the one you are in"`
}

// addReaction needs no key: Discord counts a bot's reaction once.
func (s *Service) addReaction(ctx context.Context, call tool.Call, args reactionArguments) (string, error) {
	emoji := strings.TrimPrefix(strings.TrimPrefix(strings.Trim(args.Emoji, "<> "), "a:"), ":") // A server's own is sent as name:id.
	_, id, _ := strings.Cut(emoji, ":")
	if _, notID := chat.ParseID(id); notID != nil && !strings.ContainsFunc(emoji, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "", fmt.Errorf("emoji is %.40q; give the emoji itself, such as 👍", args.Emoji)
	}
	channel, message, err := s.reactionTarget(ctx, call.Actor, args)
	if err != nil {
		return "", err
	}
	in, err := s.reach(ctx, call.Actor, channel, chat.MayReact)
	if err != nil {
		return "", err
	}
	err = s.Core.ActIn(ctx, call.Actor, in, func(ctx context.Context) error {
		if err := s.Discord.React(ctx, in, message, emoji); err != nil {
			return fmt.Errorf("%w. Give one emoji, and a message's id and channel as read_messages shows them", err)
		}
		return nil
	})
	if err == nil && in.ID != call.Actor.Channel.ID {
		err = s.Show(ctx, call, "added a reaction in "+mention(in))
	}
	if err != nil {
		return "", err
	}
	return "Reacted with " + args.Emoji + ".", nil
}

// reactionTarget returns the message that a reaction is for, and its channel as reach takes it.
func (s *Service) reactionTarget(ctx context.Context, by chat.Actor, args reactionArguments) (channel string, message chat.ID, err error) {
	if args.Message == "" {
		asked, err := s.Core.Asked(ctx, by)
		if err == nil && asked.Channel.ID == 0 {
			err = errors.New("you are answering no message in Discord; give a message's id, which read_messages shows")
		}
		return asked.Channel.ID.String(), asked.ID, err
	}
	if channelLink.MatchString(args.Message) {
		args.Channel = args.Message
	}
	message, err = messageID("message", args.Message)
	return args.Channel, message, err
}
