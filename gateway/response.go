package gateway

import (
	"errors"
	"slices"
	"strings"

	"postern/adapters"
	"postern/internal/answer"
	"postern/internal/chat"
	"postern/profiles"
)

const toolCallNote = "its server did not run the model's tool call; use a server that runs its own tools, or tell the model in SOUL.md that it has none"

// A response is an agent's reply as people are to get it. Turns, late
// turns, jobs and consultations all make one, with readReply.
type response struct {
	answer.Answer
	files []adapters.File
	notes []string
}

func readReply(reply adapters.Reply) response {
	r := response{Answer: answer.Read(reply.Text), files: reply.Files, notes: slices.Clone(reply.Notes)}
	if r.Silent = r.Silent || reply.Silent; r.ToolCall {
		r.notes = append(r.notes, toolCallNote)
	}
	return r
}

// attachMedia adds the files that the MEDIA: lines name. It reads them, so the loop must not call it.
func (r *response) attachMedia(agents Agents, p *profiles.Profile, by chat.Actor) {
	if len(r.Media) == 0 {
		return
	}
	notes := []string{"the files in its MEDIA: lines cannot be attached"}
	if a, ok := agents.(attacher); ok {
		r.files, notes = a.Attach(p, by, r.files, r.Media)
	}
	r.Media, r.notes = nil, append(r.notes, notes...)
}

// empty reports whether there is nothing to post.
func (r response) empty() bool { return r.Text == "" && len(r.files)+len(r.Media) == 0 }

// failure returns why a response is neither an answer nor silence, or nil.
func (r response) failure() error {
	causes := r.notes
	switch {
	case r.Silent || !r.empty():
		return nil
	case r.ToolCall: // A note says so.
	case r.Reasoned:
		causes = append([]string{"its agent returned only reasoning; if it was cut short, raise the model's token limit"}, causes...)
	default:
		causes = append([]string{"its agent returned nothing"}, causes...)
	}
	return errors.New(strings.Join(causes, "; "))
}
