package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/github"
	"postern/internal/store"
	"postern/profiles"
)

const (
	// pollStep is how often the poller looks for a repository that is due.
	pollStep = time.Second
	// clockSkew is how far ahead of GitHub's clock ours may be.
	clockSkew = 5 * time.Minute
)

// A poller asks GitHub for the labellings that webhooks miss. What it keeps in
// memory only saves requests.
type poller struct {
	*Pipeline
	watches map[watched]*watch
}

// watched is a list of issues on GitHub. With other settings it is another.
type watched struct {
	profile string
	account github.Account
	repo    github.Repo
	label   string
}

func (w watched) task() string { return fmt.Sprintf("poll %s for %s", w.repo, w.profile) }

type watch struct {
	polled time.Time
	etag   string            // Of the last list that was dealt with in full.
	seen   map[int]time.Time // When each issue had last changed, as it was dealt with.
}

func (p *poller) pollDue(ctx context.Context) error {
	watches := map[watched]*watch{}
	for _, profile := range pipelines(p.Settings()) {
		if keyPoll.Get(profile.Settings) > 0 {
			p.pollProfile(ctx, profile, watches)
		}
	}
	for list := range p.watches {
		if watches[list] == nil {
			p.trouble(list.task(), nil)
		}
	}
	p.watches = watches
	return nil
}

func (p *poller) pollProfile(ctx context.Context, profile *profiles.Profile, watches map[watched]*watch) {
	for _, repo := range Repos(profile) {
		list := watched{profile.ID, p.account(profile), repo, keyLabel.Get(profile.Settings)}
		w := p.watches[list]
		if w == nil {
			w = &watch{seen: map[int]time.Time{}}
		}
		if watches[list] = w; time.Since(w.polled) >= keyPoll.Get(profile.Settings) {
			w.polled = time.Now()
			if err := p.poll(ctx, list, w); ctx.Err() == nil {
				p.trouble(list.task(), err)
			}
		}
	}
}

func (p *poller) poll(ctx context.Context, list watched, w *watch) error {
	client, err := github.New(list.account)
	if err != nil {
		return err
	}
	issues, etag, err := client.Labelled(ctx, list.repo, list.label, w.etag)
	if err != nil || etag == w.etag && etag != "" {
		return err
	}
	h, err := p.horizonOf(ctx, list)
	if err != nil {
		return err
	}
	still := map[int]time.Time{}
	for _, issue := range slices.Backward(issues) {
		if issue.Updated.After(h.since) && !issue.Updated.Equal(w.seen[issue.Number]) {
			if found, err := p.inspect(ctx, client, list, issue, h); err != nil {
				return err
			} else if !found {
				etag = "" // GitHub's lists lag behind each other, so ask again.
				continue
			}
		}
		w.seen[issue.Number], still[issue.Number] = issue.Updated, issue.Updated
	}
	if h.first && len(issues) > 0 {
		p.Log.Warn("the first poll starts no run for an issue that has the label already; put it on again to start one", "repo", list.repo, "issues", len(issues))
	}
	if _, err = p.ledger.write(ctx, "INSERT OR IGNORE INTO first_polls VALUES (?, ?, ?, ?)", list.profile, list.repo, list.label, store.Millis(&h.since)); err == nil {
		w.etag, w.seen = etag, still
	}
	return err
}

// A horizon parts old labellings from new. Those up to a time are old, and the
// very first poll marks the later ones that it finds, so no clock need be exact.
type horizon struct {
	since time.Time
	first bool
}

func (p *poller) horizonOf(ctx context.Context, list watched) (horizon, error) {
	h, err := readOne(ctx, p.ledger, func(h *horizon) []any { return []any{store.Millis(&h.since)} },
		"SELECT at FROM first_polls WHERE profile = ? AND repo = ? AND label = ?", list.profile, list.repo, list.label)
	if h.since.IsZero() {
		h = horizon{since: time.Now().Add(-clockSkew), first: true}
	}
	return h, err
}

// inspect stores an issue's last labelling, and reports whether GitHub lists one.
func (p *poller) inspect(ctx context.Context, client *github.Client, list watched, issue github.Issue, h horizon) (bool, error) {
	last, err := client.LastLabelling(ctx, list.repo, issue.Number, list.label)
	if err == nil && last.At.After(h.since) {
		g := labelling{Labelling: last, profile: list.profile, repo: list.repo, issue: issue.Number, old: h.first}
		_, err = p.ledger.hear(ctx, g, briefOf(issue))
	}
	return last.ID != 0, err
}
