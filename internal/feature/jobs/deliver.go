package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

// deliver takes a run's reply to each target that does not show it already.
func (e *execution) deliver(ctx context.Context, o work.Outcome) error {
	e.setState(Done, o.Detail)
	if e.run.Output = o.Reply; o.Reply == "" && len(o.Files) == 0 {
		e.setState(Silent, "its last reply has no text")
		return nil
	}
	post := work.PostRequest{Kind: work.Copy, Key: e.run.key(), Profile: e.profile.ID, Text: o.Reply, Files: o.Files, Mail: &chat.Mail{Subject: e.subject()}}
	post.NoPing = e.job.scriptOnly() // A script may print anyone's words.
	// The copies keep the run's starter, in a chain of their own since the run's may have been stopped.
	post.Actor = e.actor(e.run.owner.Channel)
	post.Actor.Chain = work.TurnID(e.run.key() + " copies")
	if o.Chain == record.ChainHeld || o.Chain == record.ChainStopped {
		o.Unanswered = "the exchange between the agents was " + string(o.Chain)
	}
	if o.Unanswered != "" {
		e.run.note(o.Unanswered)
		post.Text += "\n\n(From Postern: this may be unfinished, since " + markdown.Escape(o.Unanswered) + ")"
	}
	var targets []work.Target
	for _, to := range e.job.deliver {
		if o.Posted != 0 && e.shows(to, o.Posted) {
			e.run.Receipts = append(e.run.Receipts, work.Receipt{To: to, State: work.Sent})
		} else {
			targets = append(targets, to)
		}
	}
	receipts, err := e.Delivery.Deliver(ctx, post, targets)
	if err != nil {
		return err
	}
	e.run.Receipts = append(e.run.Receipts, receipts...)
	return e.complainOfReceipts(ctx)
}

// complainOfReceipts tells the targets that a run has reached of those that it has not.
func (e *execution) complainOfReceipts(ctx context.Context) error {
	var working []work.Target
	var faults []string
	open := e.openTargets(ctx, e.profile.ID, e.job.deliver)
	for _, r := range e.run.Receipts {
		if !slices.Contains(open, r.To) { // A halt is no fault, and the receipt tells of it.
			continue
		}
		switch r.State {
		case work.Sent:
			working = append(working, r.To)
		case work.Failed:
			faults = append(faults, fmt.Sprintf("The job %s did not reach %s: %s", e.run.Job, r.To, r.Detail))
		case work.Queued:
			faults = append(faults, fmt.Sprintf("The job %s has not reached %s yet, and Postern keeps trying: %s",
				e.run.Job, r.To, cmp.Or(r.Detail, "it is waiting its turn")))
		}
	}
	return e.complain(ctx, working, faults)
}

// shows reports whether a reply that was posted in a channel has reached a target: the channel, or the forum that it is in.
func (e *execution) shows(to work.Target, posted chat.ID) bool {
	in := e.Delivery.Locate(e.profile.ID, to)
	if in.Forum {
		return e.Delivery.Locate(e.profile.ID, work.HomeChannel+work.Target(":"+posted.String())).Parent == in.ID
	}
	return in.ID == posted
}

func (e *execution) subject() string {
	return strings.TrimPrefix(e.run.Job, e.profile.ID+"/") + ", " + e.run.Started.In(e.job.zone).Format("2 January")
}
