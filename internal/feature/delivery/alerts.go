package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"postern/internal/broadcast"
	"postern/internal/setting"
	"postern/internal/work"
)

// maxUnsent bounds the messages that wait for Discord to list its channels. The oldest makes room.
const maxUnsent = 100

var keyAlerts = setting.Declare(setting.Keys, setting.Kind[[]work.Target]{
	Parse: func(text string) ([]work.Target, error) { return work.ParseTargets(setting.Items(text)) },
}, setting.Spec{
	Name: "POSTERN_ALERTS", RootOnly: true,
	Help: "The targets that hear of trips, halts, a profile going down and a failed reload",
})

// Alerts tells POSTERN_ALERTS what goes wrong. Any goroutine may call its methods.
type Alerts struct {
	service *Service
	log     *slog.Logger
	raised  broadcast.Signal

	mu       sync.Mutex
	throttle throttle
}

// NewAlerts returns Alerts that send nothing until Run.
func NewAlerts(s *Service, log *slog.Logger) *Alerts {
	return &Alerts{service: s, log: log}
}

func (a *Alerts) targets() []work.Target { return keyAlerts.Get(a.service.Scope("")) }

// Raise queues an alert. It never blocks.
func (a *Alerts) Raise(alert work.Alert) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.throttle.add(alert, time.Now())
	a.raised.Notify()
}

// An unsent message is on its way to one target.
type unsent struct {
	to    work.Target
	lines []string
}

// Run hands alerts to the outbox until ctx ends.
func (a *Alerts) Run(ctx context.Context) error {
	var backlog []unsent
	for {
		raised := a.raised.Changed()
		a.mu.Lock()
		messages, more := a.throttle.take(time.Now())
		a.mu.Unlock()
		for _, lines := range messages {
			for _, to := range a.targets() {
				backlog = append(backlog, unsent{to, lines})
			}
		}
		backlog = slices.DeleteFunc(backlog, func(u unsent) bool { return a.send(ctx, u) })
		backlog = backlog[max(len(backlog)-maxUnsent, 0):]

		var soon <-chan time.Time
		if more || len(backlog) > 0 {
			soon = time.After(time.Second)
		}
		select {
		case <-raised:
		case <-soon:
		case <-ctx.Done():
			return nil
		}
	}
}

// send reports false if the message must wait for Discord to list its channels.
func (a *Alerts) send(ctx context.Context, u unsent) bool {
	err := a.service.Announce(ctx, "", u.to, "Postern: "+u.lines[0], u.lines)
	if errors.Is(err, ErrUnlisted) {
		return false
	} else if err != nil {
		a.log.Error("an alert cannot be delivered", "to", u.to, "err", err)
	}
	return true
}

// Warnings names the targets that no alert would reach.
func (a *Alerts) Warnings() (warnings []string) {
	for _, to := range a.targets() {
		if err := a.service.Check("", to); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s cannot reach %s: %v", keyAlerts.Name, to, err))
		}
	}
	return warnings
}
