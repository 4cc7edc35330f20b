package store

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/store/db"
)

func TestHistoryFromMemoryIsWhatTheDiskHolds(t *testing.T) {
	d, random := open(t), rand.New(rand.NewPCG(1, 1))
	idAt := func(step int) chat.ID { return chat.IDAt(time.UnixMilli(1_700_000_000_000 + int64(step))) }
	for step := range 3000 {
		m := said(idAt(step-random.IntN(2)*random.IntN(12)), fmt.Sprint("step ", step)) // Half are out of order.
		m.Channel.ID = general + chat.ID(m.ID.Time().UnixMilli()%2)
		switch n := random.IntN(100); {
		case n < 2:
			value(d.Prune(t.Context(), idAt(step-6).Time()))
		case n < 6:
			d.commit(record.Change{Deleted: []chat.ID{m.ID}})
		case n < 20:
			d.commit(record.Change{Messages: []record.Message{m}})
		default:
			d.commit(received(m))
		}
		if random.IntN(3) > 0 {
			continue
		}
		limit := random.IntN(8)
		got := value(d.History(t.Context(), m.Channel.ID, limit))
		q := db.New(d.conn)
		want := value(decodeHistory(t.Context(), q, value(q.History(t.Context(), m.Channel.ID, 0, int64(limit)))))
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("at step %d the history is\n%v, want\n%v", step, got, want)
		}
		clear(got) // It is the caller's to change.
	}
}
