package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/github"
	"postern/internal/markdown"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

// A webhook and a poll share no id for a labelling, so they are matched by time.
const (
	// eventLag is how much later than the webhook's time the event's may be.
	eventLag = 3 * time.Second
	// webhookLag is the reverse. It is generous, since the next poll mends a false match.
	webhookLag = time.Minute
)

// maxWaiting bounds the labellings that wait, as during a HALT. More are left to a later poll.
const maxWaiting = 1000

var errTooManyWaiting = fmt.Errorf("%d labellings are waiting already", maxWaiting)

// A labelEvent is a label on an issue that asks a profile for a run.
type labelEvent struct {
	github.LabelEvent
	key     string
	profile string
	repo    github.Repo
	issue   int
	digest  string // Set by a webhook, as the ID is by a poll.
	old     bool   // The very first poll found it.
	allowed bool   // Whoever did it has been found to count.
}

// addLabelEvent stores a labelling, unless it is known from either source, and reports whether it was new.
func (t *tables) addLabelEvent(ctx context.Context, event labelEvent, issueText string) (bool, error) {
	waiting, err := t.waiting(ctx)
	if err != nil || len(waiting) >= maxWaiting {
		return false, cmp.Or(err, errTooManyWaiting)
	}
	const same = `SELECT rowid FROM labellings WHERE profile = ?1 AND repo = ?2 AND issue = ?3`
	const known = same + ` AND (digest = ?4 AND ?4 != '' OR event = ?5 AND ?5 != 0)`
	lag := eventLag
	if event.digest != "" {
		lag = webhookLag
	}
	key := fmt.Sprintf("label/%s/%s/%d/%s/%d", event.profile, event.repo, event.issue, event.digest, event.ID)
	return retry(ctx, t, func() (added bool, _ error) {
		err := t.store.Write(ctx, func(exec store.Exec) {
			// What the other source alone has told, and is no older, is this one or makes it stale.
			exec(`UPDATE labellings SET digest = max(digest, ?4), event = max(event, ?5) WHERE NOT EXISTS (`+known+`)
				AND rowid = (`+same+` AND iif(?5, event = 0, digest = '' AND state != 'old') AND at >= ?6 ORDER BY at DESC, rowid DESC LIMIT 1)`,
				event.profile, event.repo, event.issue, event.digest, event.ID, event.At.Add(-lag).UnixMilli())
			added = exec(`INSERT INTO labellings (profile, repo, issue, digest, event, at, login, key, turn, brief, state)
				SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, iif(?11, 'old', 'heard') WHERE NOT EXISTS (`+known+`)`,
				event.profile, event.repo, event.issue, event.digest, event.ID, store.Millis(&event.At), event.By, key, work.TurnID(key), issueText, event.old) > 0
		})
		if added {
			t.changes.Notify()
		}
		return added, err
	})
}

func (t *tables) waiting(ctx context.Context) ([]labelEvent, error) {
	return readAll(ctx, t, func(event *labelEvent) []any {
		return []any{&event.key, &event.profile, &event.repo, &event.issue, &event.By, &event.allowed}
	},
		"SELECT key, profile, repo, issue, login, state = 'allowed' FROM labellings WHERE state IN ('heard', 'allowed') ORDER BY at, rowid")
}

func (t *tables) setLabelState(ctx context.Context, event labelEvent, state string) error {
	_, err := t.write(ctx, "UPDATE labellings SET state = ? WHERE turn = ?", state, work.TurnID(event.key))
	return err
}

// labelledIssueText returns the issue as it stood when it was labelled for a turn, or "".
// Its author may have changed it since, and nobody has vouched for that.
func (t *tables) labelledIssueText(ctx context.Context, turn string) (string, error) {
	return readOne(ctx, t, store.Scalar[string], "SELECT brief FROM labellings WHERE turn = ?", turn)
}

// pruneLabelEvents keeps each issue's last one for ever, without its text. The
// label may still be on the issue, and a poll would take it for new.
func (t *tables) pruneLabelEvents(ctx context.Context, before time.Time) error {
	const old = `at < ? AND state NOT IN ('heard', 'allowed') AND turn NOT IN (SELECT id FROM turns WHERE open)`
	_, err := t.write(ctx, `DELETE FROM labellings WHERE `+old+` AND rowid NOT IN (SELECT max(rowid) FROM labellings GROUP BY profile, repo, issue)`, before.UnixMilli())
	_, failed := t.write(ctx, `UPDATE labellings SET brief = '' WHERE brief != '' AND `+old, before.UnixMilli())
	return errors.Join(err, failed)
}

// excluded reports whether PIPELINE_GITHUB_USERS is set, and leaves a login out.
func excluded(p *profiles.Profile, login string) bool {
	users := keyUsers.Get(p.Settings)
	return users != nil && !slices.Contains(users, strings.ToLower(login))
}

// A dispatcher turns stored labellings into triggers, oldest first.
type dispatcher struct {
	*Pipeline
	cooldown cooldown
}

func (d *dispatcher) dispatch(ctx context.Context) error {
	waiting, err := d.tables.waiting(ctx)
	if err != nil || len(waiting) == 0 || d.Core.Ready() != nil { // A HALT may be among what Discord has yet to tell.
		return err
	}
	open, err := d.tables.open(ctx)
	if err != nil {
		return err
	}
	room, blocked := maxOpen-len(open), map[string]error{}
	for _, event := range waiting {
		if blocked[event.profile] == nil && room > 0 {
			blocked[event.profile] = d.dispatchOne(ctx, event)
			room--
			if failure := blocked[event.profile]; !errors.Is(failure, work.ErrHalted) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// dispatchOne leaves a labelling waiting if it fails: a HALT ends, and settings get mended.
func (d *dispatcher) dispatchOne(ctx context.Context, event labelEvent) error {
	set, spec := d.Settings(), runSpec{repo: event.repo, issue: event.issue}
	profile := set.Get(event.profile)
	switch {
	case slices.Contains(set.Off(), event.profile):
		return fmt.Errorf("%s waits for the profile %s, which is off", spec.target(), event.profile)
	case listedRepo(profile, event.repo) == "":
		return d.decline(ctx, event, "its pipeline no longer runs for that repository")
	case homeChannel(profile) == "":
		return fmt.Errorf("%s waits for a place in Discord; set PIPELINE_CHANNEL", spec.target())
	}
	in, err := d.Channel(homeChannel(profile))
	if err != nil {
		return fmt.Errorf("PIPELINE_CHANNEL: %w", err)
	}
	if !event.allowed {
		if err := d.cooldown.do(func() (err error) { event.allowed, err = d.authorize(ctx, profile, in, event); return err }); err != nil || !event.allowed {
			return err
		}
	}
	by := chat.Author{Kind: chat.Event, Name: event.By + " on GitHub"}
	if err := d.Core.Submit(ctx, spec.trigger(event.key, profile.ID, in, by)); err != nil {
		return err
	}
	return d.tables.setLabelState(ctx, event, "submitted")
}

// authorize finds out, and records, whether the one who labelled counts. Being able
// to label proves nothing: an issue template does it for any stranger.
func (d *dispatcher) authorize(ctx context.Context, profile *profiles.Profile, in chat.Channel, event labelEvent) (allowed bool, _ error) {
	if excluded(profile, event.By) {
		return false, d.decline(ctx, event, "PIPELINE_GITHUB_USERS does not have them")
	}
	if keyUsers.Get(profile.Settings) != nil {
		return true, d.tables.setLabelState(ctx, event, "allowed")
	}
	client, err := github.New(d.account(profile))
	if err == nil {
		allowed, err = client.CanWrite(ctx, event.repo, event.By)
	}
	switch {
	case github.IsRefusal(err):
		why := "Postern could not " + secret.RedactLine(err.Error(), d.Settings().Secrets()) + ", or list them in PIPELINE_GITHUB_USERS"
		text := fmt.Sprintf("⚠️ The label on %s#%d starts no run: %s. Then put the label on again.", event.repo, event.issue, why)
		return false, cmp.Or(d.Core.Notify(ctx, chat.Post{Channel: in, Text: markdown.Escape(text)}, "unvetted/"+in.ID.String()), d.decline(ctx, event, why))
	case err != nil:
		return false, err
	case !allowed:
		return false, d.decline(ctx, event, "they have no write access")
	}
	return true, d.tables.setLabelState(ctx, event, "allowed")
}

func (d *dispatcher) decline(ctx context.Context, event labelEvent, why string) error {
	d.Log.Warn("a label starts no run", "repo", event.repo, "issue", event.issue, "by", event.By, "why", why)
	return d.tables.setLabelState(ctx, event, "declined")
}
