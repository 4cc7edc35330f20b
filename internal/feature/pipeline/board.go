package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/markdown"
)

// endedOnBoard is how many of the runs that have ended a list shows.
const endedOnBoard = 5

// A board keeps one message up to date in each PIPELINE_QUEUE_CHANNEL.
type board struct {
	*Pipeline
	shown map[chat.ID]string
}

func (b *board) refresh(ctx context.Context) (err error) {
	if b.Core.Ready() != nil {
		return nil //nolint:nilerr // Channels have no names yet, and the status says so.
	}
	owners := map[chat.Channel][]string{}
	for _, p := range pipelines(b.Settings()) {
		if name := keyQueueChannel.Get(p.Settings); name != "" {
			in, unknown := b.Channel(name)
			if err = errors.Join(err, unknown); unknown == nil {
				owners[in] = append(owners[in], p.ID)
			}
		}
	}
	shown := map[chat.ID]string{}
	for in, ids := range owners {
		text, failed := b.list(ctx, func(profile string) bool { return slices.Contains(ids, profile) })
		if failed == nil && text != b.shown[in.ID] {
			failed = b.Core.Notify(ctx, chat.Post{Channel: in, Text: text}, "board/"+in.ID.String())
		}
		if err = errors.Join(err, failed); failed == nil {
			shown[in.ID] = text
		}
	}
	b.shown = shown
	return err
}

// list returns the queue of some profiles as one message. Discord keeps its times current.
func (p *Pipeline) list(ctx context.Context, of func(profile string) bool) (string, error) {
	runs, err := p.tables.recent(ctx, endedOnBoard)
	runs = slices.DeleteFunc(runs, func(r Run) bool { return !of(r.Profile) })
	count := map[State]int{}
	for _, r := range runs {
		count[r.State]++
	}
	var text strings.Builder
	fmt.Fprintf(&text, "**Runs:** %d running, %d queued", count[running], count[queued])
	for i, r := range runs {
		line := boardLine(r)
		if text.Len()+len(line) > chat.MaxText-50 {
			fmt.Fprintf(&text, "\n-# And %d more.", len(runs)-i)
			break
		}
		text.WriteString(line)
	}
	return text.String(), err
}

func boardLine(r Run) string {
	status := r.status()
	if r.State == running {
		status = fmt.Sprintf("started <t:%d:R>", r.Started.Unix())
	}
	line := fmt.Sprintf("\n%s **%d** %s · %s", stateEmoji[r.State], r.Number, markdown.Escape(r.target()+" "+markdown.Clip(r.Title, 40)), status)
	if r.thread.ID != 0 {
		line += " · <#" + r.thread.ID.String() + ">"
	}
	return line
}
