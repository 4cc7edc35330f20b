package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"postern/internal/feature/pipeline/runner"
	"postern/internal/node/remote"
	"postern/profiles"
)

// confirmTimeout is how long a stopped run keeps its worker while its node has not confirmed the stop.
const confirmTimeout = time.Second

// nodeResults are the results that a node may report.
var nodeResults = []State{runner.Succeeded, runner.Failed, runner.TimedOut, runner.Lost}

// runOnNode gives a run to its node, or takes it up there, and returns once it has ended. A run
// belongs to the node in its record for good, and has one attempt, so nothing can start it twice.
func (p *Pipeline) runOnNode(ctx context.Context, profile *profiles.Profile, spent *spending, r Run) error {
	if exit := p.status(r); exit.Result != "" { // The last gateway stopped before it had stored the exit.
		return p.end(ctx, r, exit)
	}
	task, err := p.offer(ctx, profile, spent, r)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	}
	p.nodeTasks.Store(r.Number, task)
	if err := p.setLaunched(ctx, r); err != nil {
		return err
	}
	if exit := p.status(r); exit.Result != "" { // It was cancelled before the task was there to be stopped.
		return p.end(ctx, r, exit)
	}
	exit, err := p.followTask(ctx, profile, spent, r, task)
	if err != nil {
		return err
	}
	return p.end(ctx, r, exit)
}

// ref names a run's one attempt on its node.
func (r Run) ref() remote.Ref { return remote.Ref{Kind: KindRun, ID: r.job(), Owner: r.turn} }

func (p *Pipeline) offer(ctx context.Context, profile *profiles.Profile, spent *spending, r Run) (*remote.Task, error) {
	if p.Nodes == nil {
		return nil, errNoNodes
	}
	if task, ok := p.nodeTasks.Load(r.Number); ok {
		return task.(*remote.Task), nil
	}
	spec, issueText, err := p.tables.spec(ctx, r)
	if err != nil {
		return nil, err
	}
	if !r.launched {
		if err := errors.Join(checkListed(profile, r), spent.admit(ctx, profile)); err != nil {
			return nil, err
		}
	}
	return p.Nodes.Hub.Start(ctx, r.Node, r.ref(), nodeRequest{
		Actor: spent.actor, Number: r.Number, Repo: r.Repo, Issue: r.Issue, Pull: r.Pull, Branch: r.branch,
		Task:    p.Settings().Redactor().Redact(taskFile(spec, issueText)),
		Timeout: keyTimeout.Get(profile.Settings), Lease: p.Nodes.Hub.Lease(), Metered: profile.Metered,
	})
}

// followTask copies what the node reports into the run's folder, and returns the exit with which to end the run.
func (p *Pipeline) followTask(ctx context.Context, profile *profiles.Profile, spent *spending, r Run, task *remote.Task) (runner.Exit, error) {
	attend, release := p.Nodes.Attend(ctx, task, profile, spent.actor, spent.sawCall)
	defer release()
	deadline := r.Started.Add(keyTimeout.Get(profile.Settings))
	for {
		limited, cancel := context.WithTimeout(ctx, sendEvery)
		m, err := task.Next(limited)
		quiet := errors.Is(err, context.DeadlineExceeded)
		cancel()
		switch _, away := p.Nodes.Hub.Presence(r.Node); {
		case ctx.Err() != nil:
			return runner.Exit{}, context.Cause(ctx)
		case spent.refused.Err() != nil:
			return runner.NewExit(runner.Failed, context.Cause(spent.refused).Error()), nil
		case errors.Is(err, io.EOF):
			return p.exitOf(ctx, r, task), nil
		case quiet && away && time.Now().After(deadline):
			return runner.NewExit(runner.TimedOut, "PIPELINE_TIMEOUT has passed, and the node is away"), nil
		case quiet:
			if exit := p.status(r); exit.Result != "" { // It has been cancelled.
				return exit, nil
			}
		case err != nil:
			return runner.NewExit(runner.Lost, err.Error()), nil
		case m.Name == unmeteredEvent:
			spent.recordUnknown(ctx, profile)
		case m.Name == outputEvent:
			err = p.copyOutput(r, m)
		case m.Name == reportEvent:
			err = p.copyReport(ctx, profile, &r, m)
		default:
			attend(m)
		}
		if err != nil && !quiet && ctx.Err() == nil {
			return runner.NewExit(runner.Failed, "the gateway cannot keep what its node reports: "+err.Error()), nil
		}
	}
}

// copyReport keeps a report from a run's node. The first that names a pull request sets r.Pull.
func (p *Pipeline) copyReport(ctx context.Context, profile *profiles.Profile, r *Run, m remote.Message) error {
	var file json.RawMessage
	if err := m.Decode(&file); err != nil {
		return err
	}
	rep := parseReport(file, r.Repo)
	err := errors.Join(p.folders.Mirror(r.job()).WriteReport(file), p.storeReportedPull(ctx, *r, rep))
	if err != nil || r.Pull != 0 || rep.pull == 0 {
		return err
	}
	if r.Pull = rep.pull; p.Sandbox {
		return nil
	}
	return p.readBranch(ctx, profile, *r) // drive takes no step until the run has ended.
}

func (p *Pipeline) copyOutput(r Run, m remote.Message) error {
	var piece outputPiece
	if err := m.Decode(&piece); err != nil {
		return err
	}
	if _, size, err := p.runner.Output(r.job(), 0, 0); err != nil {
		return err
	} else if piece.At > size {
		return errors.New("a part of its output is missing")
	}
	return p.folders.Mirror(r.job()).WriteOutput(piece.At, piece.Text)
}

// exitOf reads the result of a task that has ended. The time is the gateway's, since the node's clock may differ.
func (p *Pipeline) exitOf(ctx context.Context, r Run, task *remote.Task) runner.Exit {
	var result nodeResult
	err := task.Result(ctx, &result)
	if err == nil && !slices.Contains(nodeResults, result.Result) {
		err = fmt.Errorf("its node reported the result %q", result.Result)
	}
	if err != nil {
		return runner.NewExit(runner.Lost, err.Error())
	}
	if _, size, _ := p.runner.Output(r.job(), 0, 0); result.Output < size { // A node that restarted has sent less the second time.
		if err := p.folders.Mirror(r.job()).EndOutput(result.Output); err != nil {
			p.Log.Warn("the end of a run's log is stale", "run", r.Number, "err", err)
		}
	}
	return runner.NewExit(result.Result, result.Detail)
}

// stopOnNode tells a run's node to stop it. If the node does not confirm, the hub's notice names the node.
func (p *Pipeline) stopOnNode(r Run) {
	task := p.taskOf(r)
	if task == nil {
		return
	}
	defer p.nodeTasks.Delete(r.Number)
	defer task.Close()
	task.Stop()
	select {
	case <-task.Done():
	case <-time.After(confirmTimeout):
	}
}

// taskOf returns a run's task, or nil.
func (p *Pipeline) taskOf(r Run) *remote.Task {
	if task, ok := p.nodeTasks.Load(r.Number); ok {
		return task.(*remote.Task)
	}
	if p.Nodes == nil {
		return nil
	}
	ref, ok := p.Nodes.Hub.Unclaimed(r.Node, r.ref()) // Nothing has taken the run up, as when its profile does not load.
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), confirmTimeout)
	defer cancel()
	task, _ := p.Nodes.Hub.Start(ctx, r.Node, ref, nil) // After a failure, the hub stops the run once its turn has ended.
	return task
}
