package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/profiles"
)

// The names of buttons. They are part of posted messages, so they never change.
const (
	actionCancel = "cancel"
	actionRetry  = "retry"
)

var errNoPipeline = errors.New("no pipeline takes orders from you here; `postern status` lists the profiles")

// Actions returns the pipeline's commands and buttons.
func (p *Pipeline) Actions() []gateway.Action {
	number := []chat.Option{{Name: "run", Description: "The run's number", Required: true, Completes: true}}
	return []gateway.Action{{
		Command: chat.Command{Name: "run", Description: "Start a pipeline run", Options: []chat.Option{
			{Name: "repo", Description: "owner/repo, or owner/repo#12 for an issue or a pull request", Required: true, Completes: true},
			{Name: "task", Description: "What to do; an issue needs none"},
		}},
		Run: p.runCommand, Complete: p.completeRepo,
	}, {
		Command: chat.Command{Name: "runs", Description: "Show the pipeline's queue"},
		Run:     p.runsCommand,
	}, {
		Command: chat.Command{Name: actionCancel, Description: "Cancel a pipeline run", Options: number},
		Run:     p.cancelCommand, Complete: p.completeRun,
	}, {
		Command: chat.Command{Name: actionRetry, Description: "Do a pipeline run again", Options: number},
		Run:     p.retryCommand, Complete: p.completeRun,
	}}
}

// allowedPipelines returns the pipelines that allow an action's user in its channel.
func (p *Pipeline) allowedPipelines(a chat.Action) []*profiles.Profile {
	set := p.Settings()
	return slices.DeleteFunc(pipelines(set), func(profile *profiles.Profile) bool {
		return !set.Allows(profile, a.By, p.Directory()) || !set.AllowsChannel(profile, a.Channel)
	})
}

func (p *Pipeline) mayUse(a chat.Action) func(profile string) bool {
	allowedPipelines := p.allowedPipelines(a)
	return func(id string) bool {
		return slices.ContainsFunc(allowedPipelines, func(profile *profiles.Profile) bool { return profile.ID == id })
	}
}

func (p *Pipeline) runCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	asked, err := parseRequest(a.Options["repo"]+" "+a.Options["task"]), errNoPipeline
	for _, profile := range p.allowedPipelines(a) {
		var spec runSpec
		if spec, err = validate(profile, asked); err == nil {
			return p.submit(ctx, a, profile.ID, spec)
		}
	}
	return chat.Answer{}, err
}

func (p *Pipeline) submit(ctx context.Context, a chat.Action, profile string, spec runSpec) (chat.Answer, error) {
	err := p.Core.Submit(ctx, spec.trigger("run/"+a.ID.String(), profile, a.Channel, a.By))
	return chat.Answer{Text: "Asked for a run of " + markdown.Escape(spec.target()) + ".", Spent: true}, err
}

func (p *Pipeline) runsCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	if len(p.allowedPipelines(a)) == 0 {
		return chat.Answer{}, errNoPipeline
	}
	list, err := p.list(ctx, p.mayUse(a))
	return chat.Answer{Text: list.Text}, err
}

// namedRun returns the run that a command or a button names, if its profile allows the user.
func (p *Pipeline) namedRun(ctx context.Context, a chat.Action) (Run, error) {
	number, err := strconv.Atoi(strings.Trim(a.Arg+a.Options["run"], "# "))
	if err != nil {
		return Run{}, errors.New("give the number of a run; /runs lists them")
	}
	r, err := p.tables.run(ctx, number)
	if err == nil && !p.mayUse(a)(r.Profile) {
		err = errNoPipeline
	}
	return r, err
}

func (p *Pipeline) cancelCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	r, err := p.namedRun(ctx, a)
	if err != nil {
		return chat.Answer{}, err
	}
	if !r.Open() {
		return chat.Answer{Text: "It had already ended. " + headline(r), Spent: true}, nil
	}
	r, err = p.cancel(ctx, r, a.By.Name)
	return chat.Answer{Text: headline(r), Spent: true}, err
}

func (p *Pipeline) retryCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	r, err := p.namedRun(ctx, a)
	if err != nil {
		return chat.Answer{}, err
	}
	spec, err := p.retrySpec(ctx, r)
	if err != nil {
		return chat.Answer{}, err
	}
	return p.submit(ctx, a, r.Profile, spec)
}

// retrySpec returns the request that does an ended run again.
func (p *Pipeline) retrySpec(ctx context.Context, r Run) (runSpec, error) {
	if r.Open() {
		return runSpec{}, fmt.Errorf("run %d is still %s; cancel it first", r.Number, r.State)
	}
	if r.lacksBranch() {
		return runSpec{}, fmt.Errorf("run %d has no branch to continue; retry run %d", r.Number, r.Continues)
	}
	spec, _, err := p.tables.spec(ctx, r)
	spec.issue = cmp.Or(r.Pull, spec.issue) // Or a second pull request would be opened.
	return spec, err
}

func (p *Pipeline) completeRepo(_ context.Context, a chat.Action) (choices []chat.Choice) {
	typed, issue, _ := strings.Cut(strings.ToLower(strings.TrimSpace(a.Options["repo"])), "#")
	for _, profile := range p.allowedPipelines(a) {
		for _, repo := range Repos(profile) {
			if strings.Contains(strings.ToLower(string(repo)), typed) {
				choices = append(choices, chat.Choice{Value: strings.TrimSuffix(string(repo)+"#"+issue, "#")})
			}
		}
	}
	return choices
}

func (p *Pipeline) completeRun(ctx context.Context, a chat.Action) (choices []chat.Choice) {
	const maxChoices = 25                       // Discord's limit.
	runs, _ := p.tables.recent(ctx, maxChoices) // A completion cannot show an error; /runs does.
	mayUse, typed := p.mayUse(a), strings.ToLower(strings.TrimSpace(a.Options["run"]))
	for _, r := range runs {
		label := fmt.Sprintf("%d · %s · %s %s", r.Number, r.State, r.target(), r.Title)
		if mayUse(r.Profile) && r.Open() == (a.Name == actionCancel) && strings.Contains(strings.ToLower(label), typed) {
			choices = append(choices, chat.Choice{Label: label, Value: strconv.Itoa(r.Number)})
		}
	}
	return choices
}
