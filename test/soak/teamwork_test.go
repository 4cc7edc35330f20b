package soak

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

// In a project the lead sets a reminder, and delegates to the scout and the buyer, who asks a person. The lead then sums up.
var team = []string{"lead", "scout", "buyer"}

const (
	projectTasks    = `{"tasks": [{"agent": "scout", "task": "Count the stock."}, {"agent": "buyer", "task": "Get a price."}]}`
	projectQuestion = "May I spend it?"
	stockAnswer     = "There are 42."
	priceAnswer     = "It costs 7."
	reminderPrompt  = "Chase the order"
	reminderReply   = "I have chased it."
	projectSummary  = "42 at 7 each."
)

// tooManyJobs is in the refusal of a reminder, which comes when kills have delayed ten others.
const tooManyJobs = "an agent may have 10 jobs"

// projectLines are in a project's thread once each, unless a turn was interrupted twice.
var projectLines = []string{"Count the stock.", "Get a price.", projectQuestion, stockAnswer, priceAnswer, projectSummary, reminderPrompt, reminderReply}

// A project is one request to the lead, in a thread of its own.
type project struct {
	thread   string
	answered bool
	lines    []string // What Postern has posted there.
	failures []string // The cause of each turn there that failed.
	refused  bool     // The lead was told that it has too many reminders.
	open     int      // The requests that were left at the end.
}

func (s *soakRun) addTeam() {
	for _, profile := range team {
		s.Add(profile, "AGENT_TOOLS=all")
	}
	s.teamChannel = s.Discord.AddChannel(s.Discord.Guild(), "team")
	s.Agents.Answer("lead", func(t rig.Turn) string {
		switch {
		case strings.Contains(t.New, "to you: "+stockAnswer) && strings.Contains(t.New, "to you: "+priceAnswer):
			return projectSummary
		case strings.Contains(t.New, "a reminder that you set"): // A turn that runs again is shown the prompt too.
			s.work(t.Context, reminder)
			return reminderReply
		case strings.Contains(t.New, ">, to you"):
			if strings.Contains(callTool(&t, "schedule", fmt.Sprintf(`{"when": "in 1s", "prompt": %q}`, reminderPrompt)), tooManyJobs) {
				s.refusedReminders.Store(t.ID, true)
			}
			callTool(&t, "delegate", projectTasks)
			s.agents.think(t.Context)
		}
		return silence
	})
	s.Agents.Answer("scout", func(t rig.Turn) string {
		s.work(t.Context, delegation)
		return stockAnswer
	})
	s.Agents.Answer("buyer", func(t rig.Turn) string {
		if strings.Contains(t.New, ">, to you") {
			return priceAnswer
		}
		callTool(&t, "ask_person", fmt.Sprintf(`{"question": %q}`, projectQuestion))
		s.work(t.Context, openQuestion)
		return silence
	})
}

// callTool repeats a call whose refusal says "try again later", as it does when an injected fault hits the call.
func callTool(t *rig.Turn, name, arguments string) (result string) {
	if result = t.CallTool(name, arguments); strings.Contains(result, "try again later") {
		return callTool(t, name, arguments)
	}
	return result
}

func (s *soakRun) askForProject() {
	p := &project{thread: s.Discord.StartThread(s.You, s.teamChannel, fmt.Sprint("project ", len(s.projects)))}
	s.projects = append(s.projects, p)
	s.post(p.thread, "@lead plan it")
}

// answerQuestions replies to each question that Discord shows, whether or not Postern is running.
func (s *soakRun) answerQuestions() {
	for _, p := range s.projects {
		if p.answered || s.Exists(holdFolder) {
			continue
		}
		messages := s.Discord.Messages(p.thread)
		if i := slices.IndexFunc(messages, func(m sandbox.Message) bool { return strings.Contains(m.Content, projectQuestion) }); i >= 0 {
			p.answered = true
			s.post(p.thread, "Yes.", sandbox.ReplyTo(messages[i].ID))
		}
	}
}

// finishProjects answers the last questions, and waits for the last reminders.
func (s *soakRun) finishProjects() {
	s.Settle()
	s.answerQuestions()
	s.Until("the reminders to come due", func() bool {
		left, _ := filepath.Glob(filepath.Join(s.Home, "profiles/lead/jobs/*.md")) // Fails only for a bad pattern.
		return len(left)+s.Count("job_runs WHERE state = 'running'") == 0
	})
	s.Settle()
}

func (s *soakRun) readProjects(db *sql.DB) (projects []project) {
	for _, p := range s.projects {
		for _, m := range s.Discord.Messages(p.thread) {
			if m.Bot && !m.System {
				p.lines = append(p.lines, m.Content)
			}
		}
		p.failures = query[string](s.t, db, "SELECT json_quote(detail) FROM turns WHERE state = 'failed' AND channel ->> 'id' = ?", p.thread)
		p.open = query[int](s.t, db, "SELECT count(*) FROM requests WHERE request ->> '$.channel.id' = ?", p.thread)[0]
		p.refused = slices.ContainsFunc(query[string](s.t, db, "SELECT json_quote(id) FROM turns WHERE channel ->> 'id' = ?", p.thread), func(turn string) bool {
			_, refused := s.refusedReminders.Load(turn)
			return refused
		})
		projects = append(projects, *p)
	}
	return projects
}

// auditProjects checks that no task, question, answer, reminder or summary is doubled or, without cause, lost.
func (e evidence) auditProjects(f *findings) {
	for _, p := range e.projects {
		if p.open > 0 || count(p.failures, stoppedTwice) != len(p.failures) {
			f.add("the project in %s has %d requests left, and the failures %q", p.thread, p.open, p.failures)
		}
		for _, line := range projectLines {
			excused := len(p.failures) > 0 || p.refused && (line == reminderPrompt || line == reminderReply)
			if n := count(p.lines, line); n > 1 || n == 0 && !excused {
				f.add("the project in %s has %q %d times, in %q", p.thread, line, n, p.lines)
			}
		}
	}
}
