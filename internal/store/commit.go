package store

import (
	"context"
	"errors"

	"postern/internal/record"
	"postern/internal/store/db"
)

// Commit stores a change in one transaction. It survives the death of the
// process; a change that halts or resumes survives a power cut too.
func (s *Store) Commit(ctx context.Context, c record.Change) (err error) {
	if len(c.Halts)+len(c.Resumed) > 0 {
		if err := s.pragma(ctx, "synchronous = FULL"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.pragma(ctx, "synchronous = NORMAL")) }()
	}
	return s.write(ctx, func(q *db.Queries) error {
		b := &batch{ctx: ctx, q: q}
		b.err = putMessages(ctx, q, c)
		each(b, c.Deleted, blankMessage)
		each(b, c.Chains, putChain)
		each(b, c.Turns, putTurn)
		each(b, c.Requests, putRequest)
		each(b, c.Posts, putPost)
		each(b, c.Slots, putSlot)
		each(b, c.Links, putLink)
		each(b, c.Conversations, putConversation)
		each(b, c.VoiceNotes, putVoiceNote)
		each(b, c.Resumed, deleteHalt)
		each(b, c.Halts, putHalt)
		each(b, c.Lifts, putLift)
		return b.err
	})
}

// A batch writes records until one fails. Nothing may follow a failure, since
// SQLite may have ended the transaction.
type batch struct {
	ctx context.Context
	q   *db.Queries
	err error
}

func each[T any](b *batch, values []T, put func(context.Context, *db.Queries, T) error) {
	for i := 0; i < len(values) && b.err == nil; i++ {
		b.err = put(b.ctx, b.q, values[i])
	}
}

// Unfinished returns what a new process must take up: the open turns and requests, the outbox
// and the voice notes, each oldest first, the halts in force, and the latest lifts.
func (s *Store) Unfinished(ctx context.Context) (c record.Change, err error) {
	if c.Turns, err = s.OpenTurns(ctx); err != nil {
		return c, err
	}
	if c.Requests, err = s.Requests(ctx); err != nil {
		return c, err
	}
	if c.Posts, err = readAll(s, decodePost, func(q *db.Queries) ([]db.Outbox, error) { return q.Posts(ctx) }); err != nil {
		return c, err
	}
	if c.VoiceNotes, err = readAll(s, decodeVoiceNote, func(q *db.Queries) ([]db.VoiceNote, error) { return q.VoiceNotes(ctx) }); err != nil {
		return c, err
	}
	if c.Lifts, err = s.lifts(ctx); err != nil && !record.Permanent(err) { // Without them, a late HALT merely holds.
		return c, err
	}
	c.Halts, err = s.Halts(ctx)
	return c, err
}
