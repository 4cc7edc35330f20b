package store

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/store/db"
)

func putPost(ctx context.Context, q *db.Queries, p record.Post) error {
	switch p.State {
	case record.Sending:
		return q.MarkPostSending(ctx, p.After, p.Key)
	case record.Settled:
		return q.DeletePost(ctx, p.Key)
	}
	post, err := json.Marshal(p.Post)
	if err != nil {
		return rejected(err)
	}
	return q.QueuePost(ctx, db.QueuePostParams{
		Key: p.Key, Post: string(post), Turn: p.Turn, Aside: column.Flag(p.Aside), Last: column.Flag(p.Last),
		Slot: p.Slot, State: record.Queued, After: p.After,
	})
}

func decodePost(row db.Outbox) (record.Post, error) {
	p := record.Post{Turn: row.Turn, Aside: bool(row.Aside), Last: bool(row.Last), Slot: row.Slot, State: row.State, After: row.After}
	var d decoder
	d.json("post", row.Post, &p.Post)
	d.check("post", oneOf(p.Key, row.Key)) // Under another key it could never be settled.
	d.check("state", oneOf(p.State, record.Queued, record.Sending))
	if d.err == nil {
		return p, nil
	}
	p = record.Post{Post: chat.Post{Key: row.Key}, Turn: row.Turn, State: record.Settled}
	return p, &record.DamagedError{Row: "post " + p.Key, Err: d.err, Repair: record.Change{Posts: []record.Post{p}}}
}

func putSlot(ctx context.Context, q *db.Queries, s record.Slot) error {
	if s.Message == 0 {
		return q.DeleteSlot(ctx, s.Name)
	}
	// A slot belongs to the turn whose id begins its name, if there is such a turn.
	prefix, _, _ := strings.Cut(s.Name, "/")
	return q.PutSlot(ctx, s.Name, s.Message, column.MillisOf(time.Now()), prefix)
}

// Slot returns the message that fills a slot, or record.ErrNotFound.
func (s *Store) Slot(ctx context.Context, name string) (chat.ID, error) {
	return read(s, func(q *db.Queries) (chat.ID, error) { return q.Slot(ctx, name) })
}
