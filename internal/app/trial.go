package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/internal/control"
	"postern/internal/feature/botport"
	"postern/internal/feature/council"
	"postern/internal/feature/doctor"
	"postern/internal/feature/jobs"
	"postern/internal/feature/pipeline"
	"postern/internal/feature/setup"
	"postern/internal/github"
	"postern/internal/mail"
	"postern/internal/route"
	"postern/internal/setting"
	"postern/profiles"
)

// agentTrials has one trial for each profile. status is what its gateway knows, if anything.
func agentTrials(set *profiles.Set, routes *route.Table, status control.Status, prompts bool) (trials []doctor.Trial) {
	for _, p := range set.Routes() {
		var state control.Profile
		if i := slices.IndexFunc(status.Profiles, func(s control.Profile) bool { return s.ID == p.ID }); i >= 0 {
			state = status.Profiles[i]
		}
		try := func(ctx context.Context) (string, error) {
			switch {
			case p.Adapter == pipeline.Adapter:
				return "its command can start", pipeline.Check(p)
			case p.Adapter == botport.Adapter && state.Down != "":
				return "", errors.New(state.Down)
			case p.Adapter == botport.Adapter && status.Running:
				return "its bot is connected", nil
			case !route.Serves(p):
				return "its settings load", nil
			case route.HasCheck(p):
				return routes.Check(ctx, p)
			case state.Halted:
				return "", doctor.Caution("it is halted, so it was sent no prompt; lift the halt with `postern resume`")
			case !prompts:
				return "", doctor.Caution("it was sent no prompt; leave out --no-prompts to try it")
			}
			return prompt(ctx, routes, p, state)
		}
		trials = append(trials, doctor.Trial{Topic: "Agents", Subject: fmt.Sprintf("%s (%s)", p.ID, p.Adapter), Try: try})
	}
	return trials
}

func prompt(ctx context.Context, routes *route.Table, p *profiles.Profile, state control.Profile) (string, error) {
	began := time.Now()
	if err := routes.Probe(ctx, p); err != nil {
		return "", err
	}
	if state.Down != "" {
		return "", doctor.Caution("it answers this command, but the running Postern, whose environment may differ, has it down: " + state.Down)
	}
	return fmt.Sprintf("it answered a prompt in %.1f s", time.Since(began).Seconds()), nil
}

// jobTrials passes on what the scheduler has found in the jobs' files, scripts and targets.
func jobTrials(list jobs.List) (trials []doctor.Trial) {
	add := func(text string, err error) {
		trials = append(trials, doctor.Trial{Topic: "Jobs", Try: func(context.Context) (string, error) { return text, err }})
	}
	for _, warning := range list.Warnings {
		add("", errors.New(warning))
	}
	if len(list.Warnings) == 0 && slices.ContainsFunc(list.Jobs, func(e jobs.Entry) bool { return e.Version != 0 }) {
		add("every job loads, and every script is in place", nil)
	}
	return trials
}

// mailTrials logs in once for each account, since a server may lock one that fails often.
func mailTrials(set *profiles.Set) (trials []doctor.Trial) {
	var accounts []*setting.Scope
	add := func(who string, s *setting.Scope) {
		if i := slices.IndexFunc(accounts, func(known *setting.Scope) bool { return mail.SameAccount(known, s) }); i >= 0 {
			trials[i].Subject += ", " + who
		} else if mail.Wanted(s) {
			accounts = append(accounts, s)
			trials = append(trials, doctor.Trial{Topic: "Mail", Subject: who, Try: func(ctx context.Context) (string, error) { return mail.Try(ctx, s) }})
		}
	}
	add("the root", set.Settings)
	for _, p := range set.Profiles {
		add(p.ID, p.Settings)
	}
	return trials
}

// githubTrials has one trial for each council, and for each repository of a pipeline.
func githubTrials(home string, set *profiles.Set) (trials []doctor.Trial) {
	add := func(p *profiles.Profile, try func(context.Context) (string, error)) {
		trials = append(trials, doctor.Trial{Topic: "GitHub", Subject: p.ID, Try: try})
	}
	for _, p := range set.Profiles {
		if setup.IsExample(home, p.ID) {
			continue // Its repository is made up.
		}
		for _, repo := range pipeline.Repos(p) {
			add(p, func(ctx context.Context) (string, error) { return tryRepo(ctx, p, repo) })
		}
	}
	for _, p := range council.Councils(set) {
		add(p, func(ctx context.Context) (string, error) {
			if council.Rehearses(p) {
				return "", doctor.Caution("it works only in the sandbox; set COUNCIL_REPO and GITHUB_TOKEN, or delete the profile")
			}
			repo, err := council.Destination(ctx, p)
			if err != nil {
				return "", err
			}
			return tryRepo(ctx, p, repo)
		})
	}
	return trials
}

func tryRepo(ctx context.Context, p *profiles.Profile, repo github.Repo) (string, error) {
	account := github.AccountOf(p.Settings)
	if account.Token == "" {
		return "", doctor.Caution(fmt.Sprintf("GITHUB_TOKEN is not set, so Postern cannot label or comment in %s; set it, unless runs start from Discord only", repo))
	}
	client, err := github.New(account)
	if err != nil {
		return "", err
	}
	return "GITHUB_TOKEN has access to " + string(repo), client.CheckAccess(ctx, repo)
}
