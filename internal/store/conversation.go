package store

import (
	"context"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/db"
)

func putConversation(ctx context.Context, q *db.Queries, c record.Conversation) error {
	return q.PutConversation(ctx, db.PutConversationParams(c))
}

// Conversation returns what a profile has been shown of a channel, which may be nothing.
func (s *Store) Conversation(ctx context.Context, profile string, channel chat.ID) (record.Conversation, error) {
	row, err := record.OrZero(read(s, func(q *db.Queries) (db.ConversationRow, error) { return q.Conversation(ctx, profile, channel) }))
	return record.Conversation{Profile: profile, Channel: channel, Seen: row.Seen, Since: row.Since, WindowStart: row.WindowStart}, err
}
