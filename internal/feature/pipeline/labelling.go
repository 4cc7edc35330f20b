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

// A labelling is a label on an issue that asks a profile for a run.
type labelling struct {
	github.Labelling
	key     string
	profile string
	repo    github.Repo
	issue   int
	digest  string // Set by a webhook, as the ID is by a poll.
	old     bool   // The very first poll found it.
	allowed bool   // Whoever did it has been found to count.
}

// hear stores a labelling, unless it is known from either source, and reports whether it was new.
func (l *ledger) hear(ctx context.Context, g labelling, brief string) (bool, error) {
	waiting, err := l.waiting(ctx)
	if err != nil || len(waiting) >= maxWaiting {
		return false, cmp.Or(err, errTooManyWaiting)
	}
	const same = `SELECT rowid FROM labellings WHERE profile = ?1 AND repo = ?2 AND issue = ?3`
	const known = same + ` AND (digest = ?4 AND ?4 != '' OR event = ?5 AND ?5 != 0)`
	lag := eventLag
	if g.digest != "" {
		lag = webhookLag
	}
	key := fmt.Sprintf("label/%s/%s/%d/%s/%d", g.profile, g.repo, g.issue, g.digest, g.ID)
	return insist(ctx, l, func() (added bool, _ error) {
		err := l.store.Write(ctx, func(exec store.Exec) {
			// What the other source alone has told, and is no older, is this one or makes it stale.
			exec(`UPDATE labellings SET digest = max(digest, ?4), event = max(event, ?5) WHERE NOT EXISTS (`+known+`)
				AND rowid = (`+same+` AND iif(?5, event = 0, digest = '' AND state != 'old') AND at >= ?6 ORDER BY at DESC, rowid DESC LIMIT 1)`,
				g.profile, g.repo, g.issue, g.digest, g.ID, g.At.Add(-lag).UnixMilli())
			added = exec(`INSERT INTO labellings (profile, repo, issue, digest, event, at, login, key, turn, brief, state)
				SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, iif(?11, 'old', 'heard') WHERE NOT EXISTS (`+known+`)`,
				g.profile, g.repo, g.issue, g.digest, g.ID, store.Millis(&g.At), g.By, key, work.TurnID(key), brief, g.old) > 0
		})
		if added {
			l.changes.Notify()
		}
		return added, err
	})
}

func (l *ledger) waiting(ctx context.Context) ([]labelling, error) {
	return readAll(ctx, l, func(g *labelling) []any { return []any{&g.key, &g.profile, &g.repo, &g.issue, &g.By, &g.allowed} },
		"SELECT key, profile, repo, issue, login, state = 'allowed' FROM labellings WHERE state IN ('heard', 'allowed') ORDER BY at, rowid")
}

func (l *ledger) move(ctx context.Context, g labelling, state string) error {
	_, err := l.write(ctx, "UPDATE labellings SET state = ? WHERE turn = ?", state, work.TurnID(g.key))
	return err
}

// briefOf returns the issue as it stood when it was labelled for a turn, or "".
// Its author may have changed it since, and nobody has vouched for that.
func (l *ledger) briefOf(ctx context.Context, turn string) (string, error) {
	return readOne(ctx, l, store.Scalar[string], "SELECT brief FROM labellings WHERE turn = ?", turn)
}

// pruneLabellings keeps each issue's last one for ever, without its text. The
// label may still be on the issue, and a poll would take it for new.
func (l *ledger) pruneLabellings(ctx context.Context, before time.Time) error {
	const old = `at < ? AND state NOT IN ('heard', 'allowed') AND turn NOT IN (SELECT id FROM turns WHERE open)`
	_, err := l.write(ctx, `DELETE FROM labellings WHERE `+old+` AND rowid NOT IN (SELECT max(rowid) FROM labellings GROUP BY profile, repo, issue)`, before.UnixMilli())
	_, failed := l.write(ctx, `UPDATE labellings SET brief = '' WHERE brief != '' AND `+old, before.UnixMilli())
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
	pacer pacer
}

func (d *dispatcher) dispatch(ctx context.Context) error {
	waiting, err := d.ledger.waiting(ctx)
	if err != nil || len(waiting) == 0 || d.Core.Ready() != nil { // A HALT may be among what Discord has yet to tell.
		return err
	}
	open, err := d.ledger.open(ctx)
	if err != nil {
		return err
	}
	room, stuck := maxOpen-len(open), map[string]error{}
	for _, g := range waiting {
		if stuck[g.profile] == nil && room > 0 {
			stuck[g.profile] = d.dispatchOne(ctx, g)
			room--
			if failure := stuck[g.profile]; !errors.Is(failure, work.ErrHalted) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// dispatchOne leaves a labelling waiting if it fails: a HALT ends, and settings get mended.
func (d *dispatcher) dispatchOne(ctx context.Context, g labelling) error {
	set, spec := d.Settings(), runSpec{repo: g.repo, issue: g.issue}
	profile := set.Get(g.profile)
	switch {
	case slices.Contains(set.Off(), g.profile):
		return fmt.Errorf("%s waits for the profile %s, which is off", spec.target(), g.profile)
	case listed(profile, g.repo) == "":
		return d.decline(ctx, g, "its pipeline no longer runs for that repository")
	case homeChannel(profile) == "":
		return fmt.Errorf("%s waits for a place in Discord; set PIPELINE_CHANNEL", spec.target())
	}
	in, err := d.Channel(homeChannel(profile))
	if err != nil {
		return fmt.Errorf("PIPELINE_CHANNEL: %w", err)
	}
	if !g.allowed {
		if err := d.pacer.do(func() (err error) { g.allowed, err = d.vet(ctx, profile, in, g); return err }); err != nil || !g.allowed {
			return err
		}
	}
	by := chat.Author{Kind: chat.Event, Name: g.By + " on GitHub"}
	if err := d.Core.Submit(ctx, spec.trigger(g.key, profile.ID, in, by)); err != nil {
		return err
	}
	return d.ledger.move(ctx, g, "submitted")
}

// vet finds out, and records, whether the one who labelled counts. Being able
// to label proves nothing: an issue template does it for any stranger.
func (d *dispatcher) vet(ctx context.Context, profile *profiles.Profile, in chat.Channel, g labelling) (allowed bool, _ error) {
	if excluded(profile, g.By) {
		return false, d.decline(ctx, g, "PIPELINE_GITHUB_USERS does not have them")
	}
	if keyUsers.Get(profile.Settings) != nil {
		return true, d.ledger.move(ctx, g, "allowed")
	}
	client, err := github.New(d.account(profile))
	if err == nil {
		allowed, err = client.CanWrite(ctx, g.repo, g.By)
	}
	switch {
	case github.IsRefusal(err):
		why := "Postern could not " + secret.RedactLine(err.Error(), d.Settings().Secrets()) + ", or list them in PIPELINE_GITHUB_USERS"
		text := fmt.Sprintf("⚠️ The label on %s#%d starts no run: %s. Then put the label on again.", g.repo, g.issue, why)
		return false, cmp.Or(d.Core.Notify(ctx, chat.Post{Channel: in, Text: markdown.Escape(text)}, "unvetted/"+in.ID.String()), d.decline(ctx, g, why))
	case err != nil:
		return false, err
	case !allowed:
		return false, d.decline(ctx, g, "they have no write access")
	}
	return true, d.ledger.move(ctx, g, "allowed")
}

func (d *dispatcher) decline(ctx context.Context, g labelling, why string) error {
	d.Log.Warn("a label starts no run", "repo", g.repo, "issue", g.issue, "by", g.By, "why", why)
	return d.ledger.move(ctx, g, "declined")
}
