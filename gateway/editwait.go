package gateway

import (
	"context"
	"iter"
	"maps"
	"strings"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/gateway/internal/loop"
	"postern/internal/chat"
	"postern/internal/record"
)

const (
	// These are multiples of POSTERN_EDIT_WAIT, so two and five minutes by default.
	placeholderWaits = 40  // How long a text that is plainly unfinished may stand still.
	maxEditWaits     = 100 // How long a turn waits in all.

	// trustedAfter is how many posts a bot must make, and edit none, before nobody waits for its edits.
	trustedAfter = 3
	// maxHabits bounds the bots whose habits are remembered. One that is forgotten, as at a restart, is waited for again.
	maxHabits = 1024
	// longestPlaceholder, in characters, tells "Thinking…" from an answer that trails off.
	longestPlaceholder = 60
)

// The editWaiter keeps back the turns for a bot's post until the bot has stopped editing
// it, since many post a placeholder and stream their answer into that. Such a turn is stored
// as waiting, so a halt ends it and a restart keeps it, but it is in no lane yet.
type editWaiter struct {
	*core
	habits *lru.Cache[botID, habit]
	timer  *time.Timer // Has endWaits run, no later than the first wait ends.
	due    time.Time   // When the timer fires. It is zero if no endWaits is to come.
}

// A botID names an outside bot or a connected one.
type botID struct {
	user    chat.ID
	profile string
}

func botIDOf(a chat.Author) botID { return botID{a.ID, a.Profile} }

// A habit is what has been seen of one bot.
type habit struct {
	since time.Time
	posts int
	edits bool
}

func newEditWaiter(k *core) *editWaiter {
	habits, _ := lru.New[botID, habit](maxHabits) // Fails only for a size below 1.
	return &editWaiter{core: k, habits: habits}
}

// unfinished reports whether a message ends in a cursor, or is short and ends in an ellipsis or an hourglass.
func unfinished(m chat.Message) bool {
	text := strings.TrimRight(m.Text+"\n"+m.Embedded, " \n*_`)]")
	last, _ := utf8.DecodeLastRuneInString(text)
	promises := strings.HasSuffix(text, "...") || strings.ContainsRune("…⏳⌛", last)
	return strings.ContainsRune("▌▍▋▊▉█⚪", last) || promises && utf8.RuneCountInString(text) <= longestPlaceholder
}

// editWait returns how long a bot's message must stand still to count as finished.
func (v view) editWait(m chat.Message) time.Duration {
	if unfinished(m) {
		return placeholderWaits * v.Gateway.EditWait
	}
	return v.Gateway.EditWait
}

// notePost notes a bot's new post, and returns the wait of the turns that it causes.
func (w *editWaiter) notePost(c *change, m record.Message) record.EditWait {
	now, quiet, wait := time.Now(), c.Gateway.EditWait, c.editWait(m.Message)
	h, known := w.habits.Get(botIDOf(m.Author))
	if !known {
		h.since = now
	}
	trusted := !h.edits && h.posts >= trustedAfter && now.Sub(h.since) > quiet && !unfinished(m.Message)
	h.posts++
	c.after(func() { w.habits.Add(botIDOf(m.Author), h) })

	wanted := w.newWait(c, now, wait)
	if !w.shortenWaits(c, m, wanted.Until) && trusted {
		return record.EditWait{}
	}
	return wanted
}

// shortenWaits ends by a given time the waits for the placeholders that a bot has left as they
// were, to answer in the new post m. One turn can then take both. It reports whether there were any.
func (w *editWaiter) shortenWaits(c *change, m record.Message, until time.Time) (found bool) {
	if !w.queue.lastEditWait.After(until) { // As for most posts, so that a backlog is not walked for each.
		return false
	}
	for o := range w.waitingFor(m) {
		if o.EditWait.Until.After(until) {
			found = true
			w.waitUntil(c, o.Turn, until)
		}
	}
	return found
}

// noteEdit prolongs the waits for a message that a bot has edited, and for those that it continues.
func (w *editWaiter) noteEdit(c *change, m record.Message) {
	w.habits.Add(botIDOf(m.Author), habit{edits: true})
	until := time.Now().Add(c.editWait(m.Message))
	for o := range w.waitingFor(m) {
		if o.Message == m.ID || o.EditWait.Until.Before(until) {
			w.waitUntil(c, o.Turn, until)
		}
	}
}

// waitOf returns the wait of the turns that a bot's post or edit causes.
func (w *editWaiter) waitOf(c *change, m record.Message) record.EditWait {
	if m.Edited {
		return w.newWait(c, time.Now(), c.editWait(m.Message))
	}
	return w.notePost(c, m)
}

func (w *editWaiter) newWait(c *change, from time.Time, wait time.Duration) record.EditWait {
	if wait == 0 {
		return record.EditWait{}
	}
	c.after(func() { w.endWaitsBy(from.Add(wait)) })
	return record.EditWait{Until: from.Add(wait), Limit: from.Add(maxEditWaits * c.Gateway.EditWait)}
}

// waitingFor yields the turns that wait for m, or for an earlier post of its author in its chain and channel.
func (w *editWaiter) waitingFor(m record.Message) iter.Seq[*openTurn] {
	return func(yield func(*openTurn) bool) {
		for _, o := range w.queue.awaitingEdits {
			earlier := o.Message < m.ID && o.Chain == m.Chain && o.Channel.ID == m.Channel.ID && botIDOf(o.By) == botIDOf(m.Author)
			if (o.Message == m.ID || earlier) && !yield(o) {
				return
			}
		}
	}
}

func (w *editWaiter) waitUntil(c *change, t record.Turn, until time.Time) {
	if t.EditWait.Until = until; until.After(t.EditWait.Limit) {
		t.EditWait.Until = t.EditWait.Limit
	}
	c.putTurn(t, t.State, t.Detail)
	c.after(func() { w.endWaitsBy(t.EditWait.Until) })
}

// endWaitsBy has endWaits run at a given time, unless it is to run before then.
func (w *editWaiter) endWaitsBy(due time.Time) {
	if !w.due.IsZero() && !due.Before(w.due) {
		return
	}
	w.stopTimer()
	w.due = due
	w.timer = time.AfterFunc(time.Until(due), func() {
		// Behind the inbox, which may hold the next edit.
		_ = w.loop.Enqueue(context.Background(), loop.Task{Step: w.step(w.endWaits)}) // Fails only if its context ends.
	})
}

func (w *editWaiter) stopTimer() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// endWaits lets the turns whose waits are over join their lanes. While Postern
// cannot hear edits no wait ends, and resume takes them up again.
func (w *editWaiter) endWaits(_ context.Context, c *change) error {
	w.due = time.Time{}
	if !w.live() {
		return nil
	}
	now := time.Now()
	for _, t := range w.queue.where(func(t record.Turn) bool { return t.AwaitsEdits() && !t.EditWait.Until.After(now) }) {
		t.EditWait = record.EditWait{}
		c.putTurn(t, t.State, "")
	}
	c.essential = true
	c.after(func() {
		for _, o := range w.queue.awaitingEdits {
			w.endWaitsBy(o.EditWait.Until)
		}
	})
	return nil
}

// resumeEditWaits takes up the waits once Postern hears Discord again. Catch-up
// does not bring the edits that were missed, so it asks for each outside bot's message.
func (in *inbox) resumeEditWaits(ctx context.Context, c *change) error {
	now, quiet := time.Now(), c.Gateway.EditWait
	missed := make(map[chat.ID]chat.Channel)
	for _, t := range in.queue.where(record.Turn.AwaitsEdits) {
		if t.By.Kind == chat.Bot {
			missed[t.Message] = t.Channel
		}
		// At least one more quiet spell, and at most a placeholder's, whatever the clock has done.
		wait := min(max(t.EditWait.Until.Sub(now), quiet), placeholderWaits*quiet)
		if t.EditWait.Limit.Before(now.Add(wait)) {
			t.EditWait.Limit = now.Add(wait)
		}
		in.router.edits.waitUntil(c, t, now.Add(wait))
	}
	if c.essential = true; len(missed) > 0 {
		c.after(func() {
			clear(in.rereading) // An earlier connection's reread may still be running, and its copies are out of date.
			wanted := maps.Clone(missed)
			in.rereading = wanted
			in.loop.Go(func() { in.reread(ctx, missed, wanted) })
		})
	}
	return nil
}

// reread fetches messages from Discord and takes them in as edits. It skips a message that is no longer
// in wanted, because a later edit, deletion or reconnect has outdated the copy. Only the loop may touch wanted.
func (in *inbox) reread(ctx context.Context, messages, wanted map[chat.ID]chat.Channel) {
	for id, channel := range messages {
		switch found, err := in.chat.History(ctx, channel, id+1, 1); {
		case ctx.Err() != nil:
			return
		case err != nil:
			in.log.Warn("cannot read a bot's message again; an agent may get an earlier version", "message", id, "err", err)
		case len(found) == 1 && found[0].ID == id:
			m := found[0]
			m.Edited = true
			in.loop.Report(loop.Task{Step: func(ctx context.Context) error {
				if _, ok := wanted[id]; !ok {
					return nil
				}
				return in.receive(ctx, m, time.Time{})
			}})
		}
	}
}
