package pipeline

import (
	"context"
	"time"

	"postern/internal/control"
)

// History describes to the digest the open runs, and those that ended in a period.
func (p *Pipeline) History(ctx context.Context, since, until time.Time) (items []control.Item, _ error) {
	runs, err := p.recentRuns(ctx, -1)
	for _, r := range runs {
		if !r.Open() && (r.Ended.Before(since) || !r.Ended.Before(until)) {
			continue
		}
		item := r.item()
		item.Link = r.thread.Link(0)
		items = append(items, item)
	}
	return items, err
}
