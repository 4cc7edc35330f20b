package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"postern/internal/control"
)

const contextTimeout = 5 * time.Second

// checkContexts compares each AGENT_CONTEXT_TOKENS with the context that the profile's server states.
func (e *examination) checkContexts(ctx context.Context) Findings {
	ctx, cancel := context.WithTimeout(ctx, contextTimeout)
	defer cancel()
	routes := e.Settings.Routes()
	found := make([]Findings, len(routes))
	var wg sync.WaitGroup
	for i, p := range routes {
		wg.Go(func() {
			stated, cuts := e.Routes.ContextSize(ctx, p)
			if cuts || stated > 0 && p.ContextTokens > 0 { // Any other server teaches its size by refusing.
				compare := func(context.Context) (string, error) { return compareContexts(p.ContextTokens, stated, cuts) }
				found[i] = Findings{run(ctx, control.Check{Topic: topicAgents, Subject: p.ID + "'s context", Run: compare})}
			}
		})
	}
	wg.Wait()
	return slices.Concat(found...)
}

// compareContexts judges a setting by what the server states. Either is zero if it is not known.
func compareContexts(set, stated int64, cuts bool) (string, error) {
	const danger = "Ollama cuts the start off a longer prompt, instructions included, without a word"
	switch {
	case stated == 0 && set == 0:
		return "", control.Warning(danger + "; set AGENT_CONTEXT_TOKENS to the context that `ollama ps` shows while the model runs")
	case stated == 0:
		return "", control.Warning("Ollama does not state it, so AGENT_CONTEXT_TOKENS is unchecked; compare it with `ollama ps` while the model runs")
	case set == 0:
		return "", control.Warning(fmt.Sprintf("the model has %d tokens, and %s; set AGENT_CONTEXT_TOKENS=%[1]d", stated, danger))
	case set > stated && cuts:
		return "", fmt.Errorf("AGENT_CONTEXT_TOKENS is %d, but the model has %d, and %s; set AGENT_CONTEXT_TOKENS=%[2]d, or raise OLLAMA_CONTEXT_LENGTH", set, stated, danger)
	case set > stated:
		return "", control.Warning(fmt.Sprintf("AGENT_CONTEXT_TOKENS is %d, but the model has %d; set AGENT_CONTEXT_TOKENS=%[2]d, or give the server more", set, stated))
	case set < stated:
		return fmt.Sprintf("AGENT_CONTEXT_TOKENS is %d, and could be up to the model's %d", set, stated), nil
	}
	return fmt.Sprintf("AGENT_CONTEXT_TOKENS is the model's %d", stated), nil
}
