package store

import (
	"context"

	"postern/internal/chat"
	"postern/internal/record"
)

// A messageRow is a message as its columns hold it.
type messageRow struct {
	record.Message
	extras extras
}

// extras is the part of a message that most messages do not have.
type extras struct {
	chat.Extras
	Roles []chat.ID `json:"roles,omitempty"`
}

func (r *messageRow) fields() []any {
	return []any{&r.ID, &r.Channel.ID, (*string)(&r.Author.Kind), &r.Author.ID, &r.Author.Name, &r.Author.Profile, &r.Text, asJSON{&r.extras}}
}

func (r *messageRow) message() record.Message {
	r.Extras, r.Author.Roles = r.extras.Extras, r.extras.Roles
	return r.Message
}

func (w *writer) putMessages(onConflict string, messages []record.Message) {
	query := "INSERT OR " + onConflict + " INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
	var verdict int64
	for i, m := range messages {
		if i == 0 || !chat.SameDecisions(m.Decisions, messages[i-1].Decisions) {
			verdict = w.putVerdict(m.Decisions)
		}
		written := w.exec(query, int64(m.ID), int64(m.Channel.ID), string(m.Author.Kind), int64(m.Author.ID), m.Author.Name,
			m.Author.Profile, m.Text, extrasColumn(m.Message), m.Chain, int64(m.PartOf), verdict)
		if written > 0 {
			w.revise(m.Channel.ID, m.ID)
		}
	}
}

// blankMessage keeps what was decided about a message, which History then leaves out.
func (w *writer) blankMessage(id *chat.ID) {
	w.exec("UPDATE messages SET text = '', extras = NULL WHERE id = ?", *id)
	w.tails.Purge()
}

func extrasColumn(m chat.Message) any {
	if m.ReplyTo == nil && len(m.Payload)+len(m.Mentions)+len(m.Forwarded)+len(m.Embedded)+len(m.Attachments)+len(m.Author.Roles) == 0 {
		return nil
	}
	return asJSON{extras{m.Extras, m.Author.Roles}}
}

// Message returns a stored message, or record.ErrNotFound.
func (s *Store) Message(ctx context.Context, id chat.ID) (record.Message, error) {
	row, err := find(ctx, s,
		func(r *messageRow) []any {
			return append(r.fields(), &r.Chain, &r.PartOf, asVerdict{&s.verdicts, &r.Decisions})
		},
		`SELECT m.id, channel, kind, author, name, profile, text, extras, chain, part_of, decisions
		 FROM messages m LEFT JOIN verdicts v ON v.id = verdict WHERE m.id = ?`, id)
	return row.message(), err
}

// Newest returns the last stored message of a channel, whoever wrote it.
func (s *Store) Newest(ctx context.Context, channel chat.ID) (chat.ID, error) {
	return one(ctx, s, scalar[chat.ID], "SELECT id FROM messages WHERE channel = ? ORDER BY id DESC LIMIT 1", channel)
}

// LastSpeaker returns the profile that spoke last in a channel, if any has.
func (s *Store) LastSpeaker(ctx context.Context, channel chat.ID) (string, error) {
	return one(ctx, s, scalar[string],
		"SELECT profile FROM messages WHERE channel = ? AND profile != '' ORDER BY id DESC LIMIT 1", channel)
}
