package council

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"postern/internal/chat"
	"postern/internal/envfile"
	"postern/internal/work"
)

// maxQuestion bounds a question with all its briefs, in bytes.
const maxQuestion = 1 << 20

var errTooLong = errors.New("a question with its briefs may hold 1 MiB; shorten it")

// The words that a council acts on.
const (
	verbDeliberate = "deliberate"
	verbRetry      = "retry"
	verbResume     = "resume" // Only `postern deliberate` sends it.
	verbGoOn       = "go-on"  // Only the button of a stopped deliberation sends it.
)

// A request is what a council is asked to do. It is also a Trigger's Payload, and so is stored.
type request struct {
	Verb     string `json:"verb"`
	Question string `json:"question,omitempty"` // For verbDeliberate.
	ID       string `json:"id,omitempty"`       // The deliberation, for the other verbs.
}

func (q request) payload() json.RawMessage {
	payload, _ := json.Marshal(q) // Strings always encode.
	return payload
}

// requestOf reads r's payload or, without one, its text. Verb is empty for small talk.
func requestOf(r work.Request) (q request, _ error) {
	if len(r.Payload) > 0 {
		if err := json.Unmarshal(r.Payload, &q); err != nil {
			return q, fmt.Errorf("the stored request is damaged: %w; ask again", err)
		}
		return q, nil
	}
	verb, rest := r.ParseVerb(verbDeliberate, verbRetry)
	if verb == verbRetry {
		return request{Verb: verb, ID: strings.Trim(rest, "`.")}, nil
	}
	return request{Verb: verb, Question: rest}, nil
}

// readBriefs reads a question's attachments. It refuses all of them if any is not
// text, since a council that has not seen a brief would answer another question.
func readBriefs(ctx context.Context, h work.Host, question string, attachments []chat.Attachment) (briefs []Brief, _ error) {
	room := int64(maxQuestion - len(question))
	for _, a := range attachments {
		if a.Size > room {
			return nil, fmt.Errorf("%s is too large: %w", a.Name, errTooLong)
		}
		data, err := h.Download(ctx, a, room)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", a.Name, err)
		}
		text, err := decode(data)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", a.Name, err)
		}
		room, briefs = room-int64(len(data)), append(briefs, Brief{a.Name, text})
	}
	return briefs, nil
}

func decode(data []byte) (string, error) {
	text, err := envfile.Decode(data)
	switch {
	case len(data) > maxQuestion:
		return "", errTooLong
	case err != nil || strings.ContainsRune(text, 0):
		return "", errors.New("it is not UTF-8 text; save it as plain text or Markdown, in UTF-8")
	case strings.TrimSpace(text) == "":
		return "", errors.New("it is empty; write the question in it")
	}
	return strings.TrimSpace(text), nil
}
