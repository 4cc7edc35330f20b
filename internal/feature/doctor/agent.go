package doctor

import (
	"context"
	"fmt"
	"time"

	"postern/internal/control"
	"postern/internal/route"
	"postern/profiles"
)

// agentChecks returns one check for each profile.
func (e *examination) agentChecks() (checks []control.Check) {
	for _, p := range e.Settings.Routes() {
		run := e.Agents[p.ID]
		if run == nil {
			run = func(ctx context.Context) (string, error) { return e.checkAgent(ctx, p) }
		}
		checks = append(checks, control.Check{Topic: topicAgents, Subject: fmt.Sprintf("%s (%s)", p.ID, p.Adapter), Run: run})
	}
	return checks
}

func (e *examination) checkAgent(ctx context.Context, p *profiles.Profile) (string, error) {
	state := e.Status.Profile(p.ID)
	switch {
	case !route.Serves(p):
		return "its settings load", nil
	case route.HasCheck(p):
		return e.Routes.Check(ctx, p)
	case state.Halted:
		return "", control.Warning("it is halted, so it was sent no prompt; lift the halt with `postern resume`")
	case !e.Prompts:
		return "", control.Warning("it was sent no prompt; leave out --no-prompts to try it")
	}
	began := time.Now()
	if err := e.Routes.Probe(ctx, p); err != nil {
		return "", err
	}
	if state.Down != "" {
		return "", control.Warning("it answers this command, but the running Postern, whose environment may differ, has it down: " + state.Down)
	}
	return fmt.Sprintf("it answered a prompt in %.1f s", time.Since(began).Seconds()), nil
}
