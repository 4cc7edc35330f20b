package jobs

import (
	"context"
	"errors"
	"slices"

	"postern/internal/control"
	"postern/internal/rpc"
	"postern/internal/work"
)

// AddChecks has `postern doctor` repeat what the scheduler has found in the
// jobs' files and scripts, and look for the channels that the jobs deliver to.
func AddChecks(ctx context.Context, l *control.Checklist) error {
	var list List
	err := l.Query(ctx, func(gateway rpc.Caller) (err error) {
		list, err = AskList.Call(ctx, gateway, struct{}{})
		return err
	})
	add := func(text string, err error) {
		l.Checks = append(l.Checks, control.Check{Topic: "Jobs", Run: func(context.Context) (string, error) { return text, err }})
	}
	for _, warning := range list.Warnings {
		add("", errors.New(warning))
	}
	if len(list.Warnings) == 0 && slices.ContainsFunc(list.Jobs, func(e Entry) bool { return e.Version != 0 }) {
		add("every job loads, and every script is in place", nil)
	}
	for _, job := range list.Jobs {
		if !job.Next.IsZero() {
			l.AddTargets("the job "+job.Name, slices.DeleteFunc(job.Deliver, func(to work.Target) bool { return to == here }))
		}
	}
	return err
}
