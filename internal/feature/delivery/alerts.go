package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/setting"
	"postern/internal/work"
	"postern/profiles"
)

// maxUnsent bounds the messages that wait for Discord to list its channels, or for
// the store. The oldest makes room, and is logged.
const maxUnsent = 1000

var keyAlerts = setting.Declare(setting.Keys, setting.Kind[[]work.Target]{
	Parse: func(text string) ([]work.Target, error) { return work.ParseTargets(setting.Items(text)) },
}, setting.Spec{
	Name: "POSTERN_ALERTS", RootOnly: true, Policy: true,
	Help: "Where [alerts](delivery.md) are sent",
})

// An AlertStore keeps the state of the alerts across restarts.
type AlertStore interface {
	AlertState(ctx context.Context) (record.AlertState, error)
	PutAlertState(ctx context.Context, state record.AlertState) error
}

// Alerts tells POSTERN_ALERTS what goes wrong, and of every resume and every
// change of a limit or a policy. Any goroutine may call its methods.
type Alerts struct {
	service *Service
	store   AlertStore
	log     *slog.Logger
	raised  broadcast.Signal

	mu       sync.Mutex
	throttle throttle
	resumes  []work.Alert // They are never throttled.

	// Only Run, or else AfterCommand, may touch the rest.
	state   record.AlertState
	unsaved bool
}

// NewAlerts returns Alerts that send nothing until Run.
func NewAlerts(s *Service, store AlertStore, log *slog.Logger) *Alerts {
	return &Alerts{service: s, store: store, log: log}
}

// Targets returns POSTERN_ALERTS.
func (a *Alerts) Targets() []work.Target { return keyAlerts.Get(a.service.Scope("")) }

// PostsIn reports whether a channel is a target of the alerts, or the root's home channel. It makes no request.
func (a *Alerts) PostsIn(c chat.Channel) bool {
	return slices.ContainsFunc(append([]work.Target{work.HomeChannel}, a.Targets()...), func(to work.Target) bool {
		place := strings.Trim(cmp.Or(to.Place(), keyHomeChannel.Get(a.service.Scope(""))), "<#>")
		return !to.IsMail() && place != "" && (place == c.ID.String() || strings.EqualFold(place, c.Name))
	})
}

// Raise queues an alert. It never blocks.
func (a *Alerts) Raise(alert work.Alert) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if alert.Kind == work.Resumed {
		a.resumes = append(a.resumes, alert)
	} else {
		a.throttle.add(alert, time.Now())
	}
	a.raised.Notify()
}

// Reload has Run look for changed limits and policies.
func (a *Alerts) Reload() { a.raised.Notify() }

// Run hands alerts to the outbox until ctx ends. Those that it cannot hand over wait for the next Run.
func (a *Alerts) Run(ctx context.Context) (err error) {
	lasting := context.WithoutCancel(ctx)
	if a.state, err = a.store.AlertState(lasting); err != nil {
		a.log.Error("cannot read what happened while Postern was down, so it is not alerted", "err", err)
	}
	var compared *profiles.Set
	for failing := false; ; {
		raised, stopping := a.raised.Changed(), ctx.Err() != nil
		if set := a.service.Settings(); set != compared {
			a.comparePolicy(set)
			compared = set
		}
		more := a.takeThrottled()
		if a.takeResumes(); !stopping {
			a.sendAll(ctx)
		}
		if err := a.save(lasting); err != nil && !failing {
			a.log.Error("cannot store the alerts' state; a restart may lose or repeat one", "err", err)
		}
		if failing = a.unsaved; stopping {
			return nil //nolint:nilerr // The end of ctx is no failure.
		}

		var soon <-chan time.Time
		if more || a.unsaved || len(a.state.Unsent) > 0 {
			soon = time.After(time.Second)
		}
		select {
		case <-raised:
		case <-soon:
		case <-ctx.Done():
		}
	}
}

// AfterCommand keeps the alert of a resume that was given while Postern is down, for its next start.
func (a *Alerts) AfterCommand(ctx context.Context) (err error) {
	if a.state, err = a.store.AlertState(ctx); err != nil {
		a.log.Error("cannot read the alerts that wait for the next start", "err", err)
	}
	a.takeResumes()
	if err := a.save(ctx); err != nil {
		return fmt.Errorf("store the alert of the resume: %w", err)
	}
	return nil
}

func (a *Alerts) save(ctx context.Context) (err error) {
	if a.unsaved {
		err = a.store.PutAlertState(ctx, a.state)
		a.unsaved = err != nil
	}
	return err
}

// comparePolicy queues one message for all that set changes, for the old targets and the new.
func (a *Alerts) comparePolicy(set *profiles.Set) {
	next := policyOf(set, a.state.Policy)
	lines := policyChanges(a.state.Policy, next, set.Secrets())
	for _, line := range lines {
		a.log.Warn("a limit or a policy has changed", "change", line)
	}
	a.queue(lines, formerTargets(a.state.Policy)...)
	a.state.Policy, a.unsaved = next, true
}

// takeThrottled queues the throttled alerts that are due, and reports whether more are held back.
func (a *Alerts) takeThrottled() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	messages, more := a.throttle.take(time.Now())
	for _, lines := range messages {
		a.queue(lines)
	}
	return more
}

func (a *Alerts) takeResumes() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, alert := range a.resumes {
		if alert.Home && keyHomeChannel.Get(a.service.Scope("")) != "" {
			a.queue([]string{alert.Text}, work.HomeChannel)
		} else {
			a.queue([]string{alert.Text})
		}
	}
	a.resumes = nil
}

// queue adds a message for POSTERN_ALERTS and some more targets.
func (a *Alerts) queue(lines []string, also ...work.Target) {
	message := record.UnsentAlert{Lines: lines}
	for _, to := range append(a.Targets(), also...) {
		message.To = append(message.To, string(to))
	}
	if len(lines) == 0 || len(message.To) == 0 {
		return
	}
	if a.state.Unsent = append(a.state.Unsent, message); len(a.state.Unsent) > maxUnsent {
		a.log.Error("too many alerts are waiting; the oldest is dropped", "alert", a.state.Unsent[0].Lines[0])
		a.state.Unsent = a.state.Unsent[1:]
	}
	a.unsaved = true
}

// sendAll hands to the outbox whatever it will take, once for each place.
func (a *Alerts) sendAll(ctx context.Context) {
	type place struct {
		channel chat.ID
		address string
	}
	for i := range a.state.Unsent {
		u, told := &a.state.Unsent[i], make(map[place]bool)
		before := len(u.To)
		u.To = slices.DeleteFunc(u.To, func(target string) bool {
			to := work.Target(target)
			p, err := a.service.address("", to)
			at := place{channel: p.Channel.ID}
			switch {
			case errors.Is(err, ErrUnlisted), p.Mail == nil && err == nil && p.Channel.Guild == 0 && len(u.To) > 1:
				return false // Until Discord has listed its channels, a name and an id may be the same one.
			case err != nil:
				a.log.Error("an alert cannot be delivered", "to", to, "err", err)
				return true
			case p.Mail != nil:
				at.address = p.Mail.To
			}
			// The outbox refuses only while the store fails or Postern stops.
			told[at] = told[at] || a.service.Announce(ctx, "", to, "", "Postern: "+u.Lines[0], u.Lines) == nil
			return told[at]
		})
		a.unsaved = a.unsaved || len(u.To) != before
	}
	a.state.Unsent = slices.DeleteFunc(a.state.Unsent, func(u record.UnsentAlert) bool { return len(u.To) == 0 })
}

// Warnings names the targets that no alert would reach.
func (a *Alerts) Warnings() (warnings []string) {
	for _, to := range a.Targets() {
		if err := a.service.Check("", to); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s cannot reach %s: %v", keyAlerts.Name, to, err))
		}
	}
	return warnings
}
