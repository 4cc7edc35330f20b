package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/feature/pipeline/db"
	"postern/internal/github"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/work"
)

// A webhook and a poll share no id for a label event, so they are matched by time.
const (
	// eventLag is how much later than the webhook's time the polled event's may be.
	eventLag = 3 * time.Second
	// webhookLag is the reverse. It is generous, since the next poll mends a false match.
	webhookLag = time.Minute
)

// The states of a label event. The values are stored.
const (
	eventHeard     = "heard"
	eventAllowed   = "allowed" // Whoever put the label on may start a run.
	eventSubmitted = "submitted"
	eventDeclined  = "declined"
	eventOld       = "old" // The first poll found the label, so it starts no run.
)

// maxWaiting bounds the label events that wait, as during a HALT. More are left to a later poll.
const maxWaiting = 1000

var errTooManyWaiting = fmt.Errorf("%d labellings are waiting already", maxWaiting)

// A labelEvent is a label put on an issue, which asks a profile for a run.
type labelEvent struct {
	github.LabelEvent
	profile string
	repo    github.Repo
	issue   github.Issue
	digest  string // Set by a webhook, as the ID is by a poll.
	state   string
}

// repeats reports whether the same source has told of this event before.
func (e labelEvent) repeats(stored db.LabelEventsOfIssueRow) bool {
	return e.digest != "" && e.digest == stored.Digest || e.ID != 0 && e.ID == stored.Event
}

// matches reports whether the other source alone has told of this event, or of
// a later one that makes it stale.
func (e labelEvent) matches(stored db.LabelEventsOfIssueRow) bool {
	if e.digest == "" {
		return stored.Event == 0 && stored.At >= column.MillisOf(e.At.Add(-eventLag))
	}
	return stored.Digest == "" && stored.State != eventOld && stored.At >= column.MillisOf(e.At.Add(-webhookLag))
}

// addLabelEvent stores an event, unless it is known from either source, and reports whether it was new.
func (t *tables) addLabelEvent(ctx context.Context, e labelEvent) (bool, error) {
	waiting, err := t.waitingLabelEvents(ctx)
	if err != nil || len(waiting) >= maxWaiting {
		return false, cmp.Or(err, errTooManyWaiting)
	}
	return t.write(ctx, func(q *db.Queries) (int64, error) {
		stored, err := q.LabelEventsOfIssue(ctx, e.profile, e.repo, e.issue.Number)
		if err != nil || slices.ContainsFunc(stored, e.repeats) {
			return 0, err
		}
		if i := slices.IndexFunc(stored, e.matches); i >= 0 {
			return 0, q.MergeLabelEvent(ctx, cmp.Or(e.digest, stored[i].Digest), cmp.Or(e.ID, stored[i].Event), stored[i].Turn)
		}
		key := fmt.Sprintf("label/%s/%s/%d/%s/%d", e.profile, e.repo, e.issue.Number, e.digest, e.ID)
		return q.AddLabelEvent(ctx, db.AddLabelEventParams{
			Turn: work.TurnID(key), Key: key, Profile: e.profile, Repo: e.repo, Issue: e.issue.Number, Digest: e.digest, Event: e.ID,
			At: column.MillisOf(e.At), Login: e.By, State: e.state, Brief: issueTextOf(e.issue), Comments: e.issue.Comments,
		})
	})
}

// labelledIssue returns the text of the issue whose label asked for a turn, if one did, and how many comments it had.
// That is the issue as it stood when it was labelled: nobody has approved a later edit by its author.
func (t *tables) labelledIssue(ctx context.Context, turn string) (text string, comments int, _ error) {
	row, err := record.OrZero(read(ctx, t, func(q *db.Queries) (db.LabelledIssueRow, error) { return q.LabelledIssue(ctx, turn) }))
	return row.Brief, row.Comments, err
}

// A waitingEvent is a stored label event that has yet to be submitted or declined.
type waitingEvent = db.WaitingLabelEventsRow

func (t *tables) waitingLabelEvents(ctx context.Context) ([]waitingEvent, error) {
	return read(ctx, t, func(q *db.Queries) ([]waitingEvent, error) { return q.WaitingLabelEvents(ctx) })
}

func (t *tables) setLabelState(ctx context.Context, e waitingEvent, state string) error {
	return t.update(ctx, func(q *db.Queries) (int64, error) { return q.SetLabelState(ctx, state, e.Turn) })
}

// pruneLabelEvents keeps each issue's last event for ever, without its text. The
// label may still be on the issue, and a poll would take it for new.
func (p *Pipeline) pruneLabelEvents(ctx context.Context, before time.Time) error {
	turns, err := read(ctx, p.tables, func(q *db.Queries) ([]string, error) { return q.PrunableLabelEvents(ctx, column.MillisOf(before)) })
	for _, turn := range turns {
		if p.turnMayBeOpen(ctx, turn) {
			continue
		}
		err = errors.Join(err, p.tables.update(ctx, func(q *db.Queries) (int64, error) {
			if err := q.DeleteSupersededLabelEvent(ctx, turn); err != nil {
				return 0, err
			}
			return q.ClearLabelledIssueText(ctx, turn)
		}))
	}
	return err
}
