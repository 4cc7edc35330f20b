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
	"postern/internal/secret"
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
	r, err = p.drive(ctx, request, r)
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
	return thread.result(r), nil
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
	spec, err := specOf(request)
	if err != nil {
		return Run{}, err
	}
	// The issue as it stood when it was labelled: nobody has approved a later edit by its author.
	issueText, err := record.OrZero(read(ctx, p.tables, func(q *db.Queries) (string, error) { return q.LabelledIssueText(ctx, request.ID) }))
	if err != nil {
		return Run{}, err
	}
	row := db.AddRunParams{
		Turn: request.ID, Asked: request.At, Profile: request.Profile.ID, Asker: request.By.Name,
		Repo: spec.repo, Issue: spec.issue, Title: titleOf(p.redact(cmp.Or(issueText, spec.task))), Task: spec.task, Brief: issueText,
		Labelled: request.By.Kind == chat.Event, Created: column.MillisOf(time.Now()),
	}
	defer p.enqueued.Notify()
	added, err := p.tables.write(ctx, func(q *db.Queries) (int64, error) {
		// The dispatcher has looked for room for a label's run.
		if open, err := q.CountOpenRuns(ctx); err != nil || open >= maxOpen && !row.Labelled {
			return 0, err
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
func (p *Pipeline) drive(ctx context.Context, request work.Request, r Run) (_ Run, err error) {
	profile := request.Profile
	var wake broadcast.Signal
	p.wakes.Store(r.Number, &wake)
	defer p.wakes.Delete(r.Number)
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
		case r.launched:
			err = p.awaitExit(ctx, r)
		case r.State == running:
			err = p.launch(ctx, profile, request.Actor, r)
		case r.Issue != 0 && !r.prepared && !p.Sandbox:
			err = p.prepare(ctx, profile, r)
		default:
			err = p.awaitWorker(ctx, r, keyMaxWorkers.Get(profile.Settings), woken)
		}
	}
	return r, err
}

// launch hands a run to the runner, which starts it only if no earlier process did.
func (p *Pipeline) launch(ctx context.Context, profile *profiles.Profile, actor chat.Actor, r Run) error {
	spec, issueText, err := p.tables.spec(ctx, r)
	if err != nil {
		return err
	}
	if listedRepo(profile, r.Repo) == "" {
		return p.end(ctx, r, runner.NewExit(runner.Failed, string(r.Repo)+" is no longer in PIPELINE_REPOS"))
	}
	key, err := p.Keys.IssueForRun(ctx, actor)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err == nil {
		job := jobFor(profile, p.account(profile), r, taskFile(spec, issueText))
		job.Environ = append(job.Environ, secret.AgentKeyEntry(key))
		err = p.runner.Start(r.job(), job)
	}
	if err != nil {
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	}
	p.Log.Info("run started", "run", r.Number, "profile", r.Profile, "target", r.target())
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.SetLaunched(ctx, r.Number) })
}

func (p *Pipeline) awaitExit(ctx context.Context, r Run) error {
	for {
		if exit := p.runner.Status(r.job()); exit.Result != "" {
			return p.end(ctx, r, exit)
		}
		select {
		case <-time.After(statusEvery):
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
func (p *Pipeline) end(ctx context.Context, r Run, exit runner.Exit) (err error) {
	for ; err == nil && r.Open(); r, err = p.tables.run(ctx, r.Number) {
		if r.State != queued {
			exit = p.stopJob(r, exit)
			if err := p.Keys.VoidRun(ctx, r.turn); err != nil {
				p.Log.Error("the key of a run that has ended still works", "run", r.Number, "err", err)
			}
		}
		exit.Detail = p.redact(exit.Detail)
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
	return exit
}

func (p *Pipeline) endAll(ctx context.Context) error {
	open, err := p.tables.open(ctx)
	for _, r := range open {
		err = errors.Join(err, p.end(ctx, r, runner.NewExit(cancelled, "the sandbox has closed")))
	}
	return err
}
