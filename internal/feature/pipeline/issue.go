package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/markdown"
	"postern/profiles"
)

// What PIPELINE_LABEL is swapped for.
const (
	labelRunning = ":running"
	labelDone    = ":done"
	labelFailed  = ":failed"
)

// A claim is the last step that a run has taken on its issue. The values are stored.
type claim int

const (
	unclaimed claim = iota
	claiming        // The request to remove the label may have been sent.
	claimed
	labelledRunning // The issue has the label :running.
	threadLinked    // The issue has a comment with the thread's link.
	reported        // The issue has the result, or is to be left alone.
)

const (
	// gitHubTries is how often a run asks GitHub before it starts without an answer.
	gitHubTries = 3
	// gitHubCooldown follows a failure of anything that can wait. GitHub asks for a minute after a rate limit.
	gitHubCooldown = time.Minute
)

// prepare reads a run's issue and claims it, while the run is still queued: an
// older poller would take the issue meanwhile.
func (p *Pipeline) prepare(ctx context.Context, profile *profiles.Profile, r Run) error {
	account := p.account(profile)
	reader, err := p.newRepoReader(profile, r.Repo)
	if err != nil {
		return p.end(ctx, r, runner.NewExit(runner.Failed, err.Error()))
	}
	issue := github.Issue{Number: r.Issue}
	var issueText string
	var readErr, claimErr error
	if r.labelled {
		if issueText, issue.Comments, err = p.tables.labelledIssue(ctx, r.turn); err != nil {
			return err
		}
	} else if issue, readErr = retryGitHub(ctx, func() (github.Issue, error) { return reader.Issue(ctx, r.Repo, r.Issue) }); readErr == nil {
		issueText = issueTextOf(issue)
	}
	switch {
	case issue.Pull != nil:
		return p.tables.update(ctx, func(q *db.Queries) (int64, error) {
			return q.SetIssueIsPull(ctx, account.PullURL(r.Repo, r.Issue), r.Number)
		})
	// Without a token a private repository looks the same, and the command may have a login of its own.
	case github.Refused(readErr, http.StatusNotFound) && account.Token != "":
		return p.end(ctx, r, runner.NewExit(runner.Failed, readErr.Error()))
	case account.Token != "" && ctx.Err() == nil:
		claimErr = p.claim(ctx, account, keyLabel.Get(profile.Settings), r)
	}
	comments, commentsErr := retryGitHub(ctx, func() (string, error) { return reader.commentsText(ctx, issue) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	note := p.noteOf(r, cmp.Or(readErr, claimErr, commentsErr, reader.unchecked))
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) {
		if issueText != "" {
			if err := q.SetIssueText(ctx, issueText+comments, titleOf(p.redact(issueText)), r.Number); err != nil {
				return 0, err
			}
		}
		return q.SetPrepared(ctx, note, r.Number)
	})
}

// noteOf logs a failure that does not stop a run, and returns the note for the run's result.
func (p *Pipeline) noteOf(r Run, err error) string {
	if err == nil {
		return ""
	}
	p.Log.Warn("a run goes on without GitHub", "run", r.Number, "err", p.cause(err))
	return "It went on although Postern could not " + p.cause(err)
}

// claim takes the label off a run's issue. Only one caller's removal succeeds,
// so the label is a lock among pollers.
func (p *Pipeline) claim(ctx context.Context, account github.Account, label string, r Run) error {
	if r.claim == reported { // An earlier process had begun to skip it.
		return p.skip(ctx, r)
	}
	client, err := p.gitHub.For(account)
	if err != nil || r.claim >= claimed {
		return err
	}
	if err := p.advanceClaim(ctx, r, claiming); err != nil {
		return err
	}
	tried := r.claim == claiming
	ours, err := retryGitHub(ctx, func() (bool, error) {
		removed, err := client.RemoveLabel(ctx, r.Repo, r.Issue, label)
		ours := removed || tried
		tried = true
		return ours, err
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && !ours && r.labelled:
		return p.skip(ctx, r)
	}
	return cmp.Or(p.advanceClaim(ctx, r, claimed), err)
}

// skip closes the claim first, so that nothing is written to an issue that is someone else's.
func (p *Pipeline) skip(ctx context.Context, r Run) error {
	if err := p.advanceClaim(ctx, r, reported); err != nil {
		return err
	}
	return p.end(ctx, r, runner.NewExit(skipped, "its label was gone, so someone else has claimed or withdrawn it"))
}

func retryGitHub[T any](ctx context.Context, try func() (T, error)) (T, error) {
	return backoff.Retry(ctx, func() (T, error) {
		value, err := try()
		if github.IsRefusal(err) {
			err = backoff.Permanent(err)
		}
		return value, err
	}, backoff.WithMaxTries(gitHubTries))
}

func (p *Pipeline) advanceClaim(ctx context.Context, r Run, to claim) error {
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.AdvanceClaim(ctx, int(to), r.Number) })
}

// A cooldown holds a task back for a while after GitHub has failed it, and repeats the failure meanwhile.
type cooldown struct {
	failure error
	until   time.Time
}

func (p *cooldown) do(task func() error) error {
	if time.Now().After(p.until) {
		if p.failure = task(); p.failure != nil {
			p.until = time.Now().Add(gitHubCooldown)
		}
	}
	return p.failure
}

// A reporter keeps the labels and comments of claimed issues in step with their runs.
type reporter struct {
	*Pipeline
	cooldown cooldown
}

func (rp *reporter) report(ctx context.Context) error {
	return rp.cooldown.do(func() error {
		runs, err := read(ctx, rp.tables, func(q *db.Queries) ([]int, error) { return q.UnreportedRuns(ctx) })
		for _, number := range runs {
			if err := rp.reportRun(ctx, number); err != nil {
				return err
			}
		}
		return err
	})
}

// reportRun takes the step that is due for one run, if any is.
func (rp *reporter) reportRun(ctx context.Context, number int) error {
	r, err := rp.tables.run(ctx, number)
	if err != nil {
		return err
	}
	profile := rp.Settings().Get(r.Profile)
	if profile == nil || !r.reportDue() {
		return nil
	}
	client, err := rp.gitHub.For(rp.account(profile))
	if err != nil {
		return err
	}
	client.Redactor = rp.Settings().Redactor()
	next, label := r.claim+1, keyLabel.Get(profile.Settings)
	switch {
	case !r.Open() && r.thread.ID == 0 && rp.turnMayBeOpen(ctx, r.turn): // It may still get a thread to link to.
		return nil
	case !r.Open():
		next, err = reported, rp.reportResult(ctx, client, label, r)
	case next == labelledRunning:
		err = relabel(ctx, client, r, label+labelRunning, label+labelDone, label+labelFailed)
	default:
		err = comment(ctx, client, r, fmt.Sprintf("Run %d has this issue.", r.Number))
	}
	if github.IsRefusal(err) { // The later steps are still tried: a locked issue takes labels, and no comments.
		err = rp.reportRefusal(ctx, r, err)
	}
	if err != nil {
		return err
	}
	return rp.advanceClaim(ctx, r, next)
}

// reportDue reports whether a run has something new to tell its issue.
func (r Run) reportDue() bool {
	switch r.claim {
	case claimed:
		return true
	case labelledRunning:
		return !r.Open() || r.thread.ID != 0
	case claiming, threadLinked:
		return !r.Open()
	default: // The issue is not ours: a run can be skipped after UnreportedRuns has listed it.
		return false
	}
}

func (rp *reporter) reportResult(ctx context.Context, client *github.Client, label string, r Run) error {
	// The labels belong to the issue's newest run.
	later, err := read(ctx, rp.tables, func(q *db.Queries) (int64, error) { return q.CountLaterClaims(ctx, r.Number, r.Repo, r.Issue) })
	result, opposite := label+labelFailed, label+labelDone
	if r.Succeeded() {
		result, opposite = opposite, result
	}
	if err == nil && later == 0 && r.Continues == 0 {
		err = relabel(ctx, client, r, result, label+labelRunning, opposite)
	}
	if err != nil {
		return err
	}
	// The detail stays in Discord: it may name paths, and the issue may be public.
	text := fmt.Sprintf("%s Run %d: %s.", stateEmoji[r.State], r.Number, r.status())
	if r.Pull != 0 && r.Continues == 0 {
		text += fmt.Sprintf(" **[Pull request #%d](%s)**.", r.Pull, r.PullURL)
	}
	return comment(ctx, client, r, text)
}

func relabel(ctx context.Context, client *github.Client, r Run, add string, remove ...string) error {
	err := client.AddLabel(ctx, r.Repo, r.Issue, add)
	for _, label := range remove {
		if err == nil {
			_, err = client.RemoveLabel(ctx, r.Repo, r.Issue, label)
		}
	}
	return err
}

func (rp *reporter) reportRefusal(ctx context.Context, r Run, refusal error) error {
	why := rp.cause(refusal)
	rp.Log.Warn("an issue is not told of its run", "run", r.Number, "err", why)
	if r.thread.ID == 0 {
		return nil
	}
	text := fmt.Sprintf("⚠️ The issue does not show all of run %d, since Postern could not %s", r.Number, markdown.Escape(why))
	return rp.Core.Notify(ctx, chat.Post{Channel: r.thread, Text: text}, r.turn+"/untold")
}

// comment posts text on a run's issue or pull request, once, with a link to its thread.
func comment(ctx context.Context, client *github.Client, r Run, text string) error {
	if r.thread.Guild != 0 {
		text += fmt.Sprintf(" Its thread: https://discord.com/channels/%s/%s", r.thread.Guild, r.thread.ID)
	}
	return client.Comment(ctx, r.Repo, r.subject(), text, r.Created.Add(-clockSkew))
}
