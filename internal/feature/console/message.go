package console

import (
	"context"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
	"postern/internal/store"
)

const (
	// The text is read to well past an excerpt, so that a secret in it is whole when it is masked.
	selectFromMessages = `
		SELECT m.id, channel, kind, author, name, profile, substr(text, 1, 2000), extras -> 'mentions', decisions
		FROM messages m LEFT JOIN verdicts v ON v.id = verdict `

	selectMessage = selectFromMessages + "WHERE m.id = ?"

	// selectLatest leaves out notices, and all but the first part of a reply.
	selectLatest = selectFromMessages + `
		WHERE m.id >= (SELECT min(id) FROM (SELECT id FROM messages ORDER BY id DESC LIMIT 500))
			AND kind NOT IN ('self', 'system') AND part_of = 0
		ORDER BY m.id DESC LIMIT 20`
)

type message struct {
	ID        chat.ID    `json:"id"`
	Author    actor      `json:"author"`
	Place     string     `json:"place,omitempty"` // Empty if Discord never saw it.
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

func messageFields(m *record.Message) []any {
	return []any{&m.ID, &m.Channel.ID, &m.Author.Kind, &m.Author.ID, &m.Author.Name, &m.Author.Profile, &m.Text,
		store.JSON(&m.Mentions), store.JSON(&m.Decisions)}
}

// messages returns the latest messages with what was decided about each, newest first.
func (r reader) messages(ctx context.Context) ([]message, error) {
	stored, err := store.All(ctx, r.Store, messageFields, selectLatest)
	var messages []message
	for _, m := range stored {
		messages = append(messages, r.message(m))
	}
	return messages, err
}

func (r reader) message(m record.Message) message {
	shown := message{ID: m.ID, Author: r.actor(m.Author), Time: m.ID.Time(), Text: r.text(m.Message)}
	if m.Channel.ID != 0 {
		shown.Place = r.place(m.Channel).Label
	}
	for _, d := range m.Decisions {
		if d.Reason.Wakes() || !d.Addressed {
			d.Key, d.File = "", "" // Only a refusal leaves a setting to change.
		}
		if d.Reason != chat.OwnMessage {
			shown.Decisions = append(shown.Decisions,
				decision{r.profile(d.Profile).Name, d.Reason.Wakes(), d.Addressed, control.Rule(d.Reason), d.Key, d.File})
		}
	}
	return shown
}

func (r reader) text(m chat.Message) string { return r.excerpt(r.set.Readable(m, r.Directory())) }
