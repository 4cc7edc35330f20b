package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"postern/internal/chat"
	"postern/internal/github"
	"postern/internal/setting"
	"postern/internal/work"
	"postern/profiles"
)

const (
	maxTask  = 1 << 20 // In bytes, and as long as an agent's reply can be.
	maxIssue = 999_999_999
)

// A runSpec is what a run is asked to do.
type runSpec struct {
	repo   github.Repo
	issue  int // Or a pull request. Zero if there is only a task.
	task   string
	title  string       // If empty, the start of the issue or of the task.
	linkIn chat.Channel // Gets a link to the run's thread, if set.
}

var (
	// target is owner/repo or owner/repo#12, or the link to either.
	target    = regexp.MustCompile(`^(?:https?://[^/]+/)?([^/#]+/[^/#]+?)(?:/|\.git|(?:#|/issues/|/pull/)([1-9]\d{0,8})(?:/files|/changes|/commits)?/?(?:[#?].*)?)?$`)
	bareIssue = regexp.MustCompile(`^#([1-9]\d{0,8})[.!]?$`)
	firstWord = regexp.MustCompile(`(?s)^[\s\pZ]*([^\s\pZ]*)[\s\pZ]*(.*)`)

	errNotARequest = errors.New("the message asks for no run")
	errNoTarget    = errors.New("name a repository and an issue, as in owner/repo#12, or a repository and then the task")
)

// specOf returns the run that a request asks for, or errNotARequest for small talk.
func specOf(request work.Request) (runSpec, error) {
	if len(request.Payload) > 0 {
		var asked work.RunRequest
		if err := json.Unmarshal(request.Payload, &asked); err != nil {
			return runSpec{}, fmt.Errorf("the stored request is damaged (%w); ask again", err)
		}
		return validate(request.Profile, asked)
	}
	verb, text := request.ParseVerb("run")
	if verb == "" || !request.Addressed {
		return runSpec{}, errNotARequest
	}
	return validate(request.Profile, parseRequest(text))
}

// replyOf returns a person's words in a thread, unless they ask for a run of their own.
func replyOf(request work.Request) string {
	if request.By.Kind != chat.Person || request.From.Parent == 0 || len(request.Payload) > 0 {
		return ""
	}
	if verb, text := request.ParseVerb("run"); verb != "" && parseRequest(text).Repo != "" {
		return ""
	}
	return strings.TrimSpace(strings.TrimLeft(strings.TrimPrefix(request.Text, "@"+request.Profile.Name), ",:"))
}

// parseRequest reads a target and the task that follows it. Without a target it
// returns the zero RunRequest, which validate refuses.
func parseRequest(text string) work.RunRequest {
	words := firstWord.FindStringSubmatch(text)
	m := target.FindStringSubmatch(strings.Trim(strings.TrimRight(words[1], ".,:;!"), "`*<>\"“”"))
	if m == nil {
		return work.RunRequest{}
	}
	issue, task := m[2], strings.TrimSpace(words[2])
	if bare := bareIssue.FindStringSubmatch(task); issue == "" && bare != nil { // A phone puts a space before the #.
		issue, task = bare[1], ""
	}
	number, _ := strconv.Atoi(issue) // Zero if there is none.
	return work.RunRequest{Repo: m[1], Issue: number, Task: task}
}

// validate checks a request, typed or sent as data, against the profile that is to run it.
func validate(p *profiles.Profile, asked work.RunRequest) (runSpec, error) {
	repo, err := github.ParseRepo(asked.Repo)
	spec := runSpec{repo: listedRepo(p, repo), issue: asked.Issue, task: strings.TrimSpace(asked.Task), title: asked.Title, linkIn: asked.LinkIn}
	switch {
	case err != nil, spec.issue < 0, spec.issue > maxIssue, spec.issue == 0 && spec.task == "":
		return runSpec{}, errNoTarget
	case len(spec.task) > maxTask:
		return runSpec{}, errors.New("the task is over 1 MiB; put it in an issue or a file of the repository")
	case spec.repo == "":
		return runSpec{}, fmt.Errorf("%s does not run for %s; its PIPELINE_REPOS has %s", p.Name, repo, strings.Join(setting.Items(p.Settings.Lookup(keyRepos.Name).Text), ", "))
	}
	return spec, nil
}

func (spec runSpec) target() string {
	if spec.issue == 0 {
		return string(spec.repo)
	}
	return fmt.Sprintf("%s#%d", spec.repo, spec.issue)
}

// trigger returns the Trigger that asks a profile for the run. The pipeline reads
// its Payload; the Text is for the breaker and for people who read the chain.
func (spec runSpec) trigger(key, profile string, in chat.Channel, by chat.Author) work.Trigger {
	return work.Trigger{
		Key: key, Profile: profile, Channel: in, By: by,
		Text:    strings.TrimSpace("run " + spec.target() + " " + spec.task),
		Payload: work.RunRequest{Repo: string(spec.repo), Issue: spec.issue, Task: spec.task}.Payload(),
	}
}
