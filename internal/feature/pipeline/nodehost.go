package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"postern/internal/agentkey"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/node/remote"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// jobName matches what Run.job returns. On a node the name comes from the gateway, and becomes a folder's.
var jobName = regexp.MustCompile(`^\d+-\d{8}-\d{6}$`)

// A NodeHost is the pipeline on a node: it does the gateway's runs with the commands of
// the node's own profiles. Any goroutine may use it.
type NodeHost struct {
	Jobs     runner.Local
	Settings func() *profiles.Set
	Keys     *agentkey.Keys
	Meter    work.Meter
	// Adopt is nodehost.Host's.
	Adopt func(ctx context.Context, job *remote.Job, profile string) (release func())
	Log   *slog.Logger
}

// Handler returns the handler for KindRun.
func (h *NodeHost) Handler() remote.Handler { return remote.Handler{Run: h.run, Resumable: true} }

func (h *NodeHost) run(ctx context.Context, job *remote.Job) (any, error) {
	name := job.Ref.ID
	if !jobName.MatchString(name) {
		return nil, fmt.Errorf("%q is not the name of a run", name)
	}
	var request nodeRequest
	err := job.Request(&request)
	defer h.Adopt(ctx, job, request.Actor.Profile)()
	if err == nil && ctx.Err() == nil {
		err = h.start(ctx, job, request)
	}
	sender := newRunSender(h, job, request.Repo)
	var exit runner.Exit
	if err != nil && ctx.Err() == nil {
		exit = runner.NewExit(runner.Failed, err.Error())
	} else if exit = h.awaitExit(ctx, name, sender); exit.Result == "" {
		return nil, context.Cause(ctx)
	}
	return sender.finish(h.stop(context.WithoutCancel(ctx), name, exit)), nil
}

// start starts a run, or only opens the meter for one that an earlier process of the node has started.
func (h *NodeHost) start(ctx context.Context, job *remote.Job, request nodeRequest) error {
	profile, err := h.profileFor(request)
	if err != nil && job.Restarted {
		return nil // A run that is going outlives a mistake in its profile, as on the gateway.
	} else if err != nil {
		return err
	}
	actor := request.Actor
	actor.Turn = job.Ref.ID
	key, err := h.Keys.IssueForRun(ctx, actor)
	if err != nil {
		return err
	}
	var environ []string
	if !profile.Metered {
		job.Send(unmeteredEvent, nil)
	} else if environ, err = h.Meter.Grant(ctx, key, profile); err != nil {
		return err
	}
	if job.Restarted {
		return nil
	}
	r := Run{Number: request.Number, Repo: request.Repo, Issue: request.Issue, Pull: request.Pull, branch: request.Branch, turn: request.Actor.Turn}
	spec := jobFor(profile, github.AccountOf(profile.Settings), r, request.Task)
	spec.Environ = append(append(spec.Environ, environ...), secret.AgentKeyEntry(key))
	spec.Timeout, spec.Lease = request.Timeout, request.Lease
	h.Log.Info("run started", "run", r.Number, "profile", profile.ID, "target", r.target())
	return h.Jobs.Start(job.Ref.ID, spec)
}

// profileFor returns the node's own profile for a run, or why the node will not do the run.
func (h *NodeHost) profileFor(request nodeRequest) (*profiles.Profile, error) {
	id := request.Actor.Profile
	profile := h.Settings().Get(id)
	switch {
	case Repos(profile) == nil || !hasCommand(profile):
		return nil, fmt.Errorf("the node has no profile %s that loads, with AGENT_ADAPTER=pipeline and a PIPELINE_COMMAND; run `postern doctor` there", id)
	case listedRepo(profile, request.Repo) == "":
		return nil, fmt.Errorf("%s is not in the node's PIPELINE_REPOS", request.Repo)
	case request.Metered && !profile.Metered:
		return nil, errors.New("no limit on spending would hold, since AGENT_METER is true on the gateway and not in the node's profile; set it there too")
	}
	return profile, nil
}

// awaitExit returns the exit that a run has, or is to be stopped with. It returns the
// zero Exit if the node is shutting down: the run goes on, and the next process adopts it.
func (h *NodeHost) awaitExit(ctx context.Context, name string, sender *runSender) runner.Exit {
	sending := time.NewTicker(sendEvery)
	defer sending.Stop()
	for {
		if exit := h.Jobs.Status(name); exit.Result != "" {
			return exit
		}
		select {
		case <-time.After(statusEvery):
		case <-sending.C:
			_ = h.Jobs.Renew(name) // If this keeps failing, the supervisor ends the run and says why.
			sender.sendNews()
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, remote.ErrNodeStopping) {
				return runner.NewExit(runner.Failed, cause.Error())
			}
			return runner.Exit{}
		}
	}
}

// stop kills a run's processes, voids their keys, and returns the exit that counts.
func (h *NodeHost) stop(ctx context.Context, name string, exit runner.Exit) runner.Exit {
	exit, err := h.Jobs.Stop(name, exit)
	if err = errors.Join(err, h.Keys.VoidRun(ctx, name)); err != nil {
		h.Log.Warn("a run did not stop cleanly", "run", name, "err", err)
	}
	h.Log.Info("run ended", "run", name, "result", exit.Result)
	return exit
}

// StopAll ends the runs that are going, as when the gateway has refused the node.
func (h *NodeHost) StopAll(ctx context.Context, reason error) error {
	names, err := h.Jobs.Names()
	for _, name := range names {
		if h.Jobs.Status(name).Result == "" {
			h.stop(ctx, name, runner.NewExit(runner.Failed, reason.Error()))
		}
	}
	return err
}

// Sweep removes the workspaces and the folders of old runs. A node keeps no record of
// whose a run was, so the longest PIPELINE_KEEP_WORKSPACE of its profiles counts.
func (h *NodeHost) Sweep(ctx context.Context) error {
	set := h.Settings()
	keep := keyKeep.Get(set.Settings)
	for i, profile := range pipelines(set) {
		if own := keyKeep.Get(profile.Settings); i == 0 || own > keep {
			keep = own
		}
	}
	names, err := h.Jobs.Names()
	for _, name := range names {
		exit := h.Jobs.Recorded(name)
		switch age := time.Since(exit.At); {
		case exit.Result == "":
		case set.Gateway.Retention > 0 && age > set.Gateway.Retention:
			err = errors.Join(err, h.Keys.VoidRun(ctx, name), h.Jobs.Remove(name))
		case age > keep:
			err = errors.Join(err, h.Jobs.RemoveWorkspace(name))
		}
	}
	return err
}
