package jobs

import (
	"context"

	"postern/internal/rpc"
	"postern/internal/sandbox/page"
)

// SandboxJobs lists and starts jobs for the sandbox's page.
type SandboxJobs struct{ Gateway rpc.Caller }

// Jobs returns the jobs that can be started.
func (s SandboxJobs) Jobs(ctx context.Context) (shown []page.Job, warnings []string, _ error) {
	list, err := AskList.Call(ctx, s.Gateway, struct{}{})
	for _, e := range list.Jobs {
		j := page.Job{Name: e.Name, Schedule: e.Schedule}
		if e.Last != nil {
			j.Last, j.Running = e.Last.Summary(), e.Last.State == Running
		}
		if e.Version != 0 {
			shown = append(shown, j)
		}
	}
	return shown, list.Warnings, err
}

// Run starts a job.
func (s SandboxJobs) Run(ctx context.Context, job string) error {
	_, err := Start.Call(ctx, s.Gateway, job)
	return err
}
