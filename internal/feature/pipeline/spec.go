package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"postern/internal/github"
	"postern/internal/markdown"
	"postern/internal/setting"
	"postern/profiles"
)

// maxTask is in bytes, and as long as an agent's reply can be.
const maxTask = 1 << 20

// A runSpec is what a run is asked to do.
type runSpec struct {
	repo  github.Repo
	issue int // Zero if there is only a task.
	task  string
}

var (
	// target is owner/repo or owner/repo#12, or the link to either.
	target    = regexp.MustCompile(`^(?:https?://[^/]+/)?([^/#]+/[^/#]+?)(?:/|\.git|(?:#|/issues/)([1-9]\d{0,8})/?(?:[#?].*)?)?$`)
	bareIssue = regexp.MustCompile(`^#([1-9]\d{0,8})[.!]?$`)
	firstWord = regexp.MustCompile(`(?s)^[\s\pZ]*([^\s\pZ]*)[\s\pZ]*(.*)`)

	errNoTarget = errors.New("name a repository and an issue, as in owner/repo#12, or a repository and then the task")
)

// parseSpec reads a target and the task that follows it.
func parseSpec(text string) (runSpec, error) {
	words := firstWord.FindStringSubmatch(text)
	m := target.FindStringSubmatch(strings.Trim(strings.TrimRight(words[1], ".,:;!"), "`*<>\"“”"))
	if m == nil {
		return runSpec{}, errNoTarget
	}
	spec := runSpec{task: strings.TrimSpace(words[2])}
	if bare := bareIssue.FindStringSubmatch(spec.task); m[2] == "" && bare != nil { // A phone puts a space before the #.
		m[2], spec.task = bare[1], ""
	}
	spec.issue, _ = strconv.Atoi(m[2]) // Zero if there is none.
	var err error
	switch spec.repo, err = github.ParseRepo(m[1]); {
	case err != nil, spec.issue == 0 && spec.task == "":
		return runSpec{}, errNoTarget
	case len(spec.task) > maxTask:
		return runSpec{}, errors.New("the task is over 1 MiB; put it in an issue or a file of the repository")
	}
	return spec, nil
}

// parseSpecFor is parseSpec for one profile, which must list the repository.
func parseSpecFor(p *profiles.Profile, text string) (runSpec, error) {
	spec, err := parseSpec(text)
	if err != nil {
		return spec, err
	}
	asked := spec.repo
	if spec.repo = listed(p, asked); spec.repo == "" {
		return spec, fmt.Errorf("%s does not run for %s; its PIPELINE_REPOS has %s", p.Name, asked, strings.Join(setting.Items(p.Settings.Lookup(keyRepos.Name).Text), ", "))
	}
	return spec, nil
}

func (spec runSpec) target() string {
	if spec.issue == 0 {
		return string(spec.repo)
	}
	return fmt.Sprintf("%s#%d", spec.repo, spec.issue)
}

// String is the text of a trigger that gives the order.
func (spec runSpec) String() string { return strings.TrimSpace("run " + spec.target() + " " + spec.task) }

// briefOf is how an issue appears in a task file.
func briefOf(i github.Issue) string {
	return strings.TrimSpace("# " + i.Title + "\n\n" + strings.ReplaceAll(i.Body, "\r\n", "\n"))
}

// taskFile is the text that a run is given: its issue, and then the asker's own words.
func taskFile(spec runSpec, brief string) string {
	if brief == "" && spec.issue != 0 {
		brief = "# Issue " + spec.target()
	}
	return strings.TrimSpace(brief+"\n\n"+spec.task) + "\n"
}

// titleOf returns the start of a task or of an issue, for lists.
func titleOf(text string) string {
	line, _, _ := strings.Cut(strings.TrimLeft(text, "# \n"), "\n")
	return markdown.Clip(line, 80)
}
