package work

import (
	"encoding/json"

	"postern/internal/chat"
)

// A RunRequest asks a pipeline profile for a run. It is the data form of
// "run <repo>#<issue> <task>", for a Trigger's Payload.
type RunRequest struct {
	Repo  string `json:"repo"`            // As owner/name, and among the profile's PIPELINE_REPOS.
	Issue int    `json:"issue,omitempty"` // If zero, the run is for Task alone.
	Task  string `json:"task,omitempty"`
	// Title names the run in lists, in place of the first line of its task.
	Title string `json:"title,omitempty"`
	// LinkIn is a channel that gets a link to the run's thread.
	LinkIn chat.Channel `json:"link_in,omitzero"`
}

// Payload returns the request as a Trigger's Payload.
func (r RunRequest) Payload() json.RawMessage {
	payload, _ := json.Marshal(r) // Strings and numbers always encode.
	return payload
}
