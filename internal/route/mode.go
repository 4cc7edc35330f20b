package route

import (
	"context"
	"fmt"
)

// A mode that an operator has chosen, such as plan, may be all that keeps an agent from changing
// files, so it binds the profile's fallbacks too. The agent that knows the choice may be down or on
// a node, so the table stores its own copy, beside the route's session ids.

func modeKey(conversation string) string { return conversation + " mode" }

func errLacksMode(mode string) error {
	return fmt.Errorf("it cannot work in the mode %s, which was chosen here with /mode; ask again later, or drop that choice with /reset", mode)
}

// saveMode stores the chosen mode that a reply from the profile's own route has reported.
func (a *attempts) saveMode(ctx context.Context) error {
	saved, err := a.chosenMode(ctx)
	if err == nil && saved != a.reply.ChosenMode {
		err = a.table.store.SetAgentSession(ctx, a.candidates[0].id, modeKey(a.turn.Conversation), a.reply.ChosenMode)
	}
	return err
}

// chosenMode returns the mode that was chosen for the turn's conversation, or "".
func (a *attempts) chosenMode(ctx context.Context) (string, error) {
	own := a.candidates[0]
	if !drivers[own.config.adapter].Interactive {
		return "", nil
	}
	return a.table.store.AgentSession(ctx, own.id, modeKey(a.turn.Conversation))
}

// modeFor returns the Turn.Mode for a fallback, or why the fallback cannot take the turn.
func (a *attempts) modeFor(ctx context.Context, fallback candidate) (string, error) {
	switch mode, err := a.chosenMode(ctx); {
	case err != nil:
		return "", fmt.Errorf("look up the conversation's mode: %w", err)
	case mode != "" && !drivers[fallback.config.adapter].SetsMode:
		return "", errLacksMode(mode)
	default:
		return mode, nil
	}
}
