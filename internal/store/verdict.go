package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"

	"postern/internal/chat"
	"postern/internal/store/db"
)

// putVerdict stores the decisions about a message, and returns their id. Most
// messages are decided alike, so each distinct list, a verdict, is stored once under its hash.
// The verdict is kept at least until newest, a message, is past the retention.
func putVerdict(ctx context.Context, q *db.Queries, decisions []chat.Decision, newest chat.ID) (int64, error) {
	encoded, err := json.Marshal(decisions)
	if err != nil {
		return 0, err
	}
	sum := sha256.Sum256(encoded)
	id := int64(binary.BigEndian.Uint64(sum[:]) >> 1)
	return id, q.PutVerdict(ctx, id, string(encoded), newest)
}
