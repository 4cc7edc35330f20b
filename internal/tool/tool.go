// Package tool describes the tools that Postern offers to agents. A feature
// declares a tool once, and every kind of agent can then call it.
package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"postern/internal/chat"
)

// A Call says who calls a tool.
type Call struct {
	Actor chat.Actor
	// Key is the same if the turn runs again and repeats the call, and differs
	// otherwise. A tool acts once for a key.
	Key string
}

// A Tool is one thing that an agent can ask of Postern.
type Tool struct {
	Name string
	// Description tells a model when to use the tool, and what happens then.
	Description string
	Schema      *jsonschema.Schema // Of the arguments.
	ReadOnly    bool
	// Run returns text for the model. An error's text goes to the model too, so it
	// says why the call was refused and what to do instead. Run never waits for a
	// person or for another agent.
	Run func(ctx context.Context, call Call, arguments json.RawMessage) (string, error)
}

// New returns a tool whose arguments are the fields of In. A field is required unless
// its json tag has omitempty, and its jsonschema tag describes it to the model.
// Plain types will do: the arguments are checked against the schema first, and a small model's
// slips are mended, such as a number for a string or one item without its list.
// New panics if In has no schema.
func New[In any](name, description string, run func(context.Context, Call, In) (string, error)) Tool {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return Tool{
		Name: name, Description: description, Schema: schema,
		Run: func(ctx context.Context, call Call, arguments json.RawMessage) (string, error) {
			var in In
			if err := json.Unmarshal(arguments, &in); err != nil {
				return "", fmt.Errorf("the arguments of %s do not fit its schema: %w", name, err)
			}
			return run(ctx, call, in)
		},
	}
}
