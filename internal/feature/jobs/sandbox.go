package jobs

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/rpc"
	"postern/internal/sandbox/page"
	"postern/profiles"
)

func (s *Scheduler) inSandbox() bool { return s.SandboxDir != "" }

// sandboxPath returns where a sandbox writes an agent's job. Only the sandbox's database knows the
// job's owner, so a real gateway that found the file in the home would run it as an operator's.
func (s *Scheduler) sandboxPath(name string) string {
	return filepath.Join(s.SandboxDir, jobsDir, name+extension)
}

// addSandboxJobs adds to the names of a profile's jobs those that its agent has written in a sandbox.
func (s *Scheduler) addSandboxJobs(p *profiles.Profile, names []string) []string {
	if !s.inSandbox() {
		return names
	}
	files, _ := fs.Glob(os.DirFS(filepath.Join(s.SandboxDir, jobsDir, p.ID)), "*"+extension) // The pattern is well formed.
	for _, file := range files {
		if name := p.ID + "/" + strings.TrimSuffix(file, extension); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// SandboxJobs lists and starts jobs for the sandbox's page.
type SandboxJobs struct{ Gateway rpc.Caller }

// Jobs returns the jobs that can be started.
func (s SandboxJobs) Jobs(ctx context.Context) (shown []page.Job, warnings []string, _ error) {
	list, err := AskList.Call(ctx, s.Gateway, struct{}{})
	for _, e := range list.Jobs {
		if item := e.item(); e.Version != 0 {
			shown = append(shown, page.Job{
				Name: e.Name, Schedule: e.Schedule, Next: e.Next, Reminder: e.Reminder,
				State: item.State, Detail: item.Detail, Running: item.State == string(Running),
			})
		}
	}
	return shown, list.Warnings, err
}

// Run starts a job.
func (s SandboxJobs) Run(ctx context.Context, job string) error {
	_, err := Start.Call(ctx, s.Gateway, job)
	return err
}
