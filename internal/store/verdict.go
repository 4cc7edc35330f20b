package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"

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

// cachedVerdicts bounds the decoded verdicts kept in memory. The cache stays
// because a turn's start costs about a third more without it at 100 profiles (BenchmarkTurnStart).
const cachedVerdicts = 16

// decodeVerdict returns nil if the decisions are damaged.
func (s *Store) decodeVerdict(d *decoder, encoded string) []chat.Decision {
	decisions, cached := s.verdicts.Get(encoded)
	if !cached {
		if !d.json("decisions", encoded, &decisions) {
			return nil
		}
		s.verdicts.Add(encoded, decisions)
	}
	return slices.Clone(decisions)
}
