package jobs

import (
	"context"
	"fmt"
	"strings"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/work"
)

const (
	// listLength bounds the jobs in the answer to /jobs, and leaves room for its last line.
	listLength = chat.MaxText - 100
	// fieldLength bounds a name, a schedule or a cause there.
	fieldLength = 100
)

// jobsCommand answers /jobs, with the jobs that are in trouble first.
func (s *Scheduler) jobsCommand(ctx context.Context, a chat.Action) (chat.Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := s.listFor(ctx, chat.Actor{}, struct{}{})
	if err != nil {
		return chat.Answer{}, err
	}
	operator, typed := s.IsOperator(a.By), strings.ToLower(strings.Trim(a.Options["name"], "@ "))
	var troubled, fine []string
	for _, e := range list.Jobs {
		switch f := s.files[e.Name]; {
		case f == nil, !strings.Contains(strings.ToLower(e.Name), typed), !operator && !s.maySee(a, e.Name, f.owner):
		case f.err != nil || e.Last != nil && e.Last.inTrouble():
			troubled = append(troubled, "⚠️ "+s.describe(e, f, operator))
		default:
			fine = append(fine, s.describe(e, f, operator))
		}
	}
	return chat.Answer{Text: fit(append(troubled, fine...))}, nil
}

// maySee reports whether a job's profile allows the asker in the channel. An agent's
// job must also have been added for the asker, or in that channel.
func (s *Scheduler) maySee(a chat.Action, name string, o owner) bool {
	set := s.Settings()
	p := set.Get(profileOf(name))
	return p != nil && !p.Hidden && set.Allows(p, a.By, s.Directory()) && set.AllowsChannel(p, a.Channel) &&
		(!o.isAgent() || a.By.Is(o.Starter) || o.Channel.ID == a.Channel.ID)
}

// inTrouble reports whether the run failed, in whole or in part, or missed a target.
func (r Run) inTrouble() bool {
	state, _ := outcomeOf(r)
	return r.State == Failed || state == string(work.Failed) || state == withWarning
}

// describe returns a job in a few short lines. Causes may name paths and addresses, so only an operator gets them.
func (s *Scheduler) describe(e Entry, f *file, operator bool) string {
	field := func(text string) string { return markdown.Escape(markdown.Clip(s.redact(text), fieldLength)) }
	lines, cause := []string{"**" + field(e.Name) + "**", field(e.Schedule)}, ""
	if f.job == nil {
		lines[1] = "off"
	} else if !e.Next.IsZero() && !s.inSandbox() {
		lines[1] += fmt.Sprintf(" · next <t:%d:f>", e.Next.Unix())
	}
	if e.Last != nil {
		var state string
		state, cause = outcomeOf(*e.Last)
		lines = append(lines, fmt.Sprintf("Last run <t:%d:R>: %s", e.Last.Started.Unix(), state))
	}
	if f.err != nil {
		lines, cause = append(lines, "Its file does not load"), f.err.Error()
	}
	if operator && cause != "" {
		lines = append(lines, "-# "+field(cause))
	}
	return strings.Join(lines, "\n")
}

// fit joins as many of the jobs as one message holds, and counts the rest.
func fit(jobs []string) string {
	if len(jobs) == 0 {
		return "There are no jobs to show you here."
	}
	var b strings.Builder
	for i, text := range jobs {
		if b.Len()+len(text) > listLength && i > 0 {
			fmt.Fprintf(&b, "And %d more. Give /jobs a name to see them.", len(jobs)-i)
			break
		}
		b.WriteString(text + "\n\n")
	}
	return strings.TrimSpace(b.String())
}
