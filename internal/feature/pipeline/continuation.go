package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// A pullKey is a pull request as one profile works on it.
type pullKey struct {
	profile string
	repo    github.Repo
	number  int
}

func (k pullKey) String() string { return runSpec{repo: k.repo, issue: k.number}.target() }

// lastRunOn returns the newest run on a pull request, or the zero Run.
func (t *tables) lastRunOn(ctx context.Context, pull pullKey) (Run, error) {
	return t.findRun(ctx, func(q *db.Queries) (int, error) { return q.LastRunOnPull(ctx, pull.profile, pull.repo, pull.number) })
}

// resolve returns the run that a request asks for and, if that continues a branch, the last run on the branch.
func (p *Pipeline) resolve(ctx context.Context, request work.Request) (spec runSpec, earlier Run, err error) {
	reply := replyOf(request)
	if reply != "" {
		earlier, err = p.tables.findRun(ctx, func(q *db.Queries) (int, error) {
			return q.LastRunInThread(ctx, request.Profile.ID, request.From.ID.String())
		})
	}
	switch {
	case err != nil:
		return spec, Run{}, err
	// A run may have been asked for in a thread that is about something else.
	case earlier.Number == 0, !request.Addressed && !strings.HasPrefix(earlier.thread.Name, threadPrefix):
	case earlier.Pull != 0 || earlier.Open():
		spec, err = validate(request.Profile, work.RunRequest{Repo: string(earlier.Repo), Task: reply})
		return spec, earlier, err
	default:
		text := fmt.Sprintf("Run %d reported no pull request, so a reply has no branch to continue. `/run` starts another run.", earlier.first())
		return spec, Run{}, cmp.Or(p.Core.Notify(ctx, chat.Post{Channel: request.From, Text: text}, earlier.turn+"/no-pull"), errNotARequest)
	}
	if spec, err = specOf(request); err != nil || spec.issue == 0 {
		return spec, Run{}, err
	}
	earlier, err = p.tables.lastRunOn(ctx, pullKey{request.Profile.ID, spec.repo, spec.issue})
	return spec, earlier, err
}

// readBranch stores the branch of a run's pull request, so that runs on other branches can work beside it.
// If GitHub does not tell, the run only takes turns with more of them.
func (p *Pipeline) readBranch(ctx context.Context, profile *profiles.Profile, r Run) error {
	var pull github.Pull
	client, err := p.gitHub.For(p.account(profile))
	if err == nil {
		pull, err = client.Pull(ctx, r.Repo, r.Pull, "")
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		p.Log.Warn("cannot read a run's branch, so it takes turns with the runs on the repository's other pull requests", "run", r.Number, "err", p.cause(err))
		return nil
	}
	err = p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.SetBranch(ctx, pull.Head.Branch, r.Repo, r.Pull) })
	return cmp.Or(err, p.wakeNext(ctx))
}

// prepareContinuation reads the pull request that a run continues. It does so once the run has a
// worker, so that the task has all the feedback that came while the run waited for the branch.
func (p *Pipeline) prepareContinuation(ctx context.Context, profile *profiles.Profile, r Run) error {
	reader, err := p.newRepoReader(profile, r.Repo)
	if err != nil {
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	}
	answered, err := p.tables.feedbackOf(ctx, pullKey{r.Profile, r.Repo, r.Pull})
	if err != nil {
		return err
	}
	c, err := retryGitHub(ctx, func() (continuation, error) { return reader.readContinuation(ctx, r.Pull, answered) })
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	case c.obstacle != nil:
		return p.end(ctx, r, runner.NewExit(skipped, c.obstacle.Error()))
	case r.labelled && !slices.ContainsFunc(c.feedback, func(f github.Feedback) bool { return asksForRun(p.Settings(), profile, f) }):
		return p.end(ctx, r, runner.NewExit(skipped, "what asked for it has been answered or withdrawn"))
	}
	firstTask, err := p.tables.firstTask(ctx, r)
	if err != nil {
		return err
	}
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) {
		for _, f := range c.feedback {
			given := db.GiveFeedbackParams{Profile: r.Profile, Repo: r.Repo, Pull: r.Pull, Item: f.Key, Login: f.By, Run: r.Number}
			if err := q.GiveFeedback(ctx, given); err != nil {
				return 0, err
			}
		}
		row := db.SetContinuationParams{
			Number: r.Number, Branch: c.pull.Head.Branch, Brief: pullText(c.pull, firstTask, c.feedback),
			Title: cmp.Or(r.Title, titleOf(p.redact(c.pull.Title))), Note: p.noteOf(r, reader.unchecked),
		}
		if p.account(profile).Token != "" { // Only the result is left to tell.
			row.Claim = int(threadLinked)
		}
		return q.SetContinuation(ctx, row)
	})
}

// A continuation is what GitHub has for a run on a pull request.
type continuation struct {
	pull     github.Pull
	obstacle error             // Why no run may push to its branch.
	feedback []github.Feedback // By those who count, and not answered yet.
}

func (rr *repoReader) readContinuation(ctx context.Context, number int, answered map[string]bool) (c continuation, err error) {
	if c.pull, err = rr.Pull(ctx, rr.repo, number, ""); err != nil {
		return c, err
	}
	if c.obstacle = obstacleOf(c.pull); c.obstacle != nil {
		return c, nil //nolint:nilerr // GitHub has answered, and the obstacle is part of the answer.
	}
	if c.feedback, err = rr.Feedback(ctx, rr.repo, number); err == nil {
		c.feedback, err = rr.counted(ctx, slices.DeleteFunc(c.feedback, func(f github.Feedback) bool { return answered[f.Key] }))
	}
	return c, err
}

// obstacleOf returns why no run may continue a pull request, or nil.
func obstacleOf(pull github.Pull) error {
	switch {
	case pull.Merged:
		return errors.New("the pull request is merged; ask for a new run")
	case pull.State != "open":
		return errors.New("the pull request is closed; reopen it, or ask for a new run")
	case !pull.Head.Repo.Name.Is(pull.Base.Repo.Name):
		return errors.New("the pull request comes from a fork, whose code a run must not be given the token for")
	case pull.Head.Branch == pull.Base.Repo.DefaultBranch:
		return errors.New("the pull request comes from the default branch, which no run may push to")
	}
	return nil
}

// firstTask returns the task of the run that opened the branch which r continues, if that run is still kept.
func (t *tables) firstTask(ctx context.Context, r Run) (string, error) {
	if r.Continues == r.Number {
		return "", nil
	}
	texts, err := record.OrZero(read(ctx, t, func(q *db.Queries) (db.FirstTaskRow, error) { return q.FirstTask(ctx, r.Continues) }))
	return strings.TrimSpace(texts.Brief + "\n\n" + texts.Task), err
}

// feedbackOf returns the keys of the stored feedback on a pull request, and for each whether it has been answered.
func (t *tables) feedbackOf(ctx context.Context, pull pullKey) (answered map[string]bool, _ error) {
	rows, err := read(ctx, t, func(q *db.Queries) ([]db.FeedbackOfPullRow, error) {
		return q.FeedbackOfPull(ctx, pull.profile, pull.repo, pull.number)
	})
	answered = map[string]bool{}
	for _, row := range rows {
		answered[row.Item] = row.Answered
	}
	return answered, err
}
