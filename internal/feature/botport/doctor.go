package botport

import (
	"context"
	"errors"

	"postern/internal/control"
)

// AddChecks has `postern doctor` repeat what the gateway knows of each bot.
func AddChecks(_ context.Context, l *control.Checklist) error {
	for _, p := range l.Settings.Profiles {
		if p.Adapter != Adapter {
			continue
		}
		if down := l.Status.Profile(p.ID).Down; down != "" {
			l.Agents[p.ID] = func(context.Context) (string, error) { return "", errors.New(down) }
		} else if l.Status.Running {
			l.Agents[p.ID] = func(context.Context) (string, error) { return "its bot is connected", nil }
		}
	}
	return nil
}
