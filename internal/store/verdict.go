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

// A verdict is the list of decisions about one message, encoded.
type verdict struct {
	decisions []chat.Decision
	id        int64
	encoded   string
}

// A verdictCache spares encoding and decoding the same decisions for message
// after message. When it is full, the verdict used longest ago goes.
type verdictCache []verdict

const cachedVerdicts = 16

func (c *verdictCache) get(decisions []chat.Decision) (verdict, error) {
	var v verdict
	if i := slices.IndexFunc(*c, func(v verdict) bool { return slices.Equal(v.decisions, decisions) }); i >= 0 {
		v = (*c)[i]
		*c = slices.Delete(*c, i, i+1)
	} else {
		data, err := json.Marshal(decisions)
		if err != nil {
			return v, err
		}
		sum := sha256.Sum256(data)
		v = verdict{slices.Clone(decisions), int64(binary.BigEndian.Uint64(sum[:]) >> 1), string(data)}
	}
	*c = slices.Insert((*c)[:min(len(*c), cachedVerdicts-1)], 0, v)
	return v, nil
}

func (c *verdictCache) decode(d *decoder, encoded string) (decisions []chat.Decision) {
	for _, v := range *c {
		if encoded == v.encoded {
			return slices.Clone(v.decisions)
		}
	}
	if !d.json("decisions", encoded, &decisions) {
		return nil
	}
	return decisions
}

// putVerdict makes sure that the decisions are stored, and returns their id.
func (s *Store) putVerdict(ctx context.Context, q *db.Queries, decisions []chat.Decision) (int64, error) {
	v, err := s.verdicts.get(decisions)
	if err != nil {
		return 0, err
	}
	return v.id, q.PutVerdict(ctx, v.id, v.encoded)
}
