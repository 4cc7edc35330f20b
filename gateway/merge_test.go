package gateway

import (
	"fmt"
	"testing"

	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
)

// A turn that a limit has held waits again with all that was merged into it.
func TestMergingATurnThatWasHeldKeepsItsMessages(t *testing.T) {
	first := record.Turn{Chain: "chain", Message: 1}
	held := record.Turn{Chain: "chain", Message: 2, Merged: []chat.ID{3, 4}, CutOff: true}
	got := absorb(first, held)
	assert.Equal(t, "messages", fmt.Sprint(got.Messages()), "[1 2 3 4]")
	assert.Equal(t, "told that it had begun", got.CutOff, true)

	held.Merged = make([]chat.ID, maxMerged-1)
	assert.Equal(t, "mergeable past the bound", mergeable(first, held), false)
}
