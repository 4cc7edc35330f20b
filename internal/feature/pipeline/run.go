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
	skipped   State = "skipped" // Another poller claimed its issue.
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

	turn     string
	thread   chat.Channel
	note     string // A failure that did not stop the run, such as GitHub being away.
	claim    claim
	damage   error // Why the stored row makes no sense. It fails the run.
	labelled bool  // A label asked for it, and not a message.
	prepared bool  // Its issue has been read and claimed, as far as GitHub allowed.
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

func (r Run) target() string { return runSpec{repo: r.Repo, issue: r.Issue}.target() }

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
		return fmt.Sprintf("running for %s", r.duration())
	}
	return fmt.Sprintf("%s after %s", r.State, r.duration())
}

// String is one line for a terminal.
func (r Run) String() string {
	text := fmt.Sprintf("Run %d (%s): %s", r.Number, r.target(), r.status())
	if r.Detail != "" {
		text += "; " + r.Detail
	}
	return text + ".\n"
}
