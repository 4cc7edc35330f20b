package nodeagent

import (
	"context"

	"postern/adapters"
	"postern/internal/node/remote"
)

func (t *openTurn) showPlan(m remote.Message) error {
	var plan []adapters.PlanStep
	err := m.Decode(&plan)
	if err == nil && t.turn.ShowPlan != nil {
		t.turn.ShowPlan(plan)
	}
	return err
}

func (t *openTurn) offerFollowUps(ctx context.Context, steer adapters.Steer) {
	if t.turn.FollowUps != nil {
		t.turn.FollowUps(ctx, steer)
	}
}

// steer waits for the node's answer until the turn ends. The node answers before it
// replies, so a message is either part of this turn or left for the next.
func (t *openTurn) steer(lines []adapters.Line) (taken bool) {
	_ = t.task.Call(t.ctx, SteerCall, maskLines(t.redactor(), lines), &taken) // The message then keeps its own turn.
	return taken
}
