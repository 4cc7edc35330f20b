// Package outbox sends posts in order and at most once, through a Sender for
// each destination. It mirrors the stored outbox: the gateway stores every
// change of a post first, and then applies it here.
package outbox

import (
	"context"
	"slices"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/record"
)

// An Outbox holds the posts that are not settled. Only the gateway's loop may use it.
type Outbox struct {
	// Settled is notified whenever a post leaves the outbox.
	Settled broadcast.Signal

	discord *Discord
	mail    Sender
	lines   map[lineKey]*line
}

// A line is a sequence of posts that go out one at a time, in order.
type line struct {
	posts    []record.Post
	cancel   context.CancelCauseFunc // Set during an attempt at the first post.
	failures int                     // Of the first post.
}

// A lineKey names a line. A channel has two, so that a notice never waits
// behind a long reply. A post whose Sender keeps no order has one to itself.
type lineKey struct {
	channel chat.ID
	notices bool
	post    string
}

// New returns an empty Outbox.
func New(discord *Discord, mail Sender) *Outbox {
	return &Outbox{discord: discord, mail: mail, lines: make(map[lineKey]*line)}
}

// Sender returns the Sender that takes a post.
func (o *Outbox) Sender(p chat.Post) Sender {
	if p.Mail != nil {
		return o.mail
	}
	return o.discord
}

func (o *Outbox) keyOf(p chat.Post) lineKey {
	if !o.Sender(p).Ordered() {
		return lineKey{post: p.Key}
	}
	return lineKey{channel: p.Channel.ID, notices: p.Notice()}
}

// Apply takes over posts as they have been stored.
func (o *Outbox) Apply(posts []record.Post) {
	for _, p := range posts {
		key, i := o.keyOf(p.Post), o.index(p.Post)
		switch {
		case p.State == record.Settled:
			if i >= 0 {
				o.remove(key, i)
			}
		case i >= 0:
			o.lines[key].posts[i] = p
		case o.lines[key] == nil:
			o.lines[key] = &line{posts: []record.Post{p}}
		default:
			o.lines[key].posts = append(o.lines[key].posts, p)
		}
	}
}

// remove also cancels the attempt at the post, unless its request has begun.
func (o *Outbox) remove(key lineKey, i int) {
	l := o.lines[key]
	if i == 0 {
		l.endAttempt()
		l.failures = 0
	}
	if l.posts = slices.Delete(l.posts, i, i+1); len(l.posts) == 0 {
		delete(o.lines, key)
	}
	o.Settled.Notify()
}

// Line returns the posts that p goes out in order with, oldest first.
func (o *Outbox) Line(p chat.Post) []record.Post {
	if l := o.lines[o.keyOf(p)]; l != nil {
		return l.posts
	}
	return nil
}

func (o *Outbox) index(p chat.Post) int {
	return slices.IndexFunc(o.Line(p), func(q record.Post) bool { return q.Key == p.Key })
}

// Holds reports whether p has yet to be settled.
func (o *Outbox) Holds(p record.Post) bool { return o.index(p.Post) >= 0 }

// First reports whether p is the post that its line is working on.
func (o *Outbox) First(p record.Post) bool { return o.index(p.Post) == 0 }

// Of returns the unsettled posts of a turn.
func (o *Outbox) Of(turn string) (posts []record.Post) {
	for _, l := range o.lines {
		for _, p := range l.posts {
			if p.Turn == turn {
				posts = append(posts, p)
			}
		}
	}
	return posts
}

// Idle reports whether a channel has nothing to send.
func (o *Outbox) Idle(channel chat.ID) bool {
	return o.lines[lineKey{channel: channel}] == nil && o.lines[lineKey{channel: channel, notices: true}] == nil
}

// Drained reports whether a shutdown has nothing to wait for. A post that holds
// up no other, and has failed once, is left to the next process. So is one
// that may not be attempted yet.
func (o *Outbox) Drained() bool {
	for key, l := range o.lines {
		p := l.posts[0].Post
		if (key.post == "" || l.failures == 0) && (l.cancel != nil || o.Sender(p).Ready(p)) {
			return false
		}
	}
	return true
}

// Echoed returns the post being sent that a message of Postern's own shows, if there is one.
func (o *Outbox) Echoed(m chat.Message) (record.Post, bool) {
	sentTo := m.Channel.ID
	if m.OpensThreadIn(m.Channel.Parent) {
		sentTo = m.Channel.Parent
	}
	for _, notices := range []bool{false, true} {
		if l := o.lines[lineKey{channel: sentTo, notices: notices}]; l != nil {
			if p := l.posts[0]; p.State == record.Sending && !p.Remove && m.ID > p.After && o.discord.Chat.IsEcho(p.Post, m) {
				return p, true
			}
		}
	}
	return record.Post{}, false
}
