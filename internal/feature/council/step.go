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

// together takes a step for all the seats at once, and keeps a remark up to date
// with those that it waits for.
func together(ctx context.Context, f floor, step string, seats []*Seat, take func(context.Context, *Seat) error) error {
	if len(seats) == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	say := func(note string) error {
		return f.Post(ctx, work.PostRequest{Key: step, Text: markdown.Escape(step + ": " + names(seats) + note)})
	}
	if err := say(""); err != nil {
		return err
	}
	finished := make(chan *Seat, len(seats))
	for _, seat := range seats {
		group.Go(func() error {
			defer func() { finished <- seat }()
			return panics.Catch(func() error { return take(ctx, seat) })
		})
	}
	group.Go(func() error {
		return panics.Catch(func() error { return remind(slices.Clone(seats), finished, say) })
	})
	return group.Wait()
}

// remind says who is slow, until all have finished.
func remind(waiting []*Seat, finished <-chan *Seat, say func(note string) error) error {
	began, due := time.Now(), firstReminder
	for len(waiting) > 0 {
		select {
		case seat := <-finished:
			waiting = slices.DeleteFunc(waiting, func(s *Seat) bool { return s == seat })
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

func names(seats []*Seat) string {
	var names []string
	for _, seat := range seats {
		names = append(names, seat.Name)
	}
	return strings.Join(names, ", ")
}
