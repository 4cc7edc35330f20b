package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/control"
	"postern/internal/feature/pipeline/runner"
)

// endedRuns is how many runs the console shows besides the open ones.
const endedRuns = 5

// ConsoleItems describes the open and the latest runs.
func (p *Pipeline) ConsoleItems(ctx context.Context) (items []control.Item, _ error) {
	runs, err := p.recentRuns(ctx, endedRuns)
	for _, r := range runs {
		items = append(items, r.item())
	}
	return items, err
}

// ItemOfTurn describes the run that a turn has made, or returns record.ErrNotFound.
func (p *Pipeline) ItemOfTurn(ctx context.Context, turn string) (control.Item, error) {
	r, err := p.tables.runOf(ctx, turn)
	return r.item(), err
}

func (r Run) item() control.Item {
	item := control.Item{
		Name: fmt.Sprint("Run ", r.Number), Text: r.Title, Facts: []string{r.target(), r.Asker},
		State: string(r.State), Time: slices.MaxFunc([]time.Time{r.Created, r.Started, r.Ended}, time.Time.Compare),
		Failed: slices.Contains([]State{runner.Failed, runner.TimedOut, runner.Lost}, r.State),
	}
	if r.Node != "" {
		item.Facts = append(item.Facts, r.Node)
	}
	if !r.Succeeded() {
		item.Detail = r.Detail
	}
	return item
}
