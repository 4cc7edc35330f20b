package route

import (
	"context"
	"errors"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"postern/adapters"
	"postern/breaker"
	"postern/internal/panics"
	"postern/internal/route/driver"
	"postern/internal/setting"
	"postern/profiles"
)

const bug = "hit a bug (boom)"

func panicking(context.Context, adapters.Output) (adapters.Reply, error) { panic("boom") }

// countPanics returns a function that reads the table's count of panics.
func (f *fixture) countPanics() func() float64 {
	registry := prometheus.NewRegistry()
	f.panics = panics.NewReporter(f.log, registry)
	return func() (total float64) {
		families, err := registry.Gather()
		must(f.t, err)
		for _, series := range families[0].GetMetric() {
			total += series.GetCounter().GetValue()
		}
		return total
	}
}

func TestAPanickingAgentFallsBackAndIsCounted(t *testing.T) {
	simulate(t, []string{"bob AGENT_FALLBACK=spare", "spare"}, func(t *testing.T, f *fixture) {
		counted := f.countPanics()
		f.does("bob", panicking)
		f.wantAnswer("bob", "bob", "spare")
		f.wantHealth("bob", bug)
		wantEqual(t, "panics counted", counted(), 1)
	})
}

func TestAPanicInTheTrialTurnLeavesTheCircuitWorking(t *testing.T) {
	simulate(t, []string{"bob AGENT_FALLBACK=spare", "spare"}, func(_ *testing.T, f *fixture) {
		f.does("bob", panicking)
		for range breaker.CircuitFailures {
			f.wantAnswer("bob", "bob", "spare")
		}
		pass(2 * breaker.CircuitRest)
		f.wantAnswer("bob", "bob", "spare")

		f.does("bob", nil)
		pass(2 * breaker.CircuitRest)
		f.wantAnswer("bob", "bob")
	})
}

func TestAPanickingHealthCheckHasItsRouteDownUntilACheckPasses(t *testing.T) {
	simulate(t, []string{"bob", "spare"}, func(t *testing.T, f *fixture) {
		counted := f.countPanics()
		f.checks["bob"] = func(context.Context) error { panic("boom") }
		f.run()
		f.wantHealth("bob", bug)
		f.wantHealth("spare", "")
		wantEqual(t, "panics counted", counted(), 1)

		f.checksAs("bob", nil)
		pass(recheckAfter)
		f.wantHealth("bob", "")
	})
}

type panicsOnClose struct{ parrot }

func (*panicsOnClose) Close() { panic("boom") }

func TestAPanicInADriverFailsOnlyItsOwnProfile(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*driver.Driver)
		want  func(*fixture)
	}{
		"Validate": {
			func(d *driver.Driver) { d.Validate = func(*setting.Scope, string) error { panic("boom") } },
			func(f *fixture) { f.wantProblem("polly", bug) },
		},
		"Config": {
			func(d *driver.Driver) { d.Config = func(*profiles.Profile) any { panic("boom") } },
			func(f *fixture) { f.wantHealth("polly", bug) },
		},
		"Open": {
			func(d *driver.Driver) {
				d.Check, d.Open = nil, func(*profiles.Profile, driver.Sessions) adapters.Agent { panic("boom") }
			},
			func(f *fixture) {
				_, err := f.turn(f.t.Context(), "polly")
				_, isPanic := errors.AsType[*panics.Error](err)
				wantEqual(f.t, "the turn fails with the panic", isPanic, true)
				wantError(f.t, f.Probe(f.t.Context(), f.profile("polly")), bug)
			},
		},
		"Check": {
			func(d *driver.Driver) {
				d.Check = func(context.Context, *profiles.Profile) (string, error) { panic("boom") }
			},
			func(f *fixture) { wantError(f.t, f.Probe(f.t.Context(), f.profile("polly")), bug) },
		},
		"Close": {
			func(d *driver.Driver) {
				d.Open = func(*profiles.Profile, driver.Sessions) adapters.Agent { return new(panicsOnClose) }
			},
			func(f *fixture) { f.wantReply("polly", " 1") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := parrotDriver
			c.spoil(&d)
			addDriver(t, d)
			f := newFixture(t, nil, polly, "bob")
			c.want(f)
			f.edit("bob AGENT_API_KEY=a-new-key")
			f.wantAnswer("bob", "bob")
		})
	}
}
