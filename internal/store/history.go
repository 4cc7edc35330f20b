package store

import (
	"context"
	"slices"

	"postern/internal/chat"
	"postern/internal/store/db"
)

// cachedTails bounds the channels whose history is kept in memory. The cache stays
// because a turn's start costs about a third more without it (BenchmarkTurnStart).
const cachedTails = 8

// A tail is the end of a channel's history as it was last read. One turn's
// context is mostly the last one's, so only what is newer is read again.
type tail struct {
	messages []chat.Message
	limit    int // A tail with fewer messages than this is the channel's whole history.
}

func (t tail) newest() chat.ID {
	if len(t.messages) == 0 {
		return 0
	}
	return t.messages[len(t.messages)-1].ID
}

// History returns the latest things that people, profiles and outside bots
// said in a channel, oldest first, with each text cut at 8,000 characters.
func (s *Store) History(ctx context.Context, channel chat.ID, limit int) ([]chat.Message, error) {
	return read(s, func(q *db.Queries) ([]chat.Message, error) {
		t, _ := s.tails.Get(channel)
		if t.limit < limit {
			t = tail{limit: limit}
		}
		rows, err := q.History(ctx, channel, t.newest(), int64(t.limit))
		if err != nil {
			return nil, err
		}
		newer, err := decodeHistory(ctx, q, rows)
		if err != nil {
			return nil, err
		}
		surplus := max(len(t.messages)+len(newer)-t.limit, 0)
		t.messages = append(slices.Delete(t.messages, 0, surplus), newer...)
		s.tails.Add(channel, t)
		return slices.Clone(t.messages[max(len(t.messages)-limit, 0):]), nil
	})
}

// invalidateTail forgets a channel's tail if a message was written within or before the tail.
func (s *Store) invalidateTail(channel, message chat.ID) {
	if t, _ := s.tails.Peek(channel); message <= t.newest() {
		s.tails.Remove(channel)
	}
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
