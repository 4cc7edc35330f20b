package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/db"
)

// History returns the latest things that people, profiles and outside bots
// said in a channel, oldest first, with each text cut at 8,000 characters.
func (s *Store) History(ctx context.Context, channel chat.ID, limit int) ([]chat.Message, error) {
	return read(s, func(q *db.Queries) ([]chat.Message, error) {
		rows, err := q.History(ctx, channel, int64(limit))
		if err != nil {
			return nil, err
		}
		return decodeHistory(ctx, q, rows)
	})
}

// These bound the work of AllowedHistory: how many of a channel's messages it looks
// back over, and how many pages of them it reads. SQLite passes over the rest by their authors.
// Messages from many authors, or from agents, must be read, so the search then ends after about 1,800.
const (
	historyReach    = 10_000
	historyPages    = 10
	historyPageSize = 200
	longestSkipList = 1000 // In bytes: about 50 ids.
)

// AllowedHistory is like History for the messages newer than after, but leaves out
// and does not count those whose author, or whose chain's starter, is not allowed.
// If the stored messages of the channel run out first, it also returns the oldest of them.
func (s *Store) AllowedHistory(ctx context.Context, channel, after chat.ID, limit int, allows func(chat.Author) bool) (messages []chat.Message, oldest chat.ID, _ error) {
	f := historyFilter{allows: allows, limit: limit, skipped: ",", seen: make(map[chat.ID]bool)}
	oldest, err := read(s, func(q *db.Queries) (chat.ID, error) {
		if ranOut, err := f.search(ctx, q, channel, after); err != nil || !ranOut {
			return 0, err
		}
		return q.Oldest(ctx, channel)
	})
	slices.Reverse(f.kept)
	oldest, err = record.OrZero(oldest, err)
	return f.kept, oldest, err
}

// A historyFilter collects allowed messages, newest first.
type historyFilter struct {
	allows func(chat.Author) bool
	limit  int
	kept   []chat.Message
	// skipped has, between commas, the users and bots whose newest message is not allowed.
	skipped string
	seen    map[chat.ID]bool
}

// search reads pages until f has enough, and reports whether the channel's messages ran out first.
func (f *historyFilter) search(ctx context.Context, q *db.Queries, channel, after chat.ID) (ranOut bool, _ error) {
	page := db.HistoryPageParams{Channel: channel, After: after, Before: math.MaxInt64, Size: int64(f.limit)}
	for i := 0; i < historyPages && len(f.kept) < f.limit; i++ {
		if i == 1 { // Most turns need one page, and are spared this.
			floor, err := q.NthNewest(ctx, channel, historyReach)
			if err != nil && !errors.Is(err, sql.ErrNoRows) {
				return false, err
			}
			page.After = max(after, floor)
		}
		rows, err := q.HistoryPage(ctx, page)
		if err == nil {
			err = f.add(ctx, q, rows)
		}
		if err != nil || len(rows) < int(page.Size) {
			return page.After == 0 && len(f.kept) < f.limit, err
		}
		page.Before, page.Skipped, page.Size = rows[len(rows)-1].ID, f.skipped, historyPageSize
	}
	return false, nil
}

func (f *historyFilter) add(ctx context.Context, q *db.Queries, rows []db.HistoryPageRow) error {
	for _, row := range rows {
		if len(f.kept) == f.limit {
			break
		}
		var d decoder
		m := decodeMessage(&d, db.HistoryRow{
			ID: row.ID, Channel: row.Channel, Kind: row.Kind, Author: row.Author, Name: row.Name, Profile: row.Profile, Text: row.Text, Extras: row.Extras,
		})
		if d.err != nil {
			_, err := message(ctx, q, m.ID) // The repair must hold the whole message.
			return err
		}
		allowed := f.allows(m.Author)
		if by := m.Author.ID; !allowed && by != 0 && !f.seen[by] && len(f.skipped) < longestSkipList {
			f.skipped += by.String() + ","
		}
		f.seen[m.Author.ID] = true
		var starter chat.Author
		if allowed && (!row.Starter.Valid || d.json("starter", row.Starter.String, &starter) && f.allows(starter)) {
			f.kept = append(f.kept, m)
		}
	}
	return nil
}

// Transcript is like History, for a chain.
func (s *Store) Transcript(ctx context.Context, chain string, limit int) ([]chat.Message, error) {
	return read(s, func(q *db.Queries) ([]chat.Message, error) {
		rows, err := q.Transcript(ctx, chain, int64(limit))
		if err != nil {
			return nil, err
		}
		return decodeHistory(ctx, q, rows)
	})
}

// decodeHistory returns the messages of rows in reverse.
func decodeHistory[Row db.HistoryRow | db.TranscriptRow](ctx context.Context, q *db.Queries, rows []Row) ([]chat.Message, error) {
	messages := make([]chat.Message, 0, len(rows))
	for _, row := range slices.Backward(rows) {
		var d decoder
		m := decodeMessage(&d, db.HistoryRow(row))
		if d.err != nil {
			_, err := message(ctx, q, m.ID) // The repair must hold the whole message.
			return nil, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}
