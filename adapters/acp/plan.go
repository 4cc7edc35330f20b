package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// setPlan replaces the plan, and shows it to the turn if there is one. The caller holds e.mu.
func (e *exchange) setPlan(entries []sdk.PlanEntry) {
	e.plan = make([]adapters.PlanStep, len(entries))
	for i, entry := range entries {
		e.plan[i] = adapters.PlanStep{
			Text: e.mask(entry.Content), Running: entry.Status == sdk.PlanEntryStatusInProgress, Done: entry.Status == sdk.PlanEntryStatusCompleted,
		}
	}
	e.passPlan()
}

func (e *exchange) passPlan() {
	if e.showPlan != nil && e.plan != nil {
		e.showPlan(e.plan)
	}
}
