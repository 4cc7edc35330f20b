package work

import "encoding/json"

// A RunRequest asks a pipeline profile for a run. It is the data form of
// "run <repo>#<issue> <task>", for a Trigger's Payload.
type RunRequest struct {
	Repo  string `json:"repo"`            // As owner/name, and among the profile's PIPELINE_REPOS.
	Issue int    `json:"issue,omitempty"` // If zero, the run is for Task alone.
	Task  string `json:"task,omitempty"`
}

// Payload returns the request as a Trigger's Payload.
func (r RunRequest) Payload() json.RawMessage {
	payload, _ := json.Marshal(r) // Strings and an int always encode.
	return payload
}
