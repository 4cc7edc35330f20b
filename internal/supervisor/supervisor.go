// Package supervisor runs the parts around the core, such as the features, and
// joins what they report. A panic in a part fails only the call that met it.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/panics"
	"postern/profiles"
)

// The pause before a Run that has panicked is started again doubles between these.
const (
	firstPause   = time.Second
	longestPause = time.Minute
)

// A Part is a name, and whichever of the other fields the part needs.
type Part struct {
	Name string // For the log, warnings and postern_panics_total.

	// Run works until ctx ends, which is after the core has stopped. An error ends
	// the process; after a panic, Run is called again. It is not called in a
	// gateway that was started for one command.
	Run func(ctx context.Context) error
	// NoRestart is for a Run that cannot be called twice. Its panic ends the process in order.
	NoRestart bool
	// AfterCommand replaces Run in a gateway that was started for one command, if the
	// command may have changed something: a pipeline's runs go on while no
	// gateway does, and `postern halt` must still end them.
	AfterCommand func(ctx context.Context) error
	// Prune deletes what has not been used since a time.
	Prune func(ctx context.Context, before time.Time) error
	// Warnings returns what `postern status` should warn of.
	Warnings func() []string
	// Health returns why a profile cannot answer, or nil if the part knows no reason.
	Health func(p *profiles.Profile) error
	// Reload is called with new settings in force, before the core gets them.
	Reload func()
	// Loaded reports whether all of the part's own files load.
	Loaded func() bool
}

// A Supervisor holds the parts of one gateway. Add them all before any other
// call; after that, any goroutine may use it.
type Supervisor struct {
	panics *panics.Reporter
	parts  []*supervised
}

type supervised struct {
	Part
	restarted atomic.Pointer[string] // The warning about Run's last panic.
}

// New returns a Supervisor that has no parts.
func New(reporter *panics.Reporter) *Supervisor { return &Supervisor{panics: reporter} }

// Add adds a part. Parts are asked in the order in which they were added.
func (s *Supervisor) Add(p Part) { s.parts = append(s.parts, &supervised{Part: p}) }

// Run runs every part until ctx ends. It calls failed as soon as one returns an
// error, and keeps the others running, so that the caller can shut down in order.
func (s *Supervisor) Run(ctx context.Context, failed func()) error {
	var group errgroup.Group
	for _, p := range s.parts {
		if p.Run == nil {
			continue
		}
		group.Go(func() error {
			err := s.keepRunning(ctx, p)
			if err != nil {
				failed()
			}
			return err
		})
	}
	return group.Wait()
}

func (s *Supervisor) keepRunning(ctx context.Context, p *supervised) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		attempt, cancel := context.WithCancel(ctx)
		err := s.panics.Catch(p.Name, func() error { return p.Run(attempt) })
		cancel() // Ends the goroutines that a panic has left behind.
		if _, panicked := errors.AsType[*panics.Error](err); !panicked || p.NoRestart {
			return err
		}
		p.restarted.Store(new(fmt.Sprintf("%s had to be restarted at %s: %v", p.Name, time.Now().Format(time.DateTime), err)))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil
		}
	}
}

// each calls fn for every part, and returns the errors and panics.
func (s *Supervisor) each(fn func(*supervised) error) (errs []error) {
	for _, p := range s.parts {
		if err := s.panics.Catch(p.Name, func() error { return fn(p) }); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// AfterCommand lets every part act on what a command has changed.
func (s *Supervisor) AfterCommand(ctx context.Context) error {
	return errors.Join(s.each(func(p *supervised) error {
		if p.AfterCommand == nil {
			return nil
		}
		return p.AfterCommand(ctx)
	})...)
}

// Prune prunes every part, also after one has failed.
func (s *Supervisor) Prune(ctx context.Context, before time.Time) error {
	return errors.Join(s.each(func(p *supervised) error {
		if p.Prune == nil {
			return nil
		}
		return p.Prune(ctx, before)
	})...)
}

// Warnings returns every part's warnings, and names the parts that were restarted.
func (s *Supervisor) Warnings() (warnings []string) {
	for _, err := range s.each(func(p *supervised) error {
		if restarted := p.restarted.Load(); restarted != nil {
			warnings = append(warnings, *restarted)
		}
		if p.Warnings != nil {
			warnings = append(warnings, p.Warnings()...)
		}
		return nil
	}) {
		warnings = append(warnings, "some warnings may be missing: "+err.Error())
	}
	return warnings
}

// Health returns the first reason that any part knows why a profile cannot answer.
func (s *Supervisor) Health(profile *profiles.Profile) error {
	return cmp.Or(s.each(func(p *supervised) error {
		if p.Health == nil {
			return nil
		}
		return p.Health(profile)
	})...)
}

// Reload tells every part that the settings have changed.
func (s *Supervisor) Reload() {
	s.each(func(p *supervised) error {
		if p.Reload != nil {
			p.Reload()
		}
		return nil
	})
}

// Loaded reports whether the files of every part load.
func (s *Supervisor) Loaded() bool {
	return !slices.ContainsFunc(s.parts, func(p *supervised) bool { return p.Loaded != nil && !p.Loaded() })
}
