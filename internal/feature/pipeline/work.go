package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/store/column"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// maxOpen bounds the queue. Past it a request is refused, and a label event waits.
	maxOpen = 200
	// statusEvery is how often a running job is asked whether it has ended.
	statusEvery = 50 * time.Millisecond
)

var errFull = fmt.Errorf("the queue is full, with %d runs; wait, or cancel some", maxOpen)

// Work queues the run that a message asks for, or resumes it, and returns once the run has ended.
func (p *Pipeline) Work(ctx context.Context, request work.Request, h work.Host) (work.Result, error) {
	r, err := p.tables.runOf(ctx, request.ID)
	if errors.Is(err, record.ErrNotFound) {
		if r, err = p.enqueue(ctx, request); errors.Is(err, errNotARequest) {
			return usageReply(request), nil
		} else if err != nil {
			// A Result reaches an agent that asked; an error would be a notice, which does not.
			return work.Result{Text: "⚠️ No run was started: " + markdown.Escape(p.cause(err)) + "."}, nil
		}
	} else if err != nil {
		return work.Result{}, err
	}
	if r.damage != nil { // Before the thread's writer can overwrite the evidence.
		if err := p.failDamaged(ctx, r); err != nil {
			return work.Result{}, err
		}
	}

	// The run never waits for Discord.
	thread, ended := p.newThreadWriter(request, h, r), make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() {
		if err := p.Tasks.Catch(func() error { thread.follow(ctx, ended); return nil }); err != nil {
			p.Log.Error("a run goes on without its thread", "run", r.Number, "err", err)
		}
	})
	spent, stopWatching := p.watchSpending(request)
	defer stopWatching()
	r, err = p.drive(ctx, request.Profile, spent, r)
	if r.State == running && errors.Is(context.Cause(ctx), work.ErrHalted) {
		// awaitTurn records the end, but hears of the HALT only once that is on disk.
		p.stopJob(r, runner.NewExit(halted, ""))
	}
	close(ended)
	writing.Wait()
	if err != nil {
		return work.Result{}, err
	}
	// Edit the lead, so that the channel shows the result and no longer offers to cancel.
	if err := h.Post(ctx, work.PostRequest{Key: work.LeadKey, Text: stateEmoji[r.State] + " " + thread.lead(r)}); err != nil {
		thread.warn(ctx, "lead", "cannot update its first message", err)
	}
	result := thread.result(r)
	spent.addTo(ctx, &result)
	return result, nil
}

// usageReply tells a person or a job how to ask for a run. An agent gets no reply, since it would answer.
func usageReply(request work.Request) work.Result {
	repos := Repos(request.Profile) // None if the profile's adapter has changed since it was asked.
	if len(repos) == 0 || !request.Addressed || request.By.Kind != chat.Person && request.By.Kind != chat.Job {
		return work.Result{}
	}
	return work.Result{Text: fmt.Sprintf("I start runs. Type `@%s run %s#12` for an issue, or `@%[1]s run %[2]s` and then a task. `/runs` lists them.",
		request.Profile.Name, repos[0])}
}

// enqueue writes a run's record. Nothing else of a run exists before it.
func (p *Pipeline) enqueue(ctx context.Context, request work.Request) (Run, error) {
	spec, earlier, err := p.resolve(ctx, request)
	if err != nil {
		return Run{}, err
	}
	issueText, _, err := p.tables.labelledIssue(ctx, request.ID)
	if err != nil {
		return Run{}, err
	}
	row := db.AddRunParams{
		Turn: request.ID, Asked: request.At, Profile: request.Profile.ID, Asker: request.By.Name,
		Repo: spec.repo, Issue: spec.issue, Title: titleOf(p.redact(cmp.Or(spec.title, issueText, spec.task))), Task: spec.task, Brief: issueText,
		Labelled: request.By.Kind == chat.Event, Created: column.MillisOf(time.Now()), Thread: encodeThread(earlier.thread),
	}
	if earlier.Number != 0 {
		row.Issue, row.Continues = 0, earlier.first()
	}
	defer p.enqueued.Notify()
	added, err := p.tables.write(ctx, func(q *db.Queries) (int64, error) {
		// The dispatcher has looked for room for a run that GitHub asks for.
		if open, err := q.CountOpenRuns(ctx); err != nil || open >= maxOpen && !row.Labelled {
			return 0, err
		}
		if earlier.Number != 0 { // It may have reported its pull request just now.
			latest, err := q.Run(ctx, earlier.Number)
			if err != nil {
				return 0, err
			}
			row.Pull, row.PullUrl = latest.Pull, latest.PullUrl
		}
		return q.AddRun(ctx, row)
	})
	if !added {
		return Run{}, cmp.Or(err, errFull)
	}
	return p.tables.runOf(ctx, request.ID)
}

// drive takes one step after another until the run has ended.
// With an error, drive returns the run as it was last read.
func (p *Pipeline) drive(ctx context.Context, profile *profiles.Profile, spent *spending, r Run) (_ Run, err error) {
	var wake broadcast.Signal
	p.wakes.Store(r.Number, &wake)
	defer p.wakes.Delete(r.Number)
	triedBranch := p.Sandbox // The sandbox asks GitHub nothing.
	for err == nil {
		woken := wake.Changed()
		var latest Run
		if latest, err = p.tables.run(ctx, r.Number); err != nil {
			break
		}
		if r = latest; !r.Open() {
			break
		}
		if current := p.Settings().Get(profile.ID); Repos(current) != nil {
			profile = current // A run may have waited for hours.
		}
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case r.damage != nil:
			err = p.failDamaged(ctx, r)
		case r.Pull != 0 && r.branch == "" && !triedBranch:
			triedBranch, err = true, p.readBranch(ctx, profile, r)
		case r.launched && r.Node == "":
			err = p.awaitExit(ctx, spent, r)
		case r.State == running && r.lacksBranch():
			err = p.end(ctx, r, runner.NewExit(skipped, fmt.Sprintf("run %d reported no pull request, so there is no branch to continue", r.Continues)))
		case r.State == running && r.Continues != 0 && !r.prepared && !p.Sandbox:
			err = p.prepareContinuation(ctx, profile, r)
		case r.State == running && r.Node != "":
			err = p.runOnNode(ctx, profile, spent, r)
		case r.State == running:
			err = p.launch(ctx, profile, spent, r)
		case r.Issue != 0 && !r.prepared && !p.Sandbox:
			err = p.prepare(ctx, profile, r)
		default:
			err = p.awaitWorker(ctx, profile, r, woken)
		}
	}
	return r, err
}

// launch hands a run to the runner, which starts it only if no earlier process did.
func (p *Pipeline) launch(ctx context.Context, profile *profiles.Profile, spent *spending, r Run) error {
	spec, issueText, err := p.tables.spec(ctx, r)
	if err != nil {
		return err
	}
	if err := checkListed(profile, r); err != nil {
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	} else if !hasCommand(profile) {
		return p.end(ctx, r, runner.NewExit(runner.Failed, "PIPELINE_COMMAND is no longer set"))
	}
	environ, err := spent.begin(ctx, profile)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err == nil {
		job := jobFor(profile, p.account(profile), r, taskFile(spec, issueText))
		job.Environ = append(job.Environ, environ...)
		err = p.runner.Start(r.job(), job)
	}
	if err != nil {
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	}
	return p.setLaunched(ctx, r)
}

func checkListed(profile *profiles.Profile, r Run) error {
	if listedRepo(profile, r.Repo) == "" {
		return fmt.Errorf("%s is no longer in PIPELINE_REPOS", r.Repo)
	}
	return nil
}

func (p *Pipeline) setLaunched(ctx context.Context, r Run) error {
	if r.launched {
		return nil
	}
	p.Log.Info("run started", "run", r.Number, "profile", r.Profile, "target", r.target()+r.where())
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.SetLaunched(ctx, r.Number) })
}

// status returns the exit of a run that has been launched, or the zero Exit.
func (p *Pipeline) status(r Run) runner.Exit {
	if r.Node != "" {
		return p.folders.Recorded(r.job())
	}
	return p.runner.Status(r.job())
}

// awaitExit returns once the run has ended, or has reported its pull request.
func (p *Pipeline) awaitExit(ctx context.Context, spent *spending, r Run) error {
	for {
		if exit := p.runner.Status(r.job()); exit.Result != "" {
			return p.end(ctx, r, exit)
		}
		if r.Pull == 0 {
			if rep := readReport(p.runner, r); rep.pull != 0 { // A file that is half written is read again.
				return cmp.Or(p.storeReportedPull(ctx, r, rep), p.wakeNext(ctx)) // A run on another pull request need wait no longer.
			}
		}
		select {
		case <-time.After(statusEvery):
		case <-spent.refused.Done():
			return p.end(ctx, r, runner.NewExit(runner.Failed, context.Cause(spent.refused).Error()))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (p *Pipeline) failDamaged(ctx context.Context, r Run) error {
	return p.end(ctx, r, runner.NewExit(runner.Failed, "its stored record is damaged: "+r.damage.Error()))
}

// end gives an open run its result: exit, unless the command has ended already.
// A run keeps its worker until its processes are dead.
func (p *Pipeline) end(ctx context.Context, r Run, exit runner.Exit) error {
	return p.endAfter(ctx, r, exit, func(runner.Exit) error { return nil })
}

// endAfter is like end, but passes the result to beforeStore first. If beforeStore fails, the run stays open.
func (p *Pipeline) endAfter(ctx context.Context, r Run, exit runner.Exit, beforeStore func(runner.Exit) error) (err error) {
	for ; err == nil && r.Open(); r, err = p.tables.run(ctx, r.Number) {
		if r.State != queued {
			exit = p.stopJob(r, exit)
			rep := readReport(p.runner, r)
			if err := p.storeReportedPull(ctx, r, rep); err != nil {
				return err
			}
			exit = rep.addTo(exit, p.Settings().Redactor())
			if err := p.Keys.VoidRun(ctx, r.turn); err != nil {
				p.Log.Error("the key of a run that has ended still works", "run", r.Number, "err", err)
			}
		}
		exit.Detail = p.redact(exit.Detail)
		if err := beforeStore(exit); err != nil {
			return err
		}
		// This changes nothing if the run has just left the queue, or ended otherwise.
		finish := db.FinishRunParams{Number: r.Number, State: r.State, Result: exit.Result, Detail: exit.Detail, Ended: column.MillisOf(exit.At)}
		if done, err := p.tables.write(ctx, func(q *db.Queries) (int64, error) { return q.FinishRun(ctx, finish) }); err != nil {
			return err
		} else if done {
			p.metrics.results.WithLabelValues(r.Profile, string(exit.Result)).Inc()
			p.Log.Info("run ended", "run", r.Number, "result", exit.Result, "detail", exit.Detail)
			p.wake(r.Number)
			return p.wakeNext(ctx)
		}
	}
	return err
}

// stopJob kills a run's processes, and returns the exit that counts.
func (p *Pipeline) stopJob(r Run, exit runner.Exit) runner.Exit {
	exit, err := p.runner.Stop(r.job(), exit)
	if err != nil {
		p.Log.Warn("a run did not stop cleanly", "run", r.Number, "err", err)
	}
	if r.Node != "" { // The folder here has its exit by now, so a later result of the node's counts for nothing.
		p.stopOnNode(r)
	}
	return exit
}

func (p *Pipeline) endAll(ctx context.Context) error {
	open, err := p.tables.open(ctx)
	for _, r := range open {
		err = errors.Join(err, p.end(ctx, r, runner.NewExit(cancelled, "the sandbox has closed")))
	}
	return err
}
