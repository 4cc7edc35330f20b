package council

import (
	"context"

	"postern/internal/control"
)

// AddChecks has `postern doctor` try the repository of each council.
func AddChecks(_ context.Context, l *control.Checklist) error {
	for _, p := range Councils(l.Settings) {
		l.Repos = append(l.Repos, control.Repo{Profile: p, Name: func(ctx context.Context) (string, error) {
			if SandboxOnly(p) {
				return "", control.Warning("it works only in the sandbox; set COUNCIL_REPO and GITHUB_TOKEN, or delete the profile")
			}
			repo, err := Destination(ctx, p)
			return string(repo), err
		}})
	}
	return nil
}
