package worktrees

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/node/nodeagent"
	"postern/internal/workdir"
	"postern/profiles"
)

// A diffRequest asks one machine for the changes in a thread's worktrees.
type diffRequest struct {
	Thread chat.Channel `json:"thread"`
	// An operator sees every worktree. Anyone else sees those of Profiles, whom they could as well ask for the files.
	Operator bool     `json:"operator,omitempty"`
	Profiles []string `json:"profiles,omitempty"`
}

// A diffResult is one machine's answer.
type diffResult struct {
	Changes  []change `json:"changes,omitempty"`  // There are several if the thread's agents work on different repositories.
	Withheld bool     `json:"withheld,omitempty"` // The thread has a worktree that the asker may not see.

	node string // Empty for this machine.
	err  error
}

// A change is the diff of one worktree.
type change struct {
	Repository string `json:"repository"` // The name of its folder.
	Branch     string `json:"branch"`
	workdir.Diff
}

// Actions returns /diff.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{{Command: chat.Command{Name: "diff", Description: "Show what the agents have changed in this thread's worktree"}, Run: s.diff}}
}

func (s *Service) diff(ctx context.Context, a chat.Action) (answer chat.Answer, _ error) {
	var lines []string
	withheld := false
	for _, r := range append([]diffResult{s.diffHere(ctx, s.requestFor(a, ""))}, s.diffOnNodes(ctx, a)...) {
		withheld = withheld || r.Withheld
		for _, c := range r.Changes {
			if lines = append(lines, c.describe(r.node)); c.Summary != "" {
				answer.Files = append(answer.Files, chat.File{Name: c.fileName(r.node), Data: c.Patch})
			}
		}
		if r.err != nil {
			lines = append(lines, "⚠️ "+markdown.Escape(s.Settings().Redactor().Line(r.err.Error())))
		}
	}
	switch {
	case lines != nil:
		answer.Text = strings.Join(lines, "\n")
	case withheld:
		answer.Text = "Only an operator, or someone who may ask an agent that works in this worktree, can see its changes."
	default:
		answer.Text = "There is no worktree here. A thread gets one when an agent with `AGENT_WORKTREE=thread` answers in it."
	}
	return answer, nil
}

// requestFor returns what to ask of a node or, if node is empty, of this machine.
func (s *Service) requestFor(a chat.Action, node string) diffRequest {
	set, dir := s.Settings(), s.Directory()
	r := diffRequest{Thread: a.Channel, Operator: set.IsOperator(a.By, dir)}
	for _, p := range set.Profiles {
		if nodeagent.NodeOf(p) == node && set.AllowsChannel(p, a.Channel) && set.Allows(p, a.By, dir) {
			r.Profiles = append(r.Profiles, p.ID)
		}
	}
	return r
}

// diffHere answers a request from this machine's worktrees.
func (s *Service) diffHere(ctx context.Context, request diffRequest) (r diffResult) {
	all, damaged := s.Manager.All()
	here := slices.DeleteFunc(all, func(w workdir.Worktree) bool { return w.Thread.ID != request.Thread.ID })
	if len(here) == 0 {
		return diffResult{err: damaged}
	}
	for _, w := range here {
		if !s.maySee(request, w) {
			r.Withheld = true
			continue
		}
		d, err := s.Manager.Diff(ctx, w)
		if err != nil {
			return diffResult{err: err}
		}
		r.Changes = append(r.Changes, change{filepath.Base(w.Repository), w.Branch, d})
	}
	return r
}

func (s *Service) maySee(r diffRequest, w workdir.Worktree) bool {
	return r.Operator || slices.ContainsFunc(s.Settings().Routes(), func(p *profiles.Profile) bool {
		return slices.Contains(r.Profiles, p.ID) && s.Manager.Dir(p, chat.Actor{Kind: chat.TurnWork, Channel: r.Thread}) == w.Path
	})
}

func (c change) describe(node string) string {
	line := "**" + markdown.Escape(c.Repository) + "**"
	if node != "" {
		line += " on the node " + markdown.Escape(node)
	}
	line += ", on `" + strings.ReplaceAll(c.Branch, "`", "") + "`: "
	switch {
	case c.Summary == "":
		return line + "no changes that are not merged."
	case c.NamesOnly:
		line += "too much to attach, so the file has only the names; "
	}
	return line + markdown.Escape(c.Summary) + "."
}

func (c change) fileName(node string) string {
	name := filepath.Base(c.Repository) + ".diff"
	if node != "" { // Another machine may have the same repository.
		name = node + "-" + name
	}
	return name
}
