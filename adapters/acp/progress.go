package acp

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
)

// showsWork reports whether an update is progress. One that only repeats that a tool is running is not.
func showsWork(u sdk.SessionUpdate) bool {
	if c := u.ToolCallUpdate; c != nil {
		status, _ := c.Status.Value()
		content, _ := c.Content.Value()
		title, _ := c.Title.Value()
		return status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed || len(content) > 0 || title != ""
	}
	return u.AgentMessageChunk != nil || u.AgentThoughtChunk != nil || u.ToolCall != nil || u.Plan != nil
}

// noteProgress tells the turn that the agent is at work, and which tools it waits for. The caller holds e.mu.
func (e *exchange) noteProgress() {
	if e.progress == nil {
		return
	}
	var running []string
	for _, t := range e.tools {
		running = append(running, e.mask(cmp.Or(t.title, "a tool")))
	}
	slices.Sort(running)
	e.progress(strings.Join(slices.Compact(running), ", "))
}
