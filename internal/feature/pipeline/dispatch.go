package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/github"
	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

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
	}
	in, err := d.homeOf(profile, spec)
	if err != nil {
		return err
	}
	if event.State != eventAllowed {
		var allowed bool
		if err := d.cooldown.do(func() (err error) { allowed, err = d.authorize(ctx, profile, in, event); return err }); err != nil || !allowed {
			return err
		}
	}
	if err := d.Core.Submit(ctx, spec.trigger(event.Key, profile.ID, in, authorOf(event.Login))); err != nil {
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
	reader, err := d.newRepoReader(profile, event.Repo)
	if err == nil {
		allowed, err = reader.counts(ctx, event.Login)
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

func authorOf(login string) chat.Author {
	return chat.Author{Kind: chat.Event, Name: login + " on GitHub"}
}

// homeOf returns the channel for a run that nobody in Discord has asked for.
func (p *Pipeline) homeOf(profile *profiles.Profile, spec runSpec) (chat.Channel, error) {
	if homeChannel(profile) == "" {
		return chat.Channel{}, fmt.Errorf("%s waits for a place in Discord; set PIPELINE_CHANNEL", spec.target())
	}
	in, err := p.Channel(homeChannel(profile))
	if err != nil {
		return in, fmt.Errorf("PIPELINE_CHANNEL: %w", err)
	}
	return in, nil
}

// dispatchFeedback asks for one run on each pull request that has feedback waiting.
func (p *Pipeline) dispatchFeedback(ctx context.Context) error {
	waiting, err := read(ctx, p.tables, func(q *db.Queries) ([]db.WaitingFeedbackRow, error) { return q.WaitingFeedback(ctx) })
	if err != nil || len(waiting) == 0 || p.Core.Ready() != nil {
		return err
	}
	open, err := p.tables.open(ctx)
	if err != nil {
		return err
	}
	byPull := map[pullKey][]db.WaitingFeedbackRow{}
	for _, f := range waiting {
		if key := (pullKey{f.Profile, f.Repo, f.Pull}); byPull[key] != nil || len(open)+len(byPull) < maxOpen {
			byPull[key] = append(byPull[key], f)
		}
	}
	for pull, feedback := range byPull {
		if failure := p.submitContinuation(ctx, pull, feedback); !errors.Is(failure, work.ErrHalted) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// submitContinuation leaves the feedback waiting if it fails.
func (p *Pipeline) submitContinuation(ctx context.Context, pull pullKey, feedback []db.WaitingFeedbackRow) error {
	profile, spec := p.Settings().Get(pull.profile), runSpec{repo: pull.repo, issue: pull.number}
	if listedRepo(profile, pull.repo) == "" {
		return fmt.Errorf("%s waits for the profile %s, which is off or no longer runs for that repository", pull, pull.profile)
	}
	last, err := p.tables.lastRunOn(ctx, pull)
	in := last.thread
	if err == nil && in.ID == 0 {
		in, err = p.homeOf(profile, spec)
	}
	if err != nil {
		return err
	}
	newest := feedback[len(feedback)-1]
	key := fmt.Sprintf("feedback/%s/%s/%s", pull.profile, pull, newest.Item)
	if err := p.Core.Submit(ctx, spec.trigger(key, profile.ID, in, authorOf(newest.Login))); err != nil {
		return err
	}
	return p.tables.update(ctx, func(q *db.Queries) (rows int64, err error) {
		for _, f := range feedback {
			if rows, err = q.EndFeedbackWait(ctx, f.Profile, f.Repo, f.Pull, f.Item); err != nil {
				break
			}
		}
		return rows, err
	})
}
