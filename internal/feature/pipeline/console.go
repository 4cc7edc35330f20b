package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/control"
)

// endedRuns is how many runs the console shows besides the open ones.
const endedRuns = 5

// ConsoleItems describes the open and the latest runs.
func (p *Pipeline) ConsoleItems(ctx context.Context) (items []control.Item, _ error) {
	runs, err := p.recentRuns(ctx, endedRuns)
	for _, r := range runs {
		item := control.Item{
			Name: fmt.Sprint("Run ", r.Number), Text: r.Title, Facts: []string{r.target(), r.Asker},
			State: string(r.State), Time: slices.MaxFunc([]time.Time{r.Created, r.Started, r.Ended}, time.Time.Compare),
		}
		if !r.Succeeded() {
			item.Detail = r.Detail
		}
		items = append(items, item)
	}
	return items, err
}
