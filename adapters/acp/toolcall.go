package acp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// maxToolCalls bounds the unfinished tool calls that are remembered.
const maxToolCalls = 100

// A toolCall is the agent's use of any tool, as far as the agent has described it.
type toolCall struct {
	title     string
	input     json.RawMessage
	content   []sdk.ToolCallContent
	locations []sdk.ToolCallLocation
}

func (t toolCall) with(u sdk.ToolCallUpdate) toolCall {
	patch(&t.title, u.Title)
	patch(&t.input, u.RawInput)
	patch(&t.content, u.Content)
	patch(&t.locations, u.Locations)
	return t
}

func patch[T any](field *T, p sdk.Patch[T]) {
	if value, ok := p.Value(); ok {
		*field = value
	}
}

// detail is what an operator decides on: the tool's whole input or, without
// one, what the agent has to show for it.
func (t toolCall) detail() string {
	lines := describe(t.input)
	if len(lines) > 0 {
		return strings.Join(lines, "\n")
	}
	for _, place := range t.locations {
		lines = append(lines, place.Path)
	}
	for _, c := range t.content {
		switch {
		case c.Diff != nil:
			lines = append(lines, "New text for "+c.Diff.Path+":", c.Diff.NewText)
		case c.Content != nil && c.Content.Content.Text != nil:
			lines = append(lines, c.Content.Content.Text.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// describe writes each field as "name: value". A string loses JSON's escapes,
// so that a command reads as it will run, and its further lines are indented.
func describe(input json.RawMessage) (lines []string) {
	var fields map[string]json.RawMessage
	if len(input) > 0 && json.Unmarshal(input, &fields) != nil {
		return []string{string(input)}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		value := string(fields[name])
		_ = json.Unmarshal(fields[name], &value) // Anything but a string stays JSON.
		lines = append(lines, strings.ReplaceAll(name+": "+value, "\n", "\n  "))
	}
	return lines
}
