package store

import (
	"context"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

// This file holds what the Discord connections remember between processes.

const (
	// floorSlack is how far before the last message that a bot heard its catch-up
	// starts in a channel that has no cursor. Channels do not deliver in step.
	floorSlack = 10 * time.Minute
	// maxDirects bounds Directs, since each direct conversation costs a request at every catch-up.
	maxDirects = 100
	// identifyLife is twice the day over which Discord counts a bot's sessions.
	identifyLife = 48 * time.Hour
)

func advanceCursors(ctx context.Context, q *db.Queries, received []record.Message) error {
	newest := make(map[chat.ID]chat.ID)
	for i := range received {
		channel := received[i].Channel.ID
		newest[channel] = max(newest[channel], received[i].ID)
	}
	for channel, id := range newest {
		if err := q.AdvanceCursor(ctx, channel, id); err != nil {
			return err
		}
	}
	return nil
}

// Cursors returns the newest message received in each channel.
func (s *Store) Cursors(ctx context.Context) (map[chat.ID]chat.ID, error) {
	rows, err := read(s, func(q *db.Queries) ([]db.Cursor, error) { return q.Cursors(ctx) })
	cursors := make(map[chat.ID]chat.ID, len(rows))
	for _, row := range rows {
		cursors[row.Channel] = row.Message
	}
	return cursors, err
}

// Floor returns where a bot's catch-up starts in a channel that has no cursor.
// It is never below the value that the very first call for that bot passed as first.
func (s *Store) Floor(ctx context.Context, bot, first chat.ID) (chat.ID, error) {
	if err := s.write(ctx, func(q *db.Queries) error { return q.AddBot(ctx, bot, first) }); err != nil {
		return 0, err
	}
	marks, err := read(s, func(q *db.Queries) (db.BotMarksRow, error) { return q.BotMarks(ctx, bot) })
	return max(marks.First, floorBelow(chat.ID(marks.Heard))), err
}

func floorBelow(heard chat.ID) chat.ID { return chat.IDAt(heard.Time().Add(-floorSlack)) }

// Gaps returns what a bot has yet to read, each with the message after which it begins.
func (s *Store) Gaps(ctx context.Context, bot chat.ID) (map[record.Gap]chat.ID, error) {
	rows, err := read(s, func(q *db.Queries) ([]db.GapsRow, error) { return q.Gaps(ctx, bot) })
	gaps := make(map[record.Gap]chat.ID, len(rows))
	for _, row := range rows {
		gaps[record.Gap{Channel: row.Channel, Archive: bool(row.Archive)}] = row.After
	}
	return gaps, err
}

// UpdateGaps stores some gaps of a bot and forgets others, in one transaction.
func (s *Store) UpdateGaps(ctx context.Context, bot chat.ID, put map[record.Gap]chat.ID, closed []record.Gap) error {
	return s.write(ctx, func(q *db.Queries) error {
		for gap, after := range put {
			if err := q.PutGap(ctx, bot, gap.Channel, column.Flag(gap.Archive), after); err != nil {
				return err
			}
		}
		for _, gap := range closed {
			if err := q.DeleteGap(ctx, bot, gap.Channel, column.Flag(gap.Archive)); err != nil {
				return err
			}
		}
		return nil
	})
}

// RecordHeard notes that a bot has passed on every message up to the one given, apart from its gaps.
func (s *Store) RecordHeard(ctx context.Context, bot, message chat.ID) error {
	return s.write(ctx, func(q *db.Queries) error { return q.AdvanceHeard(ctx, message, bot) })
}

// Directs returns the direct conversations of a bot that were written in most recently.
func (s *Store) Directs(ctx context.Context, bot chat.ID) ([]chat.ID, error) {
	return read(s, func(q *db.Queries) ([]chat.ID, error) { return q.Directs(ctx, bot, maxDirects) })
}

// RecordDirect notes a direct conversation of a bot.
func (s *Store) RecordDirect(ctx context.Context, bot, channel chat.ID) error {
	return s.write(ctx, func(q *db.Queries) error { return q.AddDirect(ctx, bot, channel) })
}

// Guilds returns the servers that Postern saw first. If none is stored yet, it stores and returns seen.
func (s *Store) Guilds(ctx context.Context, seen []chat.ID) ([]chat.ID, error) {
	known, err := read(s, func(q *db.Queries) ([]chat.ID, error) { return q.Guilds(ctx) })
	if err != nil || len(known) > 0 {
		return known, err
	}
	return seen, s.write(ctx, func(q *db.Queries) error {
		for _, id := range seen {
			if err := q.AddGuild(ctx, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// Identifies returns when a bot's Discord sessions began since a time, oldest first.
func (s *Store) Identifies(ctx context.Context, bot chat.ID, since time.Time) (times []time.Time, _ error) {
	rows, err := read(s, func(q *db.Queries) ([]column.Millis, error) { return q.Identifies(ctx, bot, column.MillisOf(since)) })
	for _, at := range rows {
		times = append(times, at.Time())
	}
	return times, err
}

// RecordIdentify notes a new Discord session, and forgets those too old to count.
func (s *Store) RecordIdentify(ctx context.Context, bot chat.ID, at time.Time) error {
	return s.write(ctx, func(q *db.Queries) error {
		if err := q.PruneIdentifies(ctx, column.MillisOf(at.Add(-identifyLife))); err != nil {
			return err
		}
		return q.AddIdentify(ctx, bot, column.MillisOf(at))
	})
}
