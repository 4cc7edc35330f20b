package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	api "github.com/google/go-github/v93/github"
)

// A Pull is a pull request.
type Pull struct {
	Number int     `json:"number"`
	Title  string  `json:"title"`
	State  string  `json:"state"`
	Merged bool    `json:"merged"`
	Head   PullEnd `json:"head"`
	Base   PullEnd `json:"base"`
	ETag   string  `json:"-"`
}

// A PullEnd is where a pull request comes from, or where it goes.
type PullEnd struct {
	Branch string `json:"ref"`
	Repo   struct {
		Name          Repo   `json:"full_name"` // Empty for a fork that has been deleted.
		DefaultBranch string `json:"default_branch"`
	} `json:"repo"`
}

// Pull returns one pull request. If it still has the ETag given, the error is a Refusal with status 304.
func (c *Client) Pull(ctx context.Context, r Repo, number int, etag string) (pull Pull, _ error) {
	response, err := c.get(ctx, fmt.Sprintf("repos/%s/pulls/%d", r, number), etag, &pull)
	if err == nil {
		pull.ETag = response.Header.Get("ETag")
	}
	return pull, wrap(fmt.Sprintf("read the pull request %s#%d", r, number), err)
}

// PullURL returns the address of a pull request's page.
func (a Account) PullURL(r Repo, number int) string {
	return fmt.Sprintf("%s/%s/pull/%d", a.site(), r, number)
}

// site returns where the pages and the repositories of the account's GitHub are.
func (a Account) site() string {
	u, err := url.Parse(a.URL)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + strings.TrimPrefix(u.Host, "api.")
}

// A Draft is a pull request that is not ready to be merged.
type Draft struct {
	Title, Body string
	Head, Base  string // Branches of one repository.
}

// OpenDraft opens a draft pull request and returns its address. It is safe to
// repeat: if the head has an open one already, that is the answer.
func (c *Client) OpenDraft(ctx context.Context, r Repo, d Draft) (string, error) {
	pull, _, err := c.api.PullRequests.Create(ctx, r.owner(), r.name(), api.CreatePullRequest{
		Title: new(c.Redactor.Redact(d.Title)), Body: new(c.Redactor.Redact(d.Body)), Head: d.Head, Base: d.Base, Draft: new(true),
	})
	if err == nil {
		return pull.GetHTMLURL(), nil
	}
	if e, ok := errors.AsType[*api.ErrorResponse](err); ok && e.Response.StatusCode == http.StatusUnprocessableEntity {
		open, _, listErr := c.api.PullRequests.List(ctx, r.owner(), r.name(), &api.PullRequestListOptions{Head: r.owner() + ":" + d.Head})
		for _, pull := range open {
			if listErr == nil && pull.GetHead().GetRef() == d.Head {
				return pull.GetHTMLURL(), nil
			}
		}
		for _, detail := range e.Errors { // The message itself is only "Validation Failed".
			e.Message += ": " + strings.TrimSpace(detail.Message+" "+detail.Field+" "+detail.Code)
		}
	}
	return "", wrap("open a draft pull request in "+string(r), err)
}

// remoteAddress matches https://host/owner/name and user@host:owner/name, and no path.
var remoteAddress = regexp.MustCompile(`^(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:/?)([^/]+/[^/]+?)(?:\.git)?/?$`)

// RepoAt returns the repository that the address of a git remote names. Its
// error does not repeat the address, which may hold a password.
func RepoAt(remote string) (Repo, error) {
	if m := remoteAddress.FindStringSubmatch(remote); m != nil {
		return ParseRepo(m[1])
	}
	return "", errors.New("the remote's address names no repository on GitHub")
}

// GitEnviron returns the variables that have git log in with the account's
// token at the account's own host, and at no other.
func (a Account) GitEnviron() []string {
	if a.site() == "" || a.Token == "" {
		return nil
	}
	key := "credential." + a.site() + ".helper"
	return []string{
		keyToken.Name + "=" + a.Token.Reveal(),
		"GIT_CONFIG_COUNT=2",
		// An empty helper drops the user's own, which would save the token.
		"GIT_CONFIG_KEY_0=" + key, "GIT_CONFIG_VALUE_0=",
		"GIT_CONFIG_KEY_1=" + key, `GIT_CONFIG_VALUE_1=!f() { printf 'username=x-access-token\npassword=%s\n' "$GITHUB_TOKEN"; }; f`,
	}
}
