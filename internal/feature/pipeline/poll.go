package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/feature/pipeline/db"
	"postern/internal/github"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/profiles"
)

const (
	// pollCheckEvery is how often the poller looks for a repository that is due.
	pollCheckEvery = time.Second
	// clockSkew is how far two clocks may differ without either being wrong.
	clockSkew = 5 * time.Minute
)

// A poller asks GitHub for the label events that webhooks miss. What it keeps in
// memory only saves requests.
type poller struct {
	*Pipeline
	states map[pollKey]*pollState
}

// pollKey is a list of issues on GitHub. New settings make a new key.
type pollKey struct {
	profile string
	account github.Account
	repo    github.Repo
	label   string
}

func (k pollKey) task() string { return fmt.Sprintf("poll %s for %s", k.repo, k.profile) }

type pollState struct {
	polled time.Time
	etag   string            // Of the last list whose issues were all handled.
	seen   map[int]time.Time // For each handled issue, its Updated time then.
}

func (p *poller) pollDue(ctx context.Context) error {
	states := map[pollKey]*pollState{}
	for _, profile := range pipelines(p.Settings()) {
		if keyPoll.Get(profile.Settings) > 0 {
			p.pollProfile(ctx, profile, states)
		}
	}
	for key := range p.states {
		if states[key] == nil {
			p.Tasks.Warn(key.task(), nil)
		}
	}
	p.states = states
	return nil
}

func (p *poller) pollProfile(ctx context.Context, profile *profiles.Profile, states map[pollKey]*pollState) {
	for _, repo := range Repos(profile) {
		key := pollKey{profile.ID, p.account(profile), repo, keyLabel.Get(profile.Settings)}
		state := p.states[key]
		if state == nil {
			state = &pollState{seen: map[int]time.Time{}}
		}
		if states[key] = state; time.Since(state.polled) >= keyPoll.Get(profile.Settings) {
			state.polled = time.Now()
			if err := p.poll(ctx, key, state); ctx.Err() == nil {
				p.Tasks.Warn(key.task(), err)
			}
		}
	}
}

func (p *poller) poll(ctx context.Context, key pollKey, state *pollState) error {
	client, err := p.gitHub.For(key.account)
	if err != nil {
		return err
	}
	list, err := client.Labelled(ctx, key.repo, key.label, state.etag)
	issues, etag := list.Issues, list.ETag
	if err != nil || etag == state.etag && etag != "" {
		return err
	}
	cut, err := p.cutoffOf(ctx, key, list.At)
	if err != nil {
		return err
	}
	seen := map[int]time.Time{}
	for _, issue := range slices.Backward(issues) {
		if issue.Updated.After(cut.since) && !issue.Updated.Equal(state.seen[issue.Number]) {
			if found, err := p.storeLastLabelEvent(ctx, client, key, issue, cut); err != nil {
				return err
			} else if !found {
				etag = "" // GitHub's lists lag behind each other, so ask again.
				continue
			}
		}
		state.seen[issue.Number], seen[issue.Number] = issue.Updated, issue.Updated
	}
	if cut.first && len(issues) > 0 {
		p.Log.Warn("the first poll starts no run for an issue that has the label already; put it on again to start one", "repo", key.repo, "issues", len(issues))
	}
	if cut.first {
		err = p.tables.update(ctx, func(q *db.Queries) (int64, error) {
			return q.SetPollCutoff(ctx, key.profile, key.repo, key.label, column.MillisOf(cut.since))
		})
	}
	if err == nil {
		state.etag, state.seen = etag, seen
	}
	return err
}

// A cutoff separates old label events from new. Events up to since are old.
// The first poll marks as old the later ones that it finds, so since need not be exact.
type cutoff struct {
	since time.Time
	first bool
}

// cutoffOf takes now from GitHub's clock, since a cutoff by a wrong one would hide labels.
func (p *poller) cutoffOf(ctx context.Context, key pollKey, now time.Time) (cutoff, error) {
	since, err := read(ctx, p.tables, func(q *db.Queries) (column.Millis, error) { return q.PollCutoff(ctx, key.profile, key.repo, key.label) })
	// An older Postern stored the cutoff by its own clock.
	future := since.Time().After(now.Add(clockSkew))
	if future {
		p.Log.Warn("the first poll is dated in the future, so the clock was wrong; polling starts afresh", "repo", key.repo, "dated", since.Time())
	}
	if future || errors.Is(err, record.ErrNotFound) {
		return cutoff{since: now.Add(-clockSkew), first: true}, nil
	}
	return cutoff{since: since.Time()}, err
}

// storeLastLabelEvent stores an issue's last label event, and reports whether GitHub lists one.
func (p *poller) storeLastLabelEvent(ctx context.Context, client *github.Client, key pollKey, issue github.Issue, cut cutoff) (bool, error) {
	last, err := client.LastLabelEvent(ctx, key.repo, issue.Number, key.label)
	if err == nil && last.At.After(cut.since) {
		event := labelEvent{LabelEvent: last, profile: key.profile, repo: key.repo, issue: issue, state: eventHeard}
		if cut.first {
			event.state = eventOld
		}
		_, err = p.tables.addLabelEvent(ctx, event)
	}
	return last.ID != 0, err
}
