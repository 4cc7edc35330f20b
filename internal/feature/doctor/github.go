package doctor

import (
	"context"
	"fmt"

	"postern/internal/control"
	"postern/internal/github"
)

// repoChecks returns one check for each repository that a feature has listed.
func (e *examination) repoChecks() (checks []control.Check) {
	for _, repo := range e.checklist.Repos {
		run := func(ctx context.Context) (string, error) { return checkRepo(ctx, repo) }
		checks = append(checks, control.Check{Topic: topicGitHub, Subject: repo.Profile.ID, Run: run})
	}
	return checks
}

func checkRepo(ctx context.Context, r control.Repo) (string, error) {
	repo, err := r.Name(ctx)
	if err != nil {
		return "", err
	}
	account := github.AccountOf(r.Profile.Settings)
	if account.Token == "" {
		return "", control.Warning(fmt.Sprintf("GITHUB_TOKEN is not set, so Postern cannot label or comment in %s; set it, unless runs start from Discord only", repo))
	}
	client, err := github.New(account)
	if err != nil {
		return "", err
	}
	return "GITHUB_TOKEN has access to " + repo, client.CheckAccess(ctx, github.Repo(repo))
}
