package console

import (
	"context"
	"fmt"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
)

// maxMessages is how many of the latest messages are shown.
const maxMessages = 20

type message struct {
	ID        chat.ID    `json:"id"`
	Author    actor      `json:"author"`
	Place     string     `json:"place,omitempty"` // Empty for a trigger, which has no channel.
	Time      time.Time  `json:"time"`
	Text      string     `json:"text"`
	Decisions []decision `json:"decisions,omitempty"`
}

type decision struct {
	Name      string `json:"name"`
	Woken     bool   `json:"woken"`
	Addressed bool   `json:"addressed"`
	Rule      string `json:"rule"`
	Key       string `json:"key,omitempty"`
	File      string `json:"file,omitempty"`
}

// messages returns the latest messages with what was decided about each, newest first.
func (r reader) messages(ctx context.Context) ([]message, error) {
	stored, err := r.Store.LatestMessages(ctx, maxMessages)
	var messages []message
	for _, m := range stored {
		messages = append(messages, r.message(ctx, m))
	}
	return messages, err
}

func (r reader) message(ctx context.Context, m record.Message) message {
	shown := message{ID: m.ID, Author: r.actor(m.Author), Time: m.ID.Time(), Text: r.text(ctx, m)}
	if m.Channel.ID != 0 {
		shown.Place = r.place(m.Channel).Label
	}
	for _, d := range r.Decisions(m) {
		if d.Reason.Wakes() || !d.Addressed && d.Reason != chat.HearBackOff {
			d.Key, d.File = "", "" // Only a refusal leaves a setting to change.
		}
		if d.Reason != chat.OwnMessage {
			shown.Decisions = append(shown.Decisions,
				decision{r.profile(d.Profile).Name, d.Reason.Wakes(), d.Addressed, control.Rule(d.Reason), d.Key, d.File})
		}
	}
	return shown
}

func (r reader) text(ctx context.Context, m record.Message) string {
	// The cut is well past an excerpt, so that a secret in the excerpt is whole when it is redacted.
	m.Text = fmt.Sprintf("%.2000s", m.Text)
	return r.excerpt(r.withNames(ctx, m))
}

// withNames returns a message's text with names for its mentions. An agent's message
// does not list the people whom it mentions, who are mostly its chain's starter.
func (r reader) withNames(ctx context.Context, m record.Message) string {
	if m.Author.Kind == chat.Profile && strings.Contains(m.Text, "<@") {
		chain, _ := r.Store.Chain(ctx, m.Chain) // Without it, the mention stays an id.
		m.Mentions = append(m.Mentions, chain.Starter)
	}
	return r.set.Readable(m.Message, r.Discord.Directory())
}
