package pipeline

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/github"
	"postern/internal/store/column"
	"postern/profiles"
)

// rereadAfter follows a read that failed or found a change, since GitHub's lists lag behind its webhooks and each other.
const rereadAfter = time.Minute

// A watcher stores the reviews and comments that ask for a run, on the pull requests that runs have worked on.
//
// A webhook only tells it which pull request to read, so a review is one event however many deliveries
// GitHub makes of it, and the same event by poll. It reads every pull request once when it starts, and
// when it first learns of one, so neither a crash nor a review that comes early loses anything.
type watcher struct {
	*Pipeline
	watches map[pullKey]*watch
}

type watch struct {
	lastRun int // A new run has the pull request read afresh.
	read    time.Time
	etag    string // Of the last read.
	settled bool   // Nothing is left to read early, since two reads in a row had that ETag.
	ended   bool   // No run can continue the pull request, so it is not polled.
}

func (w *watch) due(poll time.Duration) bool {
	since := time.Since(w.read)
	return !w.ended && (poll > 0 && since >= poll || !w.settled && since >= rereadAfter)
}

func (k pullKey) task() string { return fmt.Sprintf("read the reviews of %s for %s", k, k.profile) }

// hint has the watcher read a pull request now.
func (p *Pipeline) hint(pull pullKey) {
	p.hints.Store(pull, true)
	p.hinted.Notify()
}

func (w *watcher) readDue(ctx context.Context) error {
	pulls, err := read(ctx, w.tables, func(q *db.Queries) ([]db.PullsRow, error) { return q.Pulls(ctx) })
	if err != nil {
		return err
	}
	watches := map[pullKey]*watch{}
	for _, row := range pulls {
		profile := w.Settings().Get(row.Profile)
		key := pullKey{row.Profile, listedRepo(profile, row.Repo), row.Pull}
		if key.repo == "" || keyPoll.Get(profile.Settings) == 0 && w.account(profile).WebhookSecret == "" {
			continue
		}
		state := w.watches[key]
		if _, hinted := w.hints.LoadAndDelete(key); hinted || state == nil || state.lastRun != row.Number {
			state = &watch{lastRun: row.Number}
		}
		if watches[key] = state; state.due(keyPoll.Get(profile.Settings)) {
			err := w.readPull(ctx, profile, key, state)
			if github.IsRefusal(err) { // Asking sooner than the next poll would not help.
				state.etag, state.settled = "", true
			}
			if ctx.Err() == nil {
				w.Tasks.Warn(key.task(), err)
			}
		}
	}
	for key := range w.watches {
		if watches[key] == nil {
			w.Tasks.Warn(key.task(), nil)
		}
	}
	w.watches = watches
	return nil
}

func (w *watcher) readPull(ctx context.Context, profile *profiles.Profile, key pullKey, state *watch) error {
	known := ""
	if state.settled {
		known = state.etag
	}
	state.read, state.settled = time.Now(), false
	reader, err := w.newRepoReader(profile, key.repo)
	if err != nil {
		return err
	}
	pull, err := reader.Pull(ctx, key.repo, key.number, known)
	switch {
	case github.Refused(err, http.StatusNotModified):
		state.settled = true
		return nil
	case err != nil:
		return err
	case obstacleOf(pull) != nil:
		state.ended = true
		return nil //nolint:nilerr // A pull request that has been merged is no failure.
	}
	if err := w.storeRequests(ctx, reader, key); err != nil {
		return err
	}
	state.etag, state.settled = pull.ETag, pull.ETag == state.etag
	return nil
}

// storeRequests stores the new feedback that asks for a run.
func (w *watcher) storeRequests(ctx context.Context, reader *repoReader, key pullKey) error {
	stored, err := w.tables.feedbackOf(ctx, key)
	if err != nil {
		return err
	}
	requests, err := reader.Feedback(ctx, key.repo, key.number)
	if err != nil {
		return err
	}
	requests = slices.DeleteFunc(requests, func(f github.Feedback) bool {
		_, known := stored[f.Key]
		return known || !asksForRun(w.Settings(), reader.profile, f)
	})
	counted, err := reader.counted(ctx, requests)
	if err != nil || len(requests) == 0 {
		return err
	}
	var declined []string
	err = w.tables.update(ctx, func(q *db.Queries) (rows int64, _ error) {
		declined = nil
		for _, f := range requests {
			counts := slices.ContainsFunc(counted, func(c github.Feedback) bool { return c.Key == f.Key })
			if !counts && reader.unchecked != nil {
				continue // It may count once the token is mended.
			} else if !counts {
				declined = append(declined, f.By)
			}
			added, err := q.AddFeedback(ctx, db.AddFeedbackParams{
				Profile: key.profile, Repo: key.repo, Pull: key.number, Item: f.Key, Login: f.By, Waiting: column.Flag(counts),
			})
			if rows += added; err != nil {
				return 0, err
			}
		}
		return rows, nil
	})
	if err != nil {
		return err
	}
	for _, login := range declined {
		w.Log.Warn("a review or comment starts no run", "repo", key.repo, "pull", key.number, "by", login, "why", "their labels do not count")
	}
	return reader.unchecked
}

// asksForRun reports whether feedback asks for changes, or mentions the profile as a message in Discord would.
func asksForRun(set *profiles.Set, profile *profiles.Profile, f github.Feedback) bool {
	mentions := func(text string) bool {
		return slices.Contains(set.Read(chat.Message{Text: text}, "", new(chat.Directory)).Addressed, profile.ID)
	}
	return f.RequestsChanges || mentions(f.Body) || slices.ContainsFunc(f.Lines, func(c github.LineComment) bool { return mentions(c.Body) })
}

// hintDelivery handles the webhook of a review or a comment.
func (p *Pipeline) hintDelivery(ctx context.Context, receivers []*profiles.Profile, event github.Event) (status int, text string) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	status, text = http.StatusOK, "Nothing to do: no run has reported this pull request."
	for _, profile := range receivers {
		key := pullKey{profile.ID, listedRepo(profile, event.Repo), event.Pull}
		switch last, err := p.tables.lastRunOn(ctx, key); {
		case err != nil:
			return http.StatusServiceUnavailable, "The database is failing, so redeliver it later: " + err.Error()
		case last.Number != 0:
			p.hint(key)
			status, text = http.StatusAccepted, "Accepted. Postern reads the pull request's reviews and comments."
		}
	}
	return status, text
}
