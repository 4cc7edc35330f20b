package store

import (
	"fmt"
	"testing"

	"postern/internal/chat"
	"postern/internal/record"
)

const ownerID = 1

func allowsOwner(a chat.Author) bool { return a.ID == ownerID }

// floodedHistory stores two messages of the owner's, and then n by so many guests in turn.
func floodedHistory(t testing.TB, n, guests int) *database {
	d, messages := open(t), make([]record.Message, 2+n)
	for i := range messages {
		messages[i] = said(chat.ID(1+i), chatterText)
		if messages[i].Author.ID = ownerID; i >= 2 {
			messages[i].Author.ID = chat.ID(100 + i%guests)
		}
	}
	d.commit(received(messages...))
	return d
}

func TestAllowedHistoryLooksPastAFloodWithinBounds(t *testing.T) {
	for _, c := range []struct {
		flood, guests, found int
		after, oldest        chat.ID
	}{
		{flood: historyReach - 10, guests: 3, found: 2, oldest: 1},
		{flood: 1500, guests: 1500, found: 2, oldest: 1},
		{flood: 100, guests: 1, after: 1, found: 1},
		{flood: historyReach, guests: 1},
		{flood: 2000, guests: 2000},
	} {
		messages, oldest, err := floodedHistory(t, c.flood, c.guests).AllowedHistory(t.Context(), general, c.after, 50, allowsOwner)
		must(t, err)
		wantEqual(t, fmt.Sprint("messages of ", c), len(messages), c.found)
		wantEqual(t, fmt.Sprint("the oldest of ", c), oldest, c.oldest)
	}
}

func BenchmarkAllowedHistory(b *testing.B) {
	for name, c := range map[string]struct {
		guests int
		allows func(chat.Author) bool
	}{
		"all allowed": {1, func(chat.Author) bool { return true }},
		"one guest":   {1, allowsOwner},
		"many guests": {50_000, allowsOwner},
	} {
		b.Run(name, func(b *testing.B) {
			d := floodedHistory(b, 50_000, c.guests)
			for b.Loop() {
				_, _, err := d.AllowedHistory(b.Context(), general, 0, 50, c.allows)
				must(b, err)
			}
		})
	}
}
