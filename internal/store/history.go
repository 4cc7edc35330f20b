package store

import (
	"context"
	"slices"

	"postern/internal/chat"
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
