package gateway

import (
	"slices"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/work"
)

const (
	// maxSharedFailures is how many notices are remembered for later failures to join.
	maxSharedFailures = 256
	// maxSharers is how many profiles one notice names, so that it fits in a message.
	maxSharers = 10
)

// A failureKey names the turns that one message has caused, and that fail for one reason.
type failureKey struct {
	message, channel chat.ID
	cause            string
}

// A sharedFailure is the one notice of such turns. It is edited as more of them fail.
type sharedFailure struct {
	slot  string
	why   string // In the words of the first failure.
	turns []failedTurn
}

type failedTurn struct{ id, profile string }

// notifyOfFailure adds the notice that a turn has failed, or adds its profile to the notice that another turn has.
func (c *change) notifyOfFailure(t record.Turn, cause error) {
	k, key := c.core, failureKey{t.Message, t.Source().ID, work.Summary(cause)}
	shared, ok := k.failures.Get(key)
	askedAgain := slices.ContainsFunc(shared.turns, func(f failedTurn) bool { return f.profile == t.Profile && f.id != t.ID })
	if !ok || askedAgain || len(shared.turns) == maxSharers {
		shared = sharedFailure{slot: t.ID + "/failure", why: c.cause(cause)}
	}
	if failed := (failedTurn{t.ID, t.Profile}); !slices.Contains(shared.turns, failed) {
		shared.turns = append(slices.Clip(shared.turns), failed)
	}
	var names []string
	for _, f := range shared.turns {
		names = append(names, c.bold(f.profile))
	}
	notice := noticeOf(t, "⚠️ "+list(names)+" could not answer: "+markdown.Escape(shared.why))
	// A notice without a slot is sent even while the store fails.
	if len(names) == 1 && !k.queue.hasSiblings(t) || key.channel == 0 || len(notice.Text) > chat.MaxText || len(k.outbox.Line(notice)) >= maxNotices {
		c.notify(notice)
		return
	}
	// This cannot wait for the commit, since one change may fail several turns. A step that runs again stores the same.
	k.failures.Add(key, shared)
	notice.Key = newID()
	c.putPost(record.Post{Post: notice, Slot: shared.slot}, record.Queued)
}

// hasSiblings reports whether a turn's message has woken another profile whose turn is still open.
func (q *queue) hasSiblings(t record.Turn) bool {
	for _, o := range q.open {
		if o.Message == t.Message && o.Profile != t.Profile {
			return true
		}
	}
	return false
}
