package council

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/markdown"
	"postern/internal/panics"
	"postern/internal/work"
)

// firstReminder is when a step first says whom it still waits for. It says so
// again each time that the wait has doubled.
const firstReminder = 15 * time.Second

// inParallel calls take for all the members at once, and keeps one post up to date
// with the members that the step still waits for.
func inParallel(ctx context.Context, h work.Host, step string, members []*Member, take func(context.Context, *Member) error) error {
	if len(members) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	say := func(note string) error {
		return h.Post(ctx, work.PostRequest{Key: step, Text: markdown.Escape(step + ": " + names(members) + note)})
	}
	if err := say(""); err != nil {
		return err
	}
	finished := make(chan *Member, len(members))
	for _, member := range members {
		group.Go(func() error {
			defer func() { finished <- member }()
			return panics.Catch(func() error { return take(ctx, member) })
		})
	}
	group.Go(func() error {
		return panics.Catch(func() error { return remind(slices.Clone(members), finished, say) })
	})
	return group.Wait()
}

// remind says who is slow, until all have finished.
func remind(waiting []*Member, finished <-chan *Member, say func(note string) error) error {
	began, due := time.Now(), firstReminder
	for len(waiting) > 0 {
		select {
		case member := <-finished:
			waiting = slices.DeleteFunc(waiting, func(s *Member) bool { return s == member })
		case <-time.After(due - time.Since(began)):
			if err := say(fmt.Sprintf(" (still waiting for %s after %s)", names(waiting), due)); err != nil {
				return err
			}
			due *= 2
		}
	}
	if due == firstReminder {
		return nil
	}
	return say(fmt.Sprintf(" (ended after %s)", time.Since(began).Round(time.Second)))
}

func names(members []*Member) string {
	var names []string
	for _, member := range members {
		names = append(names, member.Name)
	}
	return strings.Join(names, ", ")
}
