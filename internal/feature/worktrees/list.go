package worktrees

import (
	"context"
	"fmt"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/rpc"
	"postern/internal/workdir"
)

// List is the method that `postern worktrees` calls.
const List rpc.Method[struct{}, Report] = "worktrees"

// A Report lists the worktrees, oldest thread first.
type Report struct {
	Worktrees []Entry `json:"worktrees"`
	Error     string  `json:"error,omitempty"` // Why some are not listed.
}

// An Entry is one worktree.
type Entry struct {
	Thread     chat.ID   `json:"thread"`
	Title      string    `json:"title"`
	Link       string    `json:"link"`
	Repository string    `json:"repository"`
	Path       string    `json:"path"`
	Branch     string    `json:"branch"`
	LastUsed   time.Time `json:"last_used"`
	workdir.State
	Error string `json:"error,omitempty"` // Why the state is not known.
}

// Serve answers the command line on server.
func (s *Service) Serve(server rpc.Server) {
	List.Serve(server, func(ctx context.Context, _ struct{}) (Report, error) { return s.Report(ctx), nil })
}

// Report lists this machine's worktrees. It needs only Manager and Settings.
func (s *Service) Report(ctx context.Context) Report {
	r, line := Report{Worktrees: []Entry{}}, s.Settings().Redactor().Line
	all, err := s.Manager.All()
	if err != nil {
		r.Error = line(err.Error())
	}
	for _, w := range all {
		e := Entry{
			Thread: w.Thread.ID, Title: line(w.Thread.Name), Link: w.Thread.Link(0),
			Repository: w.Repository, Path: w.Path, Branch: w.Branch, LastUsed: w.LastUsed.UTC(),
		}
		if e.State, err = s.Manager.Inspect(ctx, w); err != nil {
			e.Error = line(err.Error())
		}
		r.Worktrees = append(r.Worktrees, e)
	}
	return r
}

func (r Report) String() string {
	var blocks []string
	for _, e := range r.Worktrees {
		blocks = append(blocks, fmt.Sprintf("%q  %s\n  folder  %s\n  branch  %s in %s\n  state   %s; last turn %s\n",
			e.Title, e.Link, e.Path, e.Branch, e.Repository, e.describe(), e.LastUsed.Format("2006-01-02 15:04 UTC")))
	}
	if r.Error != "" {
		blocks = append(blocks, "Not listed: "+r.Error+"\n")
	}
	if blocks == nil {
		return "No thread has a worktree.\n"
	}
	return strings.Join(blocks, "\n")
}

func (e Entry) describe() string {
	if e.Error != "" {
		return "unknown: " + e.Error
	}
	var facts []string
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, fact)
		}
	}
	add(e.InUse, "in use")
	add(e.Missing, "folder deleted")
	add(e.Uncommitted > 0, fmt.Sprintf("%d uncommitted", e.Uncommitted))
	add(e.Unmerged > 0, fmt.Sprintf("%d unmerged", e.Unmerged))
	add(e.Submodules, "has submodules")
	add(facts == nil, "all merged")
	return strings.Join(facts, ", ")
}
