package store

import (
	"context"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

const postColumns = "post, turn, aside, last, slot, state, after"

func postFields(p *record.Post) []any {
	return []any{asJSON{&p.Post}, &p.Turn, &p.Aside, &p.Last, &p.Slot, &p.State, &p.After}
}

func (w *writer) putPost(p *record.Post) {
	switch p.State {
	case record.Queued:
		w.exec(`INSERT INTO outbox (`+postColumns+`, key) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT (key) DO UPDATE SET post = ?1, state = ?6`, append(postFields(p), p.Key)...)
	case record.Sending:
		w.exec("UPDATE outbox SET state = ?, after = ? WHERE key = ?", p.State, p.After, p.Key)
	case record.Settled:
		w.exec("DELETE FROM outbox WHERE key = ?", p.Key)
	}
}

func (w *writer) putSlot(s *record.Slot) {
	if s.Message == 0 {
		w.exec("DELETE FROM slots WHERE name = ?", s.Name)
	} else {
		w.exec("INSERT OR REPLACE INTO slots VALUES (?, ?, ?)", s.Name, s.Message, time.Now().UnixMilli())
	}
}

// Slot returns the message that fills a slot, or record.ErrNotFound.
func (s *Store) Slot(ctx context.Context, name string) (chat.ID, error) {
	return find(ctx, s, scalar[chat.ID], "SELECT message FROM slots WHERE name = ?", name)
}
