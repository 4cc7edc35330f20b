package store

import (
	"fmt"
	"slices"
	"testing"

	"postern/internal/chat"
	"postern/internal/record"
)

const chatterText = "Has anyone looked at why the deploy took so long this morning?"

func decisionsOf(profiles int) (decisions []chat.Decision) {
	for i := range profiles {
		decisions = append(decisions, chat.Decision{Profile: fmt.Sprint("agent", i), Reason: chat.NotAddressed})
	}
	return decisions
}

// BenchmarkCommit stores batches of 256 messages that are decided alike.
func BenchmarkCommit(b *testing.B) {
	for _, profiles := range []int{10, 100} {
		b.Run(fmt.Sprint("profiles=", profiles), func(b *testing.B) {
			d, batch, decisions := open(b), make([]record.Message, 256), decisionsOf(profiles)
			for i := range batch {
				batch[i] = said(0, chatterText)
				batch[i].Decisions = slices.Clone(decisions)
			}
			var id chat.ID
			for b.Loop() {
				for i := range batch {
					id++
					batch[i].ID = id
				}
				d.commit(received(batch...))
			}
		})
	}
}

// BenchmarkTurnStart stores a message, and reads it and a history of 50 as a turn does.
func BenchmarkTurnStart(b *testing.B) {
	for _, profiles := range []int{10, 100} {
		b.Run(fmt.Sprint("profiles=", profiles), func(b *testing.B) {
			d, m := open(b), said(0, chatterText)
			m.Decisions = decisionsOf(profiles)
			for b.Loop() {
				m.ID++
				d.commit(received(m))
				value(d.Message(b.Context(), m.ID))
				value(d.History(b.Context(), general, 50))
			}
		})
	}
}
