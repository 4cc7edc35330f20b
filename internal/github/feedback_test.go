package github

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
)

func TestReviewsAreJoinedWithTheirComments(t *testing.T) {
	var reviews []review
	var comments []reviewComment
	if err := errors.Join(json.Unmarshal([]byte(`[
		{"id": 1, "user": {"login": "a"}, "state": "CHANGES_REQUESTED", "body": "", "submitted_at": "2026-01-01T00:00:00Z"},
		{"id": 2, "user": {"login": "b"}, "state": "CHANGES_REQUESTED", "body": "No.", "submitted_at": "2026-01-02T00:00:00Z"},
		{"id": 3, "user": {"login": "b"}, "state": "APPROVED", "body": "", "submitted_at": "2026-01-03T00:00:00Z"},
		{"id": 4, "user": {"login": "c"}, "state": "DISMISSED", "body": "Old."},
		{"id": 5, "user": {"login": "c"}, "state": "PENDING", "body": "Unsent."},
		{"id": 6, "user": null, "state": "COMMENTED", "body": "Gone.", "submitted_at": "2026-01-04T00:00:00Z"}
	]`), &reviews), json.Unmarshal([]byte(`[
		{"pull_request_review_id": 1, "path": "a", "start_line": 2, "line": 4, "side": "LEFT"},
		{"pull_request_review_id": 1, "path": "b", "start_line": null, "line": null, "original_line": 7},
		{"pull_request_review_id": 1, "path": "c", "line": 1, "subject_type": "file"},
		{"pull_request_review_id": 5, "path": "d", "line": 1}
	]`), &comments)); err != nil {
		t.Fatal(err)
	}
	want := []Feedback{
		{Key: "review/1", By: "a", At: reviews[0].Submitted, RequestsChanges: true, Lines: []LineComment{
			{Path: "a", First: 2, Last: 4, Removed: true}, {Path: "b", Last: 7, Outdated: true}, {Path: "c"},
		}},
		{Key: "review/2", By: "b", At: reviews[1].Submitted, Body: "No."},
		{Key: "review/6", At: reviews[5].Submitted, Body: "Gone."},
	}
	if got := joinReviews(reviews, comments); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestPosternKnowsItsOwnCommentsByTheirText(t *testing.T) {
	for body, want := range map[string]bool{
		"@pipeline done\r\n\r\n" + ownMark + "\r\n":                              true,
		"Run 7 has this issue.":                                                  true,
		"⏰ Run 7: timed out after 2h0m0s. Its thread: https://discord.com/c/1/2": true,
		"@pipeline why?\n\n> Run 7 has this issue.\n> " + ownMark:                false,
		"@pipeline Run 7: wrong file.":                                           false,
	} {
		if got := ownComment.MatchString(body); got != want {
			t.Errorf("%q: got %t", body, got)
		}
	}
}
