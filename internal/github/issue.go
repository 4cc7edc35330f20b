package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	api "github.com/google/go-github/v93/github"
)

const (
	perPage = 100
	// maxPages ends a list whose pages never end.
	maxPages = 100
)

// An Issue is an issue, or a pull request.
type Issue struct {
	Number   int       `json:"number"`
	Title    string    `json:"title"`
	Body     string    `json:"body"`
	State    string    `json:"state"`
	Updated  time.Time `json:"updated_at"`
	Comments int       `json:"comments"`
	Pull     *struct{} `json:"pull_request"` // Not nil for a pull request.
}

// A LabelEvent records that someone put a label on an issue.
type LabelEvent struct {
	ID    int64 // Zero from a webhook, which does not carry it.
	Label string
	By    string // A login. It need not be the issue's author.
	At    time.Time
}

type user struct {
	Login string `json:"login"`
}

type label struct {
	Name string `json:"name"`
}

// get reads into a type of ours: the library's have a hundred fields that we do not need.
func (c *Client) get(ctx context.Context, path, etag string, into any) (*api.Response, error) {
	request, err := c.api.NewRequest(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	return c.api.Do(request, into)
}

// list reads every page of a list, and returns the first one's header. If its
// ETag is still the one given, the error is a 304.
func list[T any](ctx context.Context, c *Client, path string, query url.Values, etag string) (all []T, first http.Header, _ error) {
	for page := 1; page <= maxPages; page++ {
		var items []T
		response, err := c.get(ctx, fmt.Sprintf("%s?per_page=%d&page=%d&%s", path, perPage, page, query.Encode()), etag, &items)
		if err != nil {
			return nil, nil, err
		}
		if all, etag = append(all, items...), ""; page == 1 {
			first = response.Header
		}
		if response.NextPage == 0 {
			return all, first, nil
		}
	}
	return nil, nil, fmt.Errorf("the list has more than %d entries", maxPages*perPage)
}

// Issue returns one issue.
func (c *Client) Issue(ctx context.Context, r Repo, number int) (issue Issue, _ error) {
	_, err := c.get(ctx, fmt.Sprintf("repos/%s/issues/%d", r, number), "", &issue)
	return issue, wrap(fmt.Sprintf("read %s#%d", r, number), err)
}

// An IssueList is an answer to Labelled.
type IssueList struct {
	Issues []Issue
	ETag   string
	At     time.Time // By GitHub's clock, or by ours if GitHub did not say.
}

// Labelled returns the open issues that have a label, without pull requests. If
// the list still has the ETag given, it returns only that ETag.
func (c *Client) Labelled(ctx context.Context, r Repo, label, etag string) (IssueList, error) {
	// In this order, a new label always changes the first page.
	query := url.Values{"labels": {label}, "state": {"open"}, "sort": {"updated"}, "direction": {"desc"}}
	all, header, err := list[Issue](ctx, c, fmt.Sprintf("repos/%s/issues", r), query, etag)
	if err = wrap("list the issues of "+string(r), err); Refused(err, http.StatusNotModified) {
		return IssueList{ETag: etag}, nil
	}
	at, _ := http.ParseTime(header.Get("Date")) // Zero if there is none.
	return IssueList{slices.DeleteFunc(all, func(i Issue) bool { return i.Pull != nil }), header.Get("ETag"), cmp.Or(at, time.Now())}, err
}

// LastLabelEvent returns the last time that an issue got a label, or the zero
// LabelEvent if GitHub does not list that yet.
func (c *Client) LastLabelEvent(ctx context.Context, r Repo, number int, name string) (last LabelEvent, _ error) {
	type event struct {
		ID    int64     `json:"id"`
		Event string    `json:"event"`
		Actor user      `json:"actor"`
		Label label     `json:"label"`
		At    time.Time `json:"created_at"`
	}
	events, _, err := list[event](ctx, c, fmt.Sprintf("repos/%s/issues/%d/events", r, number), nil, "")
	for _, e := range events {
		if e.Event == "labeled" && strings.EqualFold(e.Label.Name, name) && e.ID > last.ID {
			last = LabelEvent{e.ID, e.Label.Name, e.Actor.Login, e.At}
		}
	}
	return last, wrap(fmt.Sprintf("read the events of %s#%d", r, number), err)
}

// CanWrite reports whether a user has write access to a repository.
func (c *Client) CanWrite(ctx context.Context, r Repo, login string) (bool, error) {
	if strings.EqualFold(login, r.owner()) {
		return true, nil
	}
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, r.owner(), r.name(), url.PathEscape(login))
	// This field gives the role maintain as write, and triage as read.
	granted := level.GetPermission()
	return granted == "admin" || granted == "write", wrap(fmt.Sprintf("look up the access of %s to %s", login, r), err)
}

// AddLabel puts a label on an issue. GitHub creates one that does not exist.
func (c *Client) AddLabel(ctx context.Context, r Repo, number int, label string) error {
	_, _, err := c.api.Issues.AddLabelsToIssue(ctx, r.owner(), r.name(), number, []string{label})
	return wrap(fmt.Sprintf("label %s#%d", r, number), err)
}

// RemoveLabel takes a label off an issue, and reports whether it was there.
func (c *Client) RemoveLabel(ctx context.Context, r Repo, number int, label string) (bool, error) {
	_, err := c.api.Issues.RemoveLabelForIssue(ctx, r.owner(), r.name(), number, url.PathEscape(label))
	if err = wrap(fmt.Sprintf("take a label off %s#%d", r, number), err); Refused(err, http.StatusNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Comment adds a comment to an issue, unless it has had the same one since a
// time. So a request whose answer was lost can be made again.
func (c *Client) Comment(ctx context.Context, r Repo, number int, text string, since time.Time) error {
	text = c.Redactor.Redact(text)
	query := url.Values{"since": {since.UTC().Format(time.RFC3339)}}
	comments, _, err := list[comment](ctx, c, fmt.Sprintf("repos/%s/issues/%d/comments", r, number), query, "")
	if err == nil && !slices.ContainsFunc(comments, func(old comment) bool { return strings.HasPrefix(old.Body, text) }) {
		_, _, err = c.api.Issues.CreateComment(ctx, r.owner(), r.name(), number, api.IssueCommentRequest{Body: text + "\n\n" + ownMark})
	}
	return wrap(fmt.Sprintf("comment on %s#%d", r, number), err)
}
