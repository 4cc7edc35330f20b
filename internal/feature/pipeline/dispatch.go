package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/github"
	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

// excluded reports whether PIPELINE_GITHUB_USERS is set, and leaves a login out.
func excluded(p *profiles.Profile, login string) bool {
	users := keyUsers.Get(p.Settings)
	return users != nil && !slices.Contains(users, strings.ToLower(login))
}

// A dispatcher turns stored label events into triggers, oldest first.
type dispatcher struct {
	*Pipeline
	cooldown cooldown
}

func (d *dispatcher) dispatch(ctx context.Context) error {
	waiting, err := d.tables.waitingLabelEvents(ctx)
	if err != nil || len(waiting) == 0 || d.Core.Ready() != nil { // Until then, a HALT may lie unread in Discord.
		return err
	}
	open, err := d.tables.open(ctx)
	if err != nil {
		return err
	}
	room, blocked := maxOpen-len(open), map[string]error{}
	for _, event := range waiting {
		if blocked[event.Profile] == nil && room > 0 {
			blocked[event.Profile] = d.dispatchOne(ctx, event)
			room--
			if failure := blocked[event.Profile]; !errors.Is(failure, work.ErrHalted) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// dispatchOne leaves an event waiting if it fails: a HALT ends, and settings get mended.
func (d *dispatcher) dispatchOne(ctx context.Context, event waitingEvent) error {
	set, spec := d.Settings(), runSpec{repo: event.Repo, issue: event.Issue}
	profile := set.Get(event.Profile)
	switch {
	case slices.Contains(set.Off(), event.Profile):
		return fmt.Errorf("%s waits for the profile %s, which is off", spec.target(), event.Profile)
	case listedRepo(profile, event.Repo) == "":
		return d.decline(ctx, event, "its pipeline no longer runs for that repository")
	case homeChannel(profile) == "":
		return fmt.Errorf("%s waits for a place in Discord; set PIPELINE_CHANNEL", spec.target())
	}
	in, err := d.Channel(homeChannel(profile))
	if err != nil {
		return fmt.Errorf("PIPELINE_CHANNEL: %w", err)
	}
	if event.State != eventAllowed {
		var allowed bool
		if err := d.cooldown.do(func() (err error) { allowed, err = d.authorize(ctx, profile, in, event); return err }); err != nil || !allowed {
			return err
		}
	}
	by := chat.Author{Kind: chat.Event, Name: event.Login + " on GitHub"}
	if err := d.Core.Submit(ctx, spec.trigger(event.Key, profile.ID, in, by)); err != nil {
		return err
	}
	return d.tables.setLabelState(ctx, event, eventSubmitted)
}

// authorize finds out, and records, whether whoever put the label on may start a run.
// Being able to label proves nothing: an issue template does it for any stranger.
func (d *dispatcher) authorize(ctx context.Context, profile *profiles.Profile, in chat.Channel, event waitingEvent) (allowed bool, _ error) {
	if excluded(profile, event.Login) {
		return false, d.decline(ctx, event, "PIPELINE_GITHUB_USERS does not have them")
	}
	if keyUsers.Get(profile.Settings) != nil {
		return true, d.tables.setLabelState(ctx, event, eventAllowed)
	}
	client, err := github.New(d.account(profile))
	if err == nil {
		allowed, err = client.CanWrite(ctx, event.Repo, event.Login)
	}
	switch {
	case github.IsRefusal(err):
		why := "Postern could not " + d.cause(err) + ", or list them in PIPELINE_GITHUB_USERS"
		text := fmt.Sprintf("⚠️ The label on %s#%d starts no run: %s. Then put the label on again.", event.Repo, event.Issue, why)
		return false, cmp.Or(d.Core.Notify(ctx, chat.Post{Channel: in, Text: markdown.Escape(text)}, "unvetted/"+in.ID.String()), d.decline(ctx, event, why))
	case err != nil:
		return false, err
	case !allowed:
		return false, d.decline(ctx, event, "they have no write access")
	}
	return true, d.tables.setLabelState(ctx, event, eventAllowed)
}

func (d *dispatcher) decline(ctx context.Context, event waitingEvent, why string) error {
	d.Log.Warn("a label starts no run", "repo", event.Repo, "issue", event.Issue, "by", event.Login, "why", why)
	return d.tables.setLabelState(ctx, event, eventDeclined)
}
