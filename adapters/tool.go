package adapters

import (
	"context"
	"encoding/json"
)

// Tools are Postern's own tools, as one agent may use them. Any goroutine may use them.
type Tools interface {
	// List returns at least one tool, and the same ones each time.
	List() []Tool
	// Call runs a tool with a JSON object as its arguments. The text, or else the
	// error's text, is for the model. An error is no reason to fail the turn.
	Call(ctx context.Context, name string, arguments json.RawMessage) (string, error)
}

// A Tool describes one tool to a model.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"` // A JSON Schema of the arguments.
	ReadOnly    bool            `json:"read_only"`
}
