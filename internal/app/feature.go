package app

import (
	"context"

	"postern/internal/control"
	"postern/internal/feature/botport"
	"postern/internal/feature/council"
	"postern/internal/feature/delivery"
	"postern/internal/feature/jobs"
	"postern/internal/feature/pipeline"
	"postern/internal/feature/worktrees"
	"postern/internal/supervisor"
)

// A feature is a package that works through the core, with keys, commands and
// tables of its own. To add one, write a file like jobs.go and list it below.
type feature struct {
	// add builds the feature, once the core and the edges exist. It gives in.parts
	// what must run or be asked, and registers commands, routes and workers.
	add func(in *instance)
	// checks, if set, adds to `postern doctor`, in that command's own process.
	checks func(context.Context, *control.Checklist) error
}

var features = []feature{
	{add: (*instance).addPort, checks: botport.AddChecks},
	{add: (*instance).addJobs, checks: jobs.AddChecks},
	{add: (*instance).addDelivery, checks: delivery.AddChecks},
	{add: (*instance).addPipeline, checks: pipeline.AddChecks},
	{add: (*instance).addCouncil, checks: council.AddChecks},
	{add: (*instance).addTeamwork},
	{add: (*instance).addUsage},
	{add: (*instance).addWorktrees, checks: worktrees.AddChecks},
	{add: (*instance).addNodes, checks: control.AddNodeChecks},
	{add: (*instance).addConsole}, // This and the digest come after the features whose items they show.
	{add: (*instance).addDigest},
	{add: (*instance).addConfinement},
	{add: (*instance).addDoctor},
	{add: (*instance).addMonitor},
}

func (in *instance) newTasks(part string) *supervisor.Tasks {
	return &supervisor.Tasks{Part: part, Settings: in.settings.Load, Log: in.Log, Panics: in.panics}
}
