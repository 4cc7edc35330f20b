package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/work"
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

// Retry does what the Retry button in a run's thread does, once, for an operator
// who is not in Discord. by says where the operator is, as in "the console".
func (p *Pipeline) Retry(ctx context.Context, number int, by string) error {
	r, err := p.tables.run(ctx, number)
	if err != nil {
		return err
	}
	spec, err := p.retrySpec(ctx, r)
	if err != nil {
		return err
	}
	trigger := spec.trigger(work.RetryKey(r.turn), r.Profile, r.thread, chat.Author{Kind: chat.Job, Name: by})
	trigger.Quiet = r.thread.ID == 0
	return p.Core.Submit(ctx, trigger)
}

func (r Run) item() control.Item {
	item := control.Item{
		Name: fmt.Sprint("Run ", r.Number), Text: r.Title, Facts: []string{r.target(), r.Asker},
		State: string(r.State), Time: slices.MaxFunc([]time.Time{r.Created, r.Started, r.Ended}, time.Time.Compare),
		Failed: slices.Contains([]State{runner.Failed, runner.TimedOut, runner.Lost}, r.State),
		Turn:   r.turn,
	}
	if r.launched {
		item.Remedy.Advice = fmt.Sprintf("`postern runs follow %d` prints its log.", r.Number)
	}
	if !r.lacksBranch() {
		item.Remedy.Buttons = []control.Button{{Label: "Retry", Press: control.Press{Name: control.RetryRunButton, Arg: strconv.Itoa(r.Number)}}}
	}
	if r.Node != "" {
		item.Facts = append(item.Facts, r.Node)
	}
	if !r.Succeeded() {
		item.Detail = r.Detail
	}
	return item
}
