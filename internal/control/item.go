package control

import "time"

// An Item is a run or a job, as its feature describes it to the console.
type Item struct {
	Name   string    `json:"name"`
	Text   string    `json:"text,omitempty"` // What it is for.
	Facts  []string  `json:"facts,omitempty"`
	State  string    `json:"state"`
	Detail string    `json:"detail,omitempty"` // What went wrong.
	Time   time.Time `json:"time,omitzero"`    // When it came into its state.
	Next   time.Time `json:"next,omitzero"`
}
