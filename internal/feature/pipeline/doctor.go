package pipeline

import (
	"context"

	"postern/internal/control"
)

// AddChecks has `postern doctor` try the command and the repositories of each pipeline.
func AddChecks(_ context.Context, l *control.Checklist) error {
	for _, p := range pipelines(l.Settings) {
		l.Agents[p.ID] = func(context.Context) (string, error) { return "its command can start", Check(p) }
		if l.IsExample(p.ID) {
			continue // The example's repository is made up.
		}
		for _, repo := range Repos(p) {
			l.Repos = append(l.Repos, control.Repo{Profile: p, Name: func(context.Context) (string, error) { return string(repo), nil }})
		}
	}
	return nil
}
