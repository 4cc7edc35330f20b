package route

import (
	"context"
	"errors"
	"slices"

	"postern/adapters"
	"postern/internal/node/nodeagent"
	"postern/internal/panics"
	"postern/internal/route/driver"
	"postern/internal/setting"
	"postern/profiles"
)

// drivers has each kind of agent, by name. A new adapter is one more line here.
var drivers = register(
	openaiDriver,
	execDriver,
	acpDriver,
	scriptDriver,
	nodeagent.Driver(nil), // A table that can reach nodes has its own, from Config.Drivers.
)

// register makes profiles.Load accept and validate the drivers' adapters.
func register(list ...driver.Driver) map[string]driver.Driver {
	byName := map[string]driver.Driver{}
	for _, d := range list {
		byName[d.Name] = d
		setting.Requirements[d.Name] = func(s *setting.Scope, dir string) error {
			if d.Validate == nil {
				return nil
			}
			var logOnly *panics.Reporter // Profiles load before there are metrics.
			return logOnly.Catch(panicPart, func() error { return d.Validate(s, dir) })
		}
	}
	return byName
}

// Serves reports whether a driver answers for the profile. If not, a feature does.
func Serves(p *profiles.Profile) bool {
	_, ok := drivers[p.Adapter]
	return ok
}

// Describe returns an adapter's name as `postern status` shows it.
func Describe(adapter string) string {
	if note := drivers[adapter].Note; note != "" {
		return adapter + " (" + note + ")"
	}
	return adapter
}

// HasCheck reports whether the profile's driver has a check to take the place of a test prompt.
func HasCheck(p *profiles.Profile) bool { return drivers[p.Adapter].Check != nil }

// Check runs the check of the profile's driver, which HasCheck must have found.
func (t *Table) Check(ctx context.Context, p *profiles.Profile) (finding string, err error) {
	err = t.panics.Catch(panicPart, func() (err error) {
		finding, err = drivers[p.Adapter].Check(ctx, p)
		return err
	})
	return finding, err
}

// configOf returns the settings that a route is made from, for a reload to compare.
func configOf(p *profiles.Profile) config {
	c := config{adapter: p.Adapter, timeout: p.Timeout, metered: p.Metered, withheld: p.Withheld}
	if d, ok := drivers[p.Adapter]; ok {
		c.own = d.Config(p)
	}
	return c
}

// driverOf returns the table's driver for an adapter, or the zero Driver.
func (t *Table) driverOf(adapter string) driver.Driver {
	if i := slices.IndexFunc(t.ownDrivers, func(d driver.Driver) bool { return d.Name == adapter }); i >= 0 {
		return t.ownDrivers[i]
	}
	return drivers[adapter]
}

// openAgent returns a profile's agent. For a profile that a feature answers for, every turn fails.
func (t *Table) openAgent(p *profiles.Profile, s driver.Sessions) adapters.Agent {
	if d := t.driverOf(p.Adapter); d.Open != nil {
		return d.Open(p, s)
	}
	return failingAgent{errNoAgent}
}

// closeAgent stops the processes of an agent that keeps any between turns.
func (t *Table) closeAgent(agent adapters.Agent) {
	if c, ok := agent.(interface{ Close() }); ok {
		_ = t.catch(c.Close) // No turn is left to fail.
	}
}

var errNoAgent = errors.New("it is no agent, so it cannot be a fallback, a referee or a member; name another profile")

type failingAgent struct{ err error }

func (a failingAgent) Answer(context.Context, adapters.Turn, adapters.Output) (adapters.Reply, error) {
	return adapters.Reply{}, a.err
}
