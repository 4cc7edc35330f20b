package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"postern/internal/control"
)

// History describes to the digest the open runs, and those that ended in a period.
func (p *Pipeline) History(ctx context.Context, since, until time.Time) (items []control.Item, _ error) {
	runs, err := p.recentRuns(ctx, -1)
	latest := make(map[string]int)
	for _, r := range runs {
		latest[r.work()] = max(latest[r.work()], r.Number)
	}
	for _, r := range runs {
		if !r.Open() && (r.Ended.Before(since) || !r.Ended.Before(until)) {
			continue
		}
		item := r.item()
		item.Link, item.Superseded = r.thread.Link(0), latest[r.work()] > r.Number
		items = append(items, item)
	}
	return items, err
}

// work is the same for a run and its retries: its pull request or issue, or else its task's title.
func (r Run) work() string {
	if number := cmp.Or(r.Pull, r.Issue); number != 0 {
		return fmt.Sprint(r.Profile, " ", r.Repo, "#", number)
	}
	return fmt.Sprint(r.Profile, " ", r.Repo, " ", r.Title)
}
