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
	"postern/internal/secret"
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
	Error    string   `json:"error,omitempty"`    // Why some worktrees may be missing from Changes.

	node string // Empty for this machine.
}

// A change is the diff of one worktree.
type change struct {
	Repository string `json:"repository"` // The name of its folder.
	Branch     string `json:"branch"`
	workdir.Diff
	Error string `json:"error,omitempty"` // Why the diff is not known.
}

// Actions returns /diff.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{{Command: chat.Command{Name: "diff", Description: "Show what the agents have changed in this thread's worktree"}, Run: s.diff}}
}

func (s *Service) diff(ctx context.Context, a chat.Action) (answer chat.Answer, _ error) {
	var lines []string
	withheld, mask := false, s.Settings().Redactor()
	for _, r := range append([]diffResult{s.diffHere(ctx, s.requestFor(a, ""))}, s.diffOnNodes(ctx, a)...) {
		withheld = withheld || r.Withheld
		for _, c := range r.Changes {
			if lines = append(lines, c.describe(r.node, mask)); c.Summary != "" {
				answer.Files = append(answer.Files, chat.File{Name: c.fileName(r.node), Data: c.Patch})
			}
		}
		if r.Error != "" {
			lines = append(lines, "⚠️ "+markdown.Escape(mask.Line(r.Error)))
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

// diffHere answers a request from this machine's worktrees. One that cannot be read hides no other.
func (s *Service) diffHere(ctx context.Context, request diffRequest) (r diffResult) {
	here, err := s.Manager.InThread(request.Thread.ID)
	if err != nil {
		r.Error = err.Error()
	}
	for _, w := range here {
		if !s.maySee(request, w) {
			r.Withheld = true
			continue
		}
		c := change{Repository: filepath.Base(w.Repository), Branch: w.Branch}
		if d, err := s.Manager.Diff(ctx, w); err != nil {
			c.Error = err.Error()
		} else {
			c.Diff = d
		}
		r.Changes = append(r.Changes, c)
	}
	return r
}

func (s *Service) maySee(r diffRequest, w workdir.Worktree) bool {
	return r.Operator || slices.ContainsFunc(s.Settings().Routes(), func(p *profiles.Profile) bool {
		return slices.Contains(r.Profiles, p.ID) && s.Manager.Dir(p, chat.Actor{Kind: chat.TurnWork, Channel: r.Thread}) == w.Path
	})
}

func (c change) describe(node string, mask secret.Redactor) string {
	line := "**" + markdown.Escape(c.Repository) + "**"
	if node != "" {
		line += " on the node " + markdown.Escape(node)
	}
	line += ", on `" + strings.ReplaceAll(c.Branch, "`", "") + "`: "
	switch {
	case c.Error != "":
		return "⚠️ " + line + markdown.Escape(mask.Line(c.Error))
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
