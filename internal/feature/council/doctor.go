package council

import (
	"context"

	"postern/internal/control"
	"postern/internal/github"
)

// AddChecks has `postern doctor` try the repository of each council.
func AddChecks(_ context.Context, l *control.Checklist) error {
	for _, p := range councils(l.Settings) {
		l.AddRepo(p, func(ctx context.Context) (github.Repo, error) {
			if keyRepo.Get(p.Settings) == sandboxOnly {
				return "", control.Warning("it works only in the sandbox; set COUNCIL_REPO and GITHUB_TOKEN, or delete the profile")
			}
			return destination(ctx, p)
		})
	}
	return nil
}
