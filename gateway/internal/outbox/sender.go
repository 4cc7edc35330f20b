package outbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/internal/chat"
)

// A Sender takes posts to one kind of destination.
type Sender interface {
	// Ordered reports whether the posts of a channel must go out one at a time.
	Ordered() bool
	// Ready reports whether p may be attempted now.
	Ready(p chat.Post) bool
	// Send makes an attempt, after a pause if it is a repeat. It returns the
	// message that now shows the post, or zero if the destination has none.
	Send(ctx context.Context, a Attempt) (chat.ID, error)
	// Undelivered tells people that a post by author is given up.
	Undelivered(author string) string
}

var errNotLive = errors.New("the connection to Discord is down")

// pause waits before a repeat: a second at first, doubling up to longest. That
// also gives a request that is still on its way time to land.
func (a Attempt) pause(ctx context.Context, longest time.Duration) error {
	if !a.Repeat {
		return nil
	}
	select {
	case <-time.After(min(time.Second<<min(max(a.Failures-1, 0), 8), longest)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Discord gives up after about an hour, so that one post cannot block its line for ever.
const (
	longestDiscordPause = 30 * time.Second
	maxDiscordFailures  = 120
)

// Discord is the Sender for channels. Before it repeats a post, it looks
// whether the last attempt landed.
type Discord struct {
	Chat interface {
		Send(ctx context.Context, p chat.Post) (chat.ID, error)
		Find(ctx context.Context, p chat.Post, after chat.ID) (chat.ID, error)
		IsEcho(p chat.Post, m chat.Message) bool
	}
	// Locate completes the channel of a post that has only its id, or refuses the post.
	Locate func(ctx context.Context, p chat.Post) (chat.Channel, error)
	// Live reports whether Postern has read all that Discord has to tell about a
	// post's channel. Until then it is not sent, since a HALT may be among the rest.
	Live func(chat.Post) bool
}

// Ordered implements Sender.
func (*Discord) Ordered() bool { return true }

// Ready implements Sender.
func (d *Discord) Ready(p chat.Post) bool { return d.Live(p) }

// Undelivered implements Sender.
func (*Discord) Undelivered(author string) string {
	return "A reply from " + author + " could not be posted"
}

// Send implements Sender.
func (d *Discord) Send(ctx context.Context, a Attempt) (_ chat.ID, err error) {
	if err := a.pause(ctx, longestDiscordPause); err != nil {
		return 0, err
	}
	if a.Channel.Bare() && a.Failures < maxDiscordFailures { // Past that, the post is given up below.
		if a.Channel, err = d.Locate(ctx, a.Post.Post); err != nil {
			return 0, err
		}
	}
	if !a.Repeat {
		return d.Chat.Send(ctx, a.Post.Post)
	}
	if a.Replaces == 0 { // An edit can do no harm twice.
		if id, err := d.Chat.Find(ctx, a.Post.Post, a.After); id != 0 || err != nil {
			return id, err
		}
	}
	switch {
	case a.Draft:
		return 0, &chat.Refusal{Reason: "a draft is not sent twice"}
	case !d.Live(a.Post.Post):
		return 0, errNotLive
	case a.Failures >= maxDiscordFailures:
		return 0, &chat.Refusal{Reason: fmt.Sprintf("Discord failed %d times in a row", a.Failures)}
	}
	return d.Chat.Send(ctx, a.Post.Post)
}

// Mail servers ask for more patience, and a mail blocks nothing, so it gets about a day.
const (
	longestMailPause = 2 * time.Minute
	maxMailFailures  = 720
)

// Mail is the Sender for posts with an envelope. There is no telling whether a
// mail landed, so a repeat simply sends it again.
type Mail struct {
	Mailer interface {
		Send(ctx context.Context, p chat.Post) error
	}
	Live func(chat.Post) bool // As for Discord.
}

// Ordered implements Sender.
func (*Mail) Ordered() bool { return false }

// Ready implements Sender.
func (m *Mail) Ready(p chat.Post) bool { return m.Live(p) || p.Mail.Urgent }

// Undelivered implements Sender.
func (*Mail) Undelivered(author string) string { return "A mail from " + author + " could not be sent" }

// Send implements Sender.
func (m *Mail) Send(ctx context.Context, a Attempt) (chat.ID, error) {
	if err := a.pause(ctx, longestMailPause); err != nil {
		return 0, err
	}
	if !m.Ready(a.Post.Post) {
		return 0, errNotLive
	}
	err := m.Mailer.Send(ctx, a.Post.Post)
	if err != nil && a.Failures >= maxMailFailures {
		err = &chat.Refusal{Reason: fmt.Sprintf("it failed %d times in a row: %v", a.Failures, err)}
	}
	return 0, err
}
