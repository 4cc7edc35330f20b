package soak

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/test/internal/rig"
)

const maxAsked = 3

var (
	members = []string{"ann", "cy", "dee", "sage"} // The analyst, two critics and the synthesizer.
	motion  = regexp.MustCompile(`motion \d+ now`)
)

// A seat is one member of one deliberation, as the database has it.
type seat struct{ Question, Profile, Name, Answer, Failure string }

// answerTo begins each answer that a member gives to a question.
func answerTo(question, profile string) string { return "View of " + profile + " on " + question }

func (s *soakRun) addCouncil() {
	s.council = s.AddCouncil()
	s.Set("council", "COUNCIL_ANALYST=ann", "COUNCIL_CRITICS=cy,dee", "COUNCIL_HANDOFF=off")
	for _, profile := range members {
		s.Add(profile, "AGENT_HIDDEN=true")
		s.Agents.Answer(profile, func(t rig.Turn) string {
			reply := s.agents.record(t, answerTo(motion.FindString(t.Prompt), profile))
			if profile == "dee" {
				s.work(t.Context, deliberation)
			}
			return reply
		})
	}
	s.councilChannel = s.Discord.AddChannel(s.Discord.Guild(), "council")
}

func (s *soakRun) askCouncil() {
	text := fmt.Sprintf("motion %d now", len(s.motions))
	s.motions = append(s.motions, request{id: s.post(s.councilChannel, "@Council deliberate "+text), text: text})
}

func (s *soakRun) readSeats(db *sql.DB) []seat {
	return query[seat](s.t, db, "SELECT json_set(value, '$.question', state ->> 'question') FROM deliberations, json_each(state, '$.seats')")
}

func (s *soakRun) noteStoredAnswers(db *sql.DB) {
	for _, m := range s.readSeats(db) {
		if m.Answer != "" {
			s.storedAnswers[m.Answer] = true
		}
	}
}

// auditCouncils checks that each deliberation shows every answer once, and has one result and one branch.
func (e evidence) auditCouncils(f *findings) {
	var branches []string
	for _, r := range e.motions {
		if branch := strings.ReplaceAll(r.text, " ", "-"); !e.givenUp(r) || slices.Contains(e.branches, branch) {
			branches = append(branches, branch)
		}
		posts, ok := e.auditRequest(f, r, "Council")
		if !ok {
			continue
		}
		f.once(r.text, linesOf(posts, "Council"), "Health check:", "Round 1 of 3", "Round 3 of 3", "critics answered", "Draft pull request")
		for _, m := range e.seats {
			if m.Question == r.text {
				e.auditSeat(f, m, posts)
			}
		}
	}
	f.compare("the branches", slices.Sorted(slices.Values(branches)), slices.Sorted(slices.Values(e.branches)))
}

// auditSeat checks that a member was not asked again once an answer was stored, nor more than maxAsked times.
func (e evidence) auditSeat(f *findings, m seat, posts []message) {
	who := m.Profile + " on " + m.Question
	var answers []string
	for _, a := range e.answers {
		if strings.HasPrefix(a.reply, answerTo(m.Question, m.Profile)) {
			answers = append(answers, a.reply)
		}
	}
	if len(answers) > maxAsked {
		f.add("%s was asked %d times", who, len(answers))
	}
	for _, answer := range answers[:max(len(answers)-1, 0)] {
		if e.storedAnswers[answer] {
			f.add("%s was paid again after %q was stored", who, answer)
		}
	}
	var want []string
	switch {
	case m.Answer != "":
		want = answers[max(len(answers)-1, 0):]
	case strings.Contains(m.Failure, "interrupted 3 times"), strings.Contains(m.Failure, "made no case"):
		f.once(who, slices.DeleteFunc(linesOf(posts, "Council"), func(line string) bool { return !strings.Contains(line, m.Name) }), "did not answer")
	default:
		f.add("%s has no answer without cause (%s)", who, m.Failure)
	}
	f.compare(who, want, linesOf(posts, m.Name))
}
