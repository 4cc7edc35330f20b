package route

import (
	"context"
	"fmt"

	"postern/adapters"
	"postern/profiles"
)

// Use is for a node, whose gateway keeps the time-outs, the circuit, the limits and the fallbacks. It calls fn with
// a profile's own agent, which no reload closes before fn returns. The agent is an adapters.Checker.
func (t *Table) Use(id string, fn func(*profiles.Profile, adapters.Agent) error) error {
	candidates := t.acquire(id)
	defer release(candidates)
	c := candidates[0]
	if problem, broken := t.settings().ProblemOf(id); c.route == nil && broken {
		return fmt.Errorf("its profile on the node does not load: %w", problem.Err)
	} else if c.route == nil {
		return fmt.Errorf("the node's home has no profile %s; add profiles/%[1]s/.env there, with the adapter and the command", id)
	}
	if !Serves(c.profile) || drivers[c.profile.Adapter].Elsewhere {
		return fmt.Errorf("its profile on the node has AGENT_ADAPTER=%s; use openai, exec, acp or script there", c.profile.Adapter)
	}
	return t.panics.Catch(panicPart, func() error { return fn(c.profile, directAgent{t, c}) })
}

// A directAgent is a route's agent in its working folder.
type directAgent struct {
	table *Table
	route candidate
}

func (a directAgent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	if adapter := a.route.profile.Adapter; !drivers[adapter].Interactive { // The gateway could not know.
		if turn.Command.IsOption() {
			return adapters.Reply{Text: fmt.Sprintf("/%s is for ACP agents, and this one has AGENT_ADAPTER=%s on its node.", turn.Command.Name, adapter)}, nil
		}
		if turn.FollowUps != nil {
			turn.FollowUps(ctx, nil)
		}
	}
	leave, err := a.table.enterWorkdir(ctx, a.route.profile, &turn)
	if err != nil {
		return adapters.Reply{}, err
	}
	defer leave()
	return a.route.agent.Answer(ctx, turn, out)
}

func (a directAgent) Check(ctx context.Context) error {
	if checker, ok := a.route.agent.(adapters.Checker); ok {
		return checker.Check(ctx)
	}
	return nil
}

// Resumes reports whether a profile's turns go on while Postern restarts, as those on a node do.
func (*Table) Resumes(p *profiles.Profile) bool { return drivers[p.Adapter].Elsewhere }
