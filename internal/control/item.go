package control

import (
	"context"
	"time"
)

// An Item is a run, a job or a deliberation, as its feature describes it to the console and the digest.
type Item struct {
	Name   string    `json:"name"`
	Text   string    `json:"text,omitempty"` // What it is for.
	Facts  []string  `json:"facts,omitempty"`
	State  string    `json:"state"`
	Detail string    `json:"detail,omitempty"` // What went wrong.
	Time   time.Time `json:"time,omitzero"`    // When it came into its state.
	Next   time.Time `json:"next,omitzero"`
	// These are for what waits for a person, in the digest and the console.
	Link   string `json:"link,omitempty"`
	Failed bool   `json:"failed,omitempty"` // A person should look at it.
	// These are for the console alone.
	Turn       string `json:"-"` // The turn that did the work.
	Superseded bool   `json:"-"` // The same work has been asked for again since.
	Remedy     Remedy `json:"-"` // If it has failed.
}

// A History returns a feature's items that are under way, or that ended from since until just before until.
type History func(ctx context.Context, since, until time.Time) ([]Item, error)
