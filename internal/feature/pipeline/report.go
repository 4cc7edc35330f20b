package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/markdown"
	"postern/internal/secret"
)

const maxSummary = 300

var errReportFormat = errors.New(`write JSON such as {"pull_request": "https://github.com/octo/site/pull/13", "summary": "The tests pass"}`)

// A report is what a command has written to PIPELINE_RESULT_FILE. An agent may be its author, so only
// a number is taken from it: the link is built here, and the branch is read from GitHub.
type report struct {
	pull    int
	summary string
	err     error // Why the file is ignored.
}

func readReport(jobs Runner, r Run) report {
	data, err := jobs.Report(r.job())
	if err != nil {
		return report{err: err}
	}
	return parseReport(data, r.Repo)
}

func parseReport(data []byte, repo github.Repo) report {
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return report{}
	}
	var file struct {
		Pull    any    `json:"pull_request"` // A link or a number.
		Summary string `json:"summary"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if decoder.Decode(&file) != nil || decoder.More() {
		return report{err: errReportFormat}
	}
	if file.Pull == nil || file.Pull == "" {
		return report{summary: file.Summary}
	}
	named := strings.TrimSpace(fmt.Sprint(file.Pull))
	if !strings.Contains(named, "/") {
		named = string(repo) + "#" + strings.TrimPrefix(named, "#")
	}
	asked := parseRequest(named)
	if asked.Issue == 0 || !repo.Is(github.Repo(asked.Repo)) {
		return report{err: fmt.Errorf("pull_request must be the link or the number of a pull request in %s", repo)}
	}
	return report{pull: asked.Issue, summary: file.Summary}
}

// addTo returns exit with the summary, or with the reason why the file is ignored.
func (rep report) addTo(exit runner.Exit, redactor secret.Redactor) runner.Exit {
	text := markdown.Clip(strings.TrimSuffix(redactor.Line(rep.summary), "."), maxSummary)
	if rep.err != nil {
		text = "its PIPELINE_RESULT_FILE is ignored: " + rep.err.Error()
	}
	if exit.Detail != "" && text != "" {
		exit.Detail += "; "
	}
	exit.Detail += text
	return exit
}

// storeReportedPull records the pull request that a run has opened. The first one that it reports counts.
func (p *Pipeline) storeReportedPull(ctx context.Context, r Run, rep report) error {
	if rep.pull == 0 || r.Pull != 0 {
		return nil
	}
	set := p.Settings()
	settings := set.Settings
	if profile := set.Get(r.Profile); profile != nil {
		settings = profile.Settings
	}
	link := github.AccountOf(settings).PullURL(r.Repo, rep.pull)
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.SetOpenedPull(ctx, rep.pull, link, r.Number) })
}
