package acp

import sdk "github.com/coder/acp-go-sdk"

// A phase is what an agent did last.
type phase int

const (
	phaseIdle phase = iota
	phaseWorking
	phaseSpeaking
	phaseDone // It has reported its cost, as Claude Code does once it has finished.
)

// after returns the phase that follows an update. Only text, a thought or a new
// tool call ends the idle phase: agents also send titles and lists between turns.
func (p phase) after(u sdk.SessionUpdate) phase {
	switch {
	case u.AgentMessageChunk != nil:
		return phaseSpeaking
	case u.AgentThoughtChunk != nil, u.ToolCall != nil:
		return phaseWorking
	case p != phaseIdle && u.UsageUpdate != nil && u.UsageUpdate.Cost != nil:
		return phaseDone
	}
	return p
}
