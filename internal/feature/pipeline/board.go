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

const (
	// endedOnBoard is how many of the runs that have ended a list shows.
	endedOnBoard = 5
	// buttonsOnBoard is Discord's limit for a message.
	buttonsOnBoard = 25
)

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
		post, failed := b.list(ctx, func(profile string) bool { return slices.Contains(ids, profile) })
		if post.Channel = in; failed == nil && post.Text != b.shown[in.ID] {
			failed = b.Core.Notify(ctx, post, "board/"+in.ID.String())
		}
		if err = errors.Join(err, failed); failed == nil {
			shown[in.ID] = post.Text
		}
	}
	b.shown = shown
	return err
}

// list returns the queue of some profiles as one message. Discord keeps its times current.
func (p *Pipeline) list(ctx context.Context, of func(profile string) bool) (post chat.Post, _ error) {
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
		button := chat.Button{Label: runSpec{repo: r.Repo, issue: r.Pull}.target(), URL: r.PullURL}
		if r.Pull != 0 && len(post.Buttons) < buttonsOnBoard && !slices.Contains(post.Buttons, button) {
			post.Buttons = append(post.Buttons, button)
		}
	}
	post.Text = text.String()
	return post, err
}

func boardLine(r Run) string {
	status := r.status()
	if r.State == running {
		status = fmt.Sprintf("started <t:%d:R>%s", r.Started.Unix(), r.where())
	}
	line := fmt.Sprintf("\n%s **%d** %s · %s", stateEmoji[r.State], r.Number, markdown.Escape(r.target()+" "+markdown.Clip(r.Title, 40)), status)
	if r.Pull != 0 && r.Continues == 0 {
		line += fmt.Sprint(" · pull request #", r.Pull)
	}
	if r.thread.ID != 0 {
		line += " · <#" + r.thread.ID.String() + ">"
	}
	return line
}
