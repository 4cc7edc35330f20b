package pipeline

import (
	"time"

	"postern/internal/chat"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
)

// KindRun is the kind of work that a run is to a node. It takes a nodeRequest, and returns a nodeResult.
const KindRun = "run"

// What a node sends about a run, each with the type of its value. After a restart the node sends all of them again.
const (
	unmeteredEvent = "run.unmetered" // None. The run's cost will be unknown.
	outputEvent    = "run.output"    // outputPiece
	reportEvent    = "run.report"    // reportFile
)

// A nodeRequest is a run as it goes to a node. It has no command, folder or key: the node's own profile has those.
type nodeRequest struct {
	Actor   chat.Actor    `json:"actor"`
	Number  int           `json:"number"`
	Repo    github.Repo   `json:"repo"`
	Issue   int           `json:"issue,omitempty"`
	Pull    int           `json:"pull,omitempty"`
	Branch  string        `json:"branch,omitempty"`
	Task    string        `json:"task"`
	Timeout time.Duration `json:"timeout"`
	Lease   time.Duration `json:"lease"`
	Metered bool          `json:"metered,omitempty"` // The node must refuse a run that it would not meter.
}

// An outputPiece is masked output, and its offset in the gateway's copy.
type outputPiece struct {
	At   int64  `json:"at"`
	Text string `json:"text"`
}

// A reportFile is a report as a command would write it.
type reportFile struct {
	Pull    int    `json:"pull_request,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// A nodeResult is how a run has ended on its node.
type nodeResult struct {
	Result runner.Result `json:"result"`
	Detail string        `json:"detail,omitempty"`
	Output int64         `json:"output"` // The size of the gateway's copy.
}
