package pipeline

import (
	"context"

	"postern/internal/control"
	"postern/internal/github"
)

// AddChecks has `postern doctor` try the command and the repositories of each pipeline.
func AddChecks(_ context.Context, l *control.Checklist) error {
	for _, p := range pipelines(l.Settings) {
		l.Agents[p.ID] = func(context.Context) (string, error) { return "its command can start", checkCommand(p) }
		if !hasCommand(p) {
			l.Agents[p.ID] = func(context.Context) (string, error) {
				return "only its nodes do its runs, and `postern doctor` there tries the command", nil
			}
		}
		if l.IsExample(p.ID) {
			continue // The example's repository is made up.
		}
		for _, repo := range Repos(p) {
			l.AddRepo(p, func(context.Context) (github.Repo, error) { return repo, nil })
		}
	}
	return nil
}
