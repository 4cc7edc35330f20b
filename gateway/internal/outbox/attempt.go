package outbox

import (
	"context"

	"postern/internal/record"
)

// An Attempt is one try at sending a post.
type Attempt struct {
	record.Post
	Repeat   bool // An earlier attempt, perhaps by another process, may have landed.
	Failures int  // How many attempts in this process have failed.
}

// Due returns the first post of each line that could be attempted now.
func (o *Outbox) Due() (posts []record.Post) {
	for _, l := range o.lines {
		if p := l.posts[0]; l.cancel == nil && o.Sender(p.Post).Ready(p.Post) {
			posts = append(posts, p)
		}
	}
	return posts
}

// Begin notes an attempt at the first post of a line. The line calls cancel
// when the post is settled or the attempt is ended.
func (o *Outbox) Begin(p record.Post, cancel context.CancelCauseFunc) Attempt {
	l := o.lines[o.keyOf(p.Post)]
	l.cancel = cancel
	return Attempt{Post: p, Repeat: p.State == record.Sending, Failures: l.failures}
}

// CancelAttempt keeps the attempt at p from beginning a request. Its result is still due.
func (o *Outbox) CancelAttempt(p record.Post) {
	if l := o.lines[o.keyOf(p.Post)]; o.First(p) && l.cancel != nil {
		l.cancel(nil)
	}
}

// Retry ends a failed attempt at the first post of a line, which is then due again.
func (o *Outbox) Retry(p record.Post) {
	l := o.lines[o.keyOf(p.Post)]
	l.endAttempt()
	l.failures++
}

func (l *line) endAttempt() {
	if l.cancel != nil {
		l.cancel(nil)
		l.cancel = nil
	}
}
