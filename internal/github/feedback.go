package github

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ownMark ends each comment of Postern's. The login cannot tell them apart,
// since the token is often a reviewer's own.
const ownMark = "<!-- postern -->"

// ownComment matches the mark on a last line of its own, which a quote is not, and
// the comments of a Postern that wrote no mark.
var ownComment = regexp.MustCompile(`(?:^|\n)` + ownMark + `\s*$|^(?:Run \d+ has this issue|[^\x00-\x7f]+ Run \d+: [\w .µ]+)\.(?: Its thread: \S+)?$`)

// Feedback is a comment, or a review together with its comments on lines.
type Feedback struct {
	Key             string // Unique in a repository, and the same after an edit.
	By              string // A login. It is empty if the account is gone.
	Body            string
	At              time.Time
	RequestsChanges bool
	Lines           []LineComment
}

// A LineComment is a review's comment on a file.
type LineComment struct {
	Path        string
	First, Last int    // Lines. First is zero for one line, and both are for the whole file.
	Removed     bool   // The lines are those of the file before the pull request.
	Outdated    bool   // The lines are those of an earlier commit.
	Hunk        string // The diff, up to the last line.
	Body        string
}

type comment struct {
	ID      int64     `json:"id"`
	User    user      `json:"user"`
	Body    string    `json:"body"`
	Created time.Time `json:"created_at"`
}

type review struct {
	comment
	State     string    `json:"state"`
	Submitted time.Time `json:"submitted_at"`
}

type reviewComment struct {
	comment
	Review        int64  `json:"pull_request_review_id"`
	Path          string `json:"path"`
	Hunk          string `json:"diff_hunk"`
	Side          string `json:"side"`
	Subject       string `json:"subject_type"`
	First         int    `json:"start_line"`
	Last          int    `json:"line"` // Null once the lines have changed.
	OriginalFirst int    `json:"original_start_line"`
	OriginalLast  int    `json:"original_line"`
}

func (c reviewComment) lineComment() LineComment {
	l := LineComment{Path: c.Path, Body: c.Body}
	if c.Subject == "file" {
		return l
	}
	l.First, l.Last, l.Removed, l.Hunk = c.First, c.Last, c.Side == "LEFT", c.Hunk
	if c.Last == 0 {
		l.First, l.Last, l.Outdated = c.OriginalFirst, c.OriginalLast, true
	}
	return l
}

// Comments returns the comments on an issue or a pull request, oldest first, without Postern's own.
func (c *Client) Comments(ctx context.Context, r Repo, number int) (all []Feedback, _ error) {
	comments, _, err := list[comment](ctx, c, fmt.Sprintf("repos/%s/issues/%d/comments", r, number), nil, "")
	for _, found := range comments {
		if !ownComment.MatchString(found.Body) {
			all = append(all, Feedback{Key: fmt.Sprint("comment/", found.ID), By: found.User.Login, Body: found.Body, At: found.Created})
		}
	}
	return all, wrap(fmt.Sprintf("read the comments on %s#%d", r, number), err)
}

// Feedback returns the comments and the reviews on a pull request, oldest first.
func (c *Client) Feedback(ctx context.Context, r Repo, pull int) ([]Feedback, error) {
	comments, err := c.Comments(ctx, r, pull)
	if err != nil {
		return nil, err
	}
	// The reviews are read first, so that none is submitted after its comments were looked for.
	reviews, _, err := list[review](ctx, c, fmt.Sprintf("repos/%s/pulls/%d/reviews", r, pull), nil, "")
	var onLines []reviewComment
	if err == nil && len(reviews) > 0 {
		// The list of a single review's comments has no line numbers.
		onLines, _, err = list[reviewComment](ctx, c, fmt.Sprintf("repos/%s/pulls/%d/comments", r, pull), nil, "")
	}
	all := slices.Concat(comments, joinReviews(reviews, onLines))
	slices.SortStableFunc(all, func(a, b Feedback) int { return a.At.Compare(b.At) })
	return all, wrap(fmt.Sprintf("read the reviews of %s#%d", r, pull), err)
}

// joinReviews gives each review its comments; GitHub makes a review for a single comment or reply too. It leaves
// out a review that is dismissed or has nothing to say, and a pending one, which its author's token can see.
func joinReviews(reviews []review, onLines []reviewComment) (all []Feedback) {
	for _, r := range reviews {
		if r.State == "PENDING" || r.State == "DISMISSED" || ownComment.MatchString(r.Body) {
			continue
		}
		withdrawn := slices.ContainsFunc(reviews, func(later review) bool {
			return later.State == "APPROVED" && later.User == r.User && later.Submitted.After(r.Submitted)
		})
		f := Feedback{
			Key: fmt.Sprint("review/", r.ID), By: r.User.Login, Body: r.Body, At: cmp.Or(r.Submitted, r.Created),
			RequestsChanges: r.State == "CHANGES_REQUESTED" && !withdrawn,
		}
		for _, c := range onLines {
			if c.Review == r.ID && !ownComment.MatchString(c.Body) {
				f.Lines = append(f.Lines, c.lineComment())
			}
		}
		if f.RequestsChanges || len(f.Lines) > 0 || strings.TrimSpace(f.Body) != "" {
			all = append(all, f)
		}
	}
	return all
}
