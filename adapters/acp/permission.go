package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

const (
	// maxOpen bounds the requests that wait for an operator in one turn. More are denied.
	maxOpen = 10
	// maxTools bounds the unfinished tool calls that are remembered.
	maxTools = 100
)

// answerPermission puts a request to the operators. It is denied unless one of them chooses otherwise.
func (e *exchange) answerPermission(ctx context.Context, request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	var chosen string
	if t, ok := e.beginRequest(request.ToolCall); ok {
		offered := choices(request.Options)
		defer func() {
			e.endRequest(slices.ContainsFunc(offered, func(c adapters.Choice) bool { return c.ID == chosen && !c.Denies }))
		}()
		approval, withdraw := context.WithCancel(e.ctx)
		defer withdraw()
		defer context.AfterFunc(ctx, withdraw)()
		select {
		case <-e.attached:
			chosen = e.out.Approve(approval, adapters.Approval{
				Title: e.mask(cmp.Or(t.title, "Use a tool")), Detail: e.mask(t.detail()), Choices: offered,
			})
		case <-approval.Done():
		}
	}
	// Never "reject always": a request that nobody answered must not become a lasting rule.
	denial := slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == sdk.PermissionOptionKindRejectOnce })
	switch {
	case e.ctx.Err() != nil:
	case chosen != "":
		return sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(chosen))
	case denial >= 0:
		return sdk.NewRequestPermissionOutcomeSelected(request.Options[denial].OptionId)
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

// beginRequest counts a request as open, unless the turn is over or has maxOpen
// already, and returns all that is known of the request's tool.
func (e *exchange) beginRequest(call sdk.ToolCallUpdate) (tool, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil || e.open == maxOpen {
		return tool{}, false
	}
	e.open++
	e.enter(phaseWorking)
	e.requests.Add(1)
	e.reply.endMessage()
	return e.tools[call.ToolCallId].with(call), true
}

func (e *exchange) endRequest(allowed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open--
	e.denied = e.denied || !allowed
	e.enter(e.phase)
	e.requests.Done()
}

func choices(options []sdk.PermissionOption) (list []adapters.Choice) {
	for _, o := range options {
		denies := o.Kind == sdk.PermissionOptionKindRejectOnce || o.Kind == sdk.PermissionOptionKindRejectAlways
		list = append(list, adapters.Choice{ID: string(o.OptionId), Label: cmp.Or(strings.TrimSpace(o.Name), string(o.Kind)), Denies: denies})
	}
	return list
}

// A tool is a tool call, as far as the agent has described it.
type tool struct {
	title     string
	input     json.RawMessage
	content   []sdk.ToolCallContent
	locations []sdk.ToolCallLocation
}

func (t tool) with(u sdk.ToolCallUpdate) tool {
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
func (t tool) detail() string {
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
