package worktrees

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/workdir"
	"postern/profiles"
)

// Actions returns /diff.
func (s *Service) Actions() []gateway.Action {
	return []gateway.Action{{Command: chat.Command{Name: "diff", Description: "Show what the agents have changed in this thread's worktree"}, Run: s.diff}}
}

func (s *Service) diff(ctx context.Context, a chat.Action) (answer chat.Answer, _ error) {
	all, damaged := s.Manager.All()
	here := slices.DeleteFunc(all, func(w workdir.Worktree) bool { return w.Thread.ID != a.Channel.ID })
	if len(here) == 0 {
		return chat.Answer{Text: "There is no worktree here. A thread gets one when an agent with `AGENT_WORKTREE=thread` answers in it."}, damaged
	}
	here = slices.DeleteFunc(here, func(w workdir.Worktree) bool { return !s.maySee(a, w) })
	if len(here) == 0 {
		return chat.Answer{Text: "Only an operator, or someone who may ask an agent that works in this worktree, can see its changes."}, nil
	}
	var lines []string
	for _, w := range here { // There are several if the thread's agents work on different repositories.
		d, err := s.Manager.Diff(ctx, w)
		if err != nil {
			return answer, err
		}
		repository := filepath.Base(w.Repository)
		line := "**" + markdown.Escape(repository) + "**, on `" + w.Branch + "`: "
		switch {
		case d.Summary == "":
			lines = append(lines, line+"no changes that are not merged.")
			continue
		case d.NamesOnly:
			line += "too much to attach, so the file has only the names; "
		}
		lines = append(lines, line+d.Summary+".")
		answer.Files = append(answer.Files, chat.File{Name: repository + ".diff", Data: d.Patch})
	}
	answer.Text = strings.Join(lines, "\n")
	return answer, nil
}

// maySee reports whether someone could as well ask an agent for the worktree's files.
func (s *Service) maySee(a chat.Action, w workdir.Worktree) bool {
	set, dir := s.Settings(), s.Directory()
	return set.IsOperator(a.By, dir) || slices.ContainsFunc(set.Profiles, func(p *profiles.Profile) bool {
		return set.AllowsChannel(p, a.Channel) && set.Allows(p, a.By, dir) &&
			s.Manager.Dir(p, chat.Actor{Kind: chat.TurnWork, Channel: a.Channel}) == w.Path
	})
}
