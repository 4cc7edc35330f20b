package acp

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// A bookmark names a session, and how far into the conversation it has read.
// The session lags behind its profile if a fallback took some turns.
type bookmark struct {
	id   sdk.SessionId
	last string // The fingerprint of the last message that it answered.

	baseline baseline
}

// String returns "LAST;BASELINE ID". Earlier versions stored "LAST ID".
func (b bookmark) String() string {
	numbers, _ := json.Marshal(b.baseline) // It cannot fail, and has no space.
	return b.last + ";" + string(numbers) + " " + string(b.id)
}

func parseBookmark(saved string) bookmark {
	head, id, _ := strings.Cut(saved, " ")
	last, numbers, _ := strings.Cut(head, ";")
	b := bookmark{id: sdk.SessionId(id), last: last}
	_ = json.Unmarshal([]byte(numbers), &b.baseline) // Without one, nothing is known.
	return b
}

// unread returns those of the earlier lines that the session has not read.
func (b bookmark) unread(earlier []adapters.Line) []adapters.Line {
	for i, line := range slices.Backward(earlier) {
		if line.Own || fingerprint(line) != b.last {
			continue
		}
		rest := earlier[i+1:]
		for len(rest) > 0 && rest[0].Own && !rest[0].Elsewhere { // The session wrote these in answer.
			rest = rest[1:]
		}
		return rest
	}
	return earlier
}

// lastRead returns the fingerprint of the last of the lines that a later turn will show again.
func lastRead(lines []adapters.Line) string {
	for _, line := range slices.Backward(lines) {
		if !line.Fleeting {
			return fingerprint(line)
		}
	}
	return ""
}

// fingerprint uses only what stays the same once a message is no longer new:
// not its label, and not the text of its attachments.
func fingerprint(line adapters.Line) string {
	first, _, _ := strings.Cut(line.Text, "\n")
	sum := sha256.Sum256([]byte(first))
	return hex.EncodeToString(sum[:8])
}
