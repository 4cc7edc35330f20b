package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/secret"
	"postern/profiles"
)

// A Trial is one run with no Discord, no queue and no record. Its number is 0,
// and Postern writes nothing to GitHub for it.
type Trial struct {
	Settings *profiles.Set
	Profile  string // If empty, the first pipeline that lists the repository.
	Request  string // The text that would follow "run".
	Keep     bool   // Leave the run's folder there.
	Out, Err io.Writer
}

// Run does the run, and prints its output as it comes. If ctx ends, so does the run.
func (t Trial) Run(ctx context.Context) (Run, error) {
	profile, spec, err := t.resolve()
	if err != nil {
		return Run{}, err
	}
	account, issueText := github.AccountOf(profile.Settings), ""
	r := Run{Profile: profile.ID, Repo: spec.repo, Issue: spec.issue, Created: time.Now(), Started: time.Now()}
	if spec.issue != 0 {
		if issueText, err = t.readSubject(ctx, profile, &r); err != nil {
			return Run{}, err
		}
	}
	dir, err := os.MkdirTemp("", "postern-try-")
	if err != nil {
		return Run{}, err
	}
	local := runner.Local{Dir: dir}
	var exit runner.Exit
	job := jobFor(profile, account, r, taskFile(spec, issueText))
	job.Environ = slices.Concat(job.Environ, profile.Withheld, []string{secret.AgentKeyEntry(secret.NoAgentKey)}) // No gateway meters it.
	if err = local.Start(r.job(), job); err == nil {
		exit, err = t.watch(ctx, local, r.job())
	}
	exit, failed := local.Stop(r.job(), exit)
	rep := readReport(local, r)
	if r.Pull = cmp.Or(r.Pull, rep.pull); r.Pull != 0 {
		r.PullURL = account.PullURL(r.Repo, r.Pull)
	}
	exit = rep.addTo(exit, t.Settings.Redactor())
	if t.Keep {
		fmt.Fprintf(t.Err, "The workspace, the task and the log are in %s\n", filepath.Join(dir, r.job()))
	} else {
		failed = errors.Join(failed, local.Remove(r.job()), os.Remove(dir))
	}
	return r.endedBy(exit), errors.Join(err, failed)
}

// readSubject returns the text of r's issue. If that is a pull request, it makes r continue the branch.
func (t Trial) readSubject(ctx context.Context, profile *profiles.Profile, r *Run) (string, error) {
	client, err := github.New(github.AccountOf(profile.Settings))
	if err != nil {
		return "", err
	}
	reader := &repoReader{Client: client, profile: profile, repo: r.Repo}
	issue, err := reader.Issue(ctx, r.Repo, r.Issue)
	if err != nil {
		fmt.Fprintf(t.Err, "The task file only names the issue: %s\n", err)
		return "", nil
	}
	if issue.Pull != nil {
		c, err := reader.readContinuation(ctx, r.Issue, nil)
		r.Issue, r.Pull, r.branch = 0, r.Issue, c.pull.Head.Branch
		return pullText(c.pull, "", c.feedback), cmp.Or(err, c.obstacle)
	}
	comments, err := reader.commentsText(ctx, issue)
	if err = cmp.Or(err, reader.unchecked); err != nil {
		fmt.Fprintf(t.Err, "The task file may lack comments: %s\n", err)
	}
	return issueTextOf(issue) + comments, nil
}

func (t Trial) resolve() (*profiles.Profile, runSpec, error) {
	err := errors.New("there is no such pipeline profile; write one with AGENT_ADAPTER=pipeline, as docs/pipeline.md shows")
	for _, problem := range t.Settings.Problems {
		err = errors.Join(err, problem.Err)
	}
	for _, profile := range pipelines(t.Settings) {
		if t.Profile != "" && t.Settings.Find(t.Profile) != profile {
			continue
		}
		var spec runSpec
		if spec, err = validate(profile, parseRequest(t.Request)); err == nil {
			if hasCommand(profile) {
				return profile, spec, nil
			}
			err = fmt.Errorf("%s has no PIPELINE_COMMAND here; run this on one of its PIPELINE_NODES", profile.Name)
		}
	}
	return nil, runSpec{}, err
}

func (t Trial) watch(ctx context.Context, r Runner, job string) (runner.Exit, error) {
	out := newOutput(r, job, t.Settings.Redactor().Values())
	for from := int64(0); ctx.Err() == nil; {
		exit := r.Status(job)
		text, to, err := out.next(from, exit.Result != "")
		if err == nil {
			_, err = io.WriteString(t.Out, text)
		}
		switch {
		case err != nil:
			return runner.NewExit(cancelled, "its output cannot be shown"), err
		case to == from && exit.Result != "":
			return exit, nil
		case to == from:
			time.Sleep(statusEvery)
		}
		from = to
	}
	return runner.NewExit(cancelled, "it was interrupted"), nil
}
