package pipeline

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
)

// A State is where a run stands: queued, running, or its result.
type State = runner.Result

// The states besides the runner's own results.
const (
	queued    State = "queued"
	running   State = "running"
	cancelled State = "cancelled"
	halted    State = "halted"
	skipped   State = "skipped" // Another poller claimed its issue, or it has nothing to continue.
)

var stateEmoji = map[State]string{
	queued: "⏳", running: "▶️", runner.Succeeded: "✅", runner.Failed: "❌", runner.TimedOut: "⏰",
	runner.Lost: "❓", cancelled: "⏹️", halted: "🛑", skipped: "⏭️",
}

// A Run is one request, from the queue to its result.
type Run struct {
	Number  int         `json:"number"`
	Profile string      `json:"profile"`
	Asker   string      `json:"asked_by"`
	Repo    github.Repo `json:"repo"`
	Issue   int         `json:"issue,omitempty"`
	Title   string      `json:"title"`
	State   State       `json:"state"`
	Detail  string      `json:"detail,omitempty"`
	Created time.Time   `json:"created"`
	Started time.Time   `json:"started,omitzero"`
	Ended   time.Time   `json:"ended,omitzero"`
	// Pull is the pull request that the run has opened, or continues.
	Pull    int    `json:"pull_request,omitempty"`
	PullURL string `json:"pull_request_url,omitempty"`
	// Continues is the first run on the branch that this run continues: the run itself, if none opened the pull request.
	Continues int `json:"continues,omitempty"`
	// Node is where the run has or had its worker, unless that is the gateway's machine.
	Node string `json:"node,omitempty"`

	turn     string
	branch   string // Of its pull request, once that has been read.
	thread   chat.Channel
	note     string // A failure that did not stop the run, such as GitHub being away.
	claim    claim
	damage   error // Why the stored row makes no sense. It fails the run.
	labelled bool  // A label or a review asked for it, and not a message.
	prepared bool  // Its pull request has been read, or its issue read and claimed as far as GitHub allowed.
	launched bool  // The runner has started its job.
}

// Open reports whether the run is queued or running.
func (r Run) Open() bool { return r.Ended.IsZero() }

// Succeeded reports whether the command ended with exit code 0.
func (r Run) Succeeded() bool { return r.State == runner.Succeeded }

// job is the runner's name for the run. The time keeps it apart from the
// folders of an earlier database.
func (r Run) job() string {
	return strconv.Itoa(r.Number) + r.Created.UTC().Format("-20060102-150405")
}

// subject returns the number of the issue or the pull request that the run is for, or zero.
func (r Run) subject() int {
	if r.Continues != 0 {
		return r.Pull
	}
	return r.Issue
}

func (r Run) target() string { return runSpec{repo: r.Repo, issue: r.subject()}.target() }

// first returns the number of the first run on the run's branch.
func (r Run) first() int { return cmp.Or(r.Continues, r.Number) }

// lacksBranch reports whether the run is a reply to one that has reported no pull request.
func (r Run) lacksBranch() bool { return r.Continues != 0 && r.Pull == 0 }

func (r Run) endedBy(exit runner.Exit) Run {
	r.State, r.Detail, r.Ended = exit.Result, exit.Detail, exit.At
	return r
}

func (r Run) duration() time.Duration {
	if r.Started.IsZero() {
		return 0
	}
	d := max(cmp.Or(r.Ended, time.Now()).Sub(r.Started), time.Millisecond)
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}

// status is the state in words, such as "failed after 3m2s".
func (r Run) status() string {
	switch {
	case r.Started.IsZero():
		return string(r.State)
	case r.Open():
		return fmt.Sprintf("running for %s%s", r.duration(), r.where())
	}
	return fmt.Sprintf("%s after %s%s", r.State, r.duration(), r.where())
}

// where returns the words that name the run's node, if it has one.
func (r Run) where() string {
	if r.Node == "" {
		return ""
	}
	return " on " + r.Node
}

// sentence says how the run stands.
func (r Run) sentence() string {
	text := fmt.Sprintf("Run %d (%s): %s", r.Number, r.target(), r.status())
	if r.Detail != "" {
		text += "; " + r.Detail
	}
	return text + "."
}

// String describes the run for a terminal.
func (r Run) String() string {
	if r.PullURL == "" {
		return r.sentence() + "\n"
	}
	return r.sentence() + "\nPull request: " + r.PullURL + "\n"
}
