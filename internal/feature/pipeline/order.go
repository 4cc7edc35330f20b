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

// An order is what a run is asked to do.
type order struct {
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

// parseOrder reads a target and the task that follows it.
func parseOrder(text string) (order, error) {
	words := firstWord.FindStringSubmatch(text)
	m := target.FindStringSubmatch(strings.Trim(strings.TrimRight(words[1], ".,:;!"), "`*<>\"“”"))
	if m == nil {
		return order{}, errNoTarget
	}
	o := order{task: strings.TrimSpace(words[2])}
	if bare := bareIssue.FindStringSubmatch(o.task); m[2] == "" && bare != nil { // A phone puts a space before the #.
		m[2], o.task = bare[1], ""
	}
	o.issue, _ = strconv.Atoi(m[2]) // Zero if there is none.
	var err error
	switch o.repo, err = github.ParseRepo(m[1]); {
	case err != nil, o.issue == 0 && o.task == "":
		return order{}, errNoTarget
	case len(o.task) > maxTask:
		return order{}, errors.New("the task is over 1 MiB; put it in an issue or a file of the repository")
	}
	return o, nil
}

// orderFor is parseOrder for one profile, which must list the repository.
func orderFor(p *profiles.Profile, text string) (order, error) {
	o, err := parseOrder(text)
	if err != nil {
		return o, err
	}
	asked := o.repo
	if o.repo = listed(p, asked); o.repo == "" {
		return o, fmt.Errorf("%s does not run for %s; its PIPELINE_REPOS has %s", p.Name, asked, strings.Join(setting.Items(p.Settings.Lookup(keyRepos.Name).Text), ", "))
	}
	return o, nil
}

func (o order) target() string {
	if o.issue == 0 {
		return string(o.repo)
	}
	return fmt.Sprintf("%s#%d", o.repo, o.issue)
}

// String is the text of a trigger that gives the order.
func (o order) String() string { return strings.TrimSpace("run " + o.target() + " " + o.task) }

// briefOf is how an issue appears in a task file.
func briefOf(i github.Issue) string {
	return strings.TrimSpace("# " + i.Title + "\n\n" + strings.ReplaceAll(i.Body, "\r\n", "\n"))
}

// taskFile is the text that a run is given: its issue, and then the asker's own words.
func taskFile(o order, brief string) string {
	if brief == "" && o.issue != 0 {
		brief = "# Issue " + o.target()
	}
	return strings.TrimSpace(brief+"\n\n"+o.task) + "\n"
}

// titleOf returns the start of a task or of an issue, for lists.
func titleOf(text string) string {
	line, _, _ := strings.Cut(strings.TrimLeft(text, "# \n"), "\n")
	return markdown.Clip(line, 80)
}
