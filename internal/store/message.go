package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/db"
)

// extras is the part of a message that most messages do not have. Without any, the column is NULL.
type extras struct {
	chat.Extras
	Roles []chat.ID `json:"roles,omitempty"`
}

func encodeMessage(m *record.Message) (db.AddMessageParams, error) {
	row := db.AddMessageParams{
		ID: m.ID, Channel: m.Channel.ID, Kind: m.Author.Kind, Author: m.Author.ID, Name: m.Author.Name,
		Profile: m.Author.Profile, Text: m.Text, Chain: m.Chain, PartOf: m.PartOf,
	}
	if m.ReplyTo != nil || m.Voice != nil || m.Elsewhere || len(m.Payload)+len(m.FreshFor)+len(m.Mentions)+len(m.Forwarded)+len(m.Embedded)+len(m.Attachments)+len(m.Author.Roles) > 0 {
		encoded, err := json.Marshal(extras{m.Extras, m.Author.Roles})
		if err != nil {
			return row, rejected(err)
		}
		row.Extras = sql.NullString{String: string(encoded), Valid: true}
	}
	return row, nil
}

// putMessages stores the messages of a change, and moves the cursors past those received.
func putMessages(ctx context.Context, q *db.Queries, c record.Change) error {
	if err := insertMessages(ctx, q, c.Received, q.AddMessage); err != nil {
		return err
	}
	if err := advanceCursors(ctx, q, c.Received); err != nil {
		return err
	}
	return insertMessages(ctx, q, c.Messages, func(ctx context.Context, row db.AddMessageParams) error {
		return q.ReplaceMessage(ctx, db.ReplaceMessageParams(row))
	})
}

func insertMessages(ctx context.Context, q *db.Queries, messages []record.Message, insert func(context.Context, db.AddMessageParams) error) error {
	var newest chat.ID
	for i := range messages {
		newest = max(newest, messages[i].ID)
	}
	var verdict int64
	for i := range messages {
		m := &messages[i]
		row, err := encodeMessage(m)
		if err == nil && (i == 0 || !slices.Equal(m.Decisions, messages[i-1].Decisions)) {
			verdict, err = putVerdict(ctx, q, m.Decisions, newest)
		}
		if err != nil {
			return err
		}
		row.Verdict = verdict
		if err := insert(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func blankMessage(ctx context.Context, q *db.Queries, id chat.ID) error {
	if err := q.BlankQuotes(ctx, id.String()); err != nil {
		return err
	}
	return q.BlankMessage(ctx, id)
}

// decodeMessage leaves out the extras if they are damaged.
func decodeMessage(d *decoder, row db.HistoryRow) chat.Message {
	m := chat.Message{
		ID: row.ID, Channel: chat.Channel{ID: row.Channel}, Text: row.Text,
		Author: chat.Author{Kind: row.Kind, ID: row.Author, Name: row.Name, Profile: row.Profile},
	}
	if row.Extras.Valid {
		var e extras
		if d.json("extras", row.Extras.String, &e) {
			m.Extras, m.Author.Roles = e.Extras, e.Roles
		}
	}
	return m
}

// Message returns a stored message, or record.ErrNotFound.
func (s *Store) Message(ctx context.Context, id chat.ID) (record.Message, error) {
	return read(s, func(q *db.Queries) (record.Message, error) { return message(ctx, q, id) })
}

func message(ctx context.Context, q *db.Queries, id chat.ID) (record.Message, error) {
	row, err := q.Message(ctx, id)
	if err != nil {
		return record.Message{}, err
	}
	return decodeStored(row)
}

// decodeStored decodes a message with what was decided about it.
func decodeStored(row db.MessageRow) (record.Message, error) {
	var d decoder
	m := record.Message{Chain: row.Chain, PartOf: row.PartOf, Message: decodeMessage(&d, db.HistoryRow{
		ID: row.ID, Channel: row.Channel, Kind: row.Kind, Author: row.Author, Name: row.Name, Profile: row.Profile, Text: row.Text, Extras: row.Extras,
	})}
	if row.Decisions.Valid && !d.json("decisions", row.Decisions.String, &m.Decisions) {
		m.Decisions = nil
	}
	if d.err == nil {
		return m, nil
	}
	return m, &record.DamagedError{Row: "message " + m.ID.String(), Err: d.err, Repair: record.Change{Messages: []record.Message{m}}}
}

// LatestMessages returns the latest messages of all channels, newest first, without
// notices, system messages and the later parts of replies. It looks no further back than 500 messages.
func (s *Store) LatestMessages(ctx context.Context, limit int) ([]record.Message, error) {
	return readAll(s,
		func(row db.LatestMessagesRow) (record.Message, error) { return decodeStored(db.MessageRow(row)) },
		func(q *db.Queries) ([]db.LatestMessagesRow, error) { return q.LatestMessages(ctx, int64(limit)) })
}

// LatestByPeople returns a channel's latest messages between two ids, newest
// first, that one person wrote or, for zero, that any did.
func (s *Store) LatestByPeople(ctx context.Context, channel, person, after, before chat.ID, limit int) ([]record.Message, error) {
	return readAll(s,
		func(row db.LatestByPeopleRow) (record.Message, error) { return decodeStored(db.MessageRow(row)) },
		func(q *db.Queries) ([]db.LatestByPeopleRow, error) {
			return q.LatestByPeople(ctx, db.LatestByPeopleParams{Channel: channel, Author: person, After: after, Before: before, Size: int64(limit)})
		})
}

// Newest returns the last stored message of a channel, whoever wrote it, or 0.
func (s *Store) Newest(ctx context.Context, channel chat.ID) (chat.ID, error) {
	return record.OrZero(read(s, func(q *db.Queries) (chat.ID, error) { return q.Newest(ctx, channel) }))
}

// LastSpeaker returns the profile that spoke last in a channel, if any has.
func (s *Store) LastSpeaker(ctx context.Context, channel chat.ID) (string, error) {
	return record.OrZero(read(s, func(q *db.Queries) (string, error) { return q.LastSpeaker(ctx, channel) }))
}
