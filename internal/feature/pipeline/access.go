package pipeline

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"postern/internal/github"
	"postern/profiles"
)

// excluded reports whether PIPELINE_GITHUB_USERS is set, and leaves a login out.
func excluded(p *profiles.Profile, login string) bool {
	users := keyUsers.Get(p.Settings)
	return users != nil && !slices.Contains(users, strings.ToLower(login))
}

// A repoReader reads one repository for one profile, and knows whose labels, reviews and comments count there.
type repoReader struct {
	*github.Client
	profile *profiles.Profile
	repo    github.Repo
	// unchecked is set once GitHub has refused to tell someone's access, as it does without a token.
	unchecked error
}

func (p *Pipeline) newRepoReader(profile *profiles.Profile, repo github.Repo) (*repoReader, error) {
	client, err := p.gitHub.For(p.account(profile))
	return &repoReader{Client: client, profile: profile, repo: repo}, err
}

// counts reports whether a login is in PIPELINE_GITHUB_USERS or, without that key, has write access.
func (rr *repoReader) counts(ctx context.Context, login string) (bool, error) {
	if login == "" || keyUsers.Get(rr.profile.Settings) != nil {
		return login != "" && !excluded(rr.profile, login), nil
	}
	return rr.CanWrite(ctx, rr.repo, login)
}

// counted returns the feedback of those who count. Someone whose access GitHub refuses to tell does not.
func (rr *repoReader) counted(ctx context.Context, all []github.Feedback) (kept []github.Feedback, _ error) {
	known := map[string]bool{}
	for _, f := range all {
		counts, asked := known[f.By]
		if !asked {
			var err error
			switch counts, err = rr.counts(ctx, f.By); {
			case github.Refused(err, http.StatusNotFound): // The login is no user's, as an app's is not.
			case github.IsRefusal(err):
				rr.unchecked = cmp.Or(rr.unchecked, err)
			case err != nil:
				return nil, err
			}
			known[f.By] = counts
		}
		if counts {
			kept = append(kept, f)
		}
	}
	return kept, nil
}
