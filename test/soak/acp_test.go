package soak

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed testdata/agent.sh
var acpAgent string

// addACP adds Ada, who works before she replies, and Wren, who works afterwards.
func (s *soakRun) addACP() {
	for profile, command := range map[string]string{"ada": "sh agent.sh", "wren": "sh agent.sh late"} {
		s.Write("profiles/"+profile+"/agent.sh", acpAgent)
		s.Set(profile, "AGENT_ADAPTER=acp", "AGENT_COMMAND="+command)
	}
	s.lab = s.Discord.AddChannel(s.Discord.Guild(), "lab")
}

func (s *soakRun) askACP() { s.askIn(pick(s.random, s.channels[:3]...), "ada", "task") }

// askForLateWork opens a thread, so that no other prompt takes the work over.
func (s *soakRun) askForLateWork() {
	thread := s.Discord.StartThread(s.You, s.lab, fmt.Sprint("watch ", len(s.lateThreads)))
	s.lateThreads = append(s.lateThreads, thread)
	s.askIn(thread, "wren", "task")
}

// releaseLateWork tells Wren which of her replies are posted.
func (s *soakRun) releaseLateWork() {
	for _, thread := range s.lateThreads {
		for _, m := range s.By("Wren", thread) {
			if file := "profiles/wren/" + m.Content; strings.HasPrefix(m.Content, "Answer-") && !s.Exists(file) {
				s.Write(file, "")
			}
		}
	}
}

// acpAttempts reads the journal. An ACP agent is not told its turn's id, so that is found by the prompt's first task.
func (s *soakRun) acpAttempts(e evidence) (attempts []attempt) {
	for _, word := range []string{"reply", "late"} {
		for _, note := range s.journal(word) {
			reply, tasks, _ := strings.Cut(note, " ")
			a := attempt{turn: "of " + reply, prompt: tasks, reply: reply}
			q := slices.IndexFunc(e.questions, func(q question) bool { return strings.HasPrefix(tasks, q.text) })
			i := slices.IndexFunc(e.turns, func(t turn) bool { return q >= 0 && t.message == e.questions[q].id && t.late == (word == "late") })
			if i >= 0 {
				a.turn = e.answeringTurn(e.turns[i]).id
			} else if word == "late" {
				continue // The gateway died before it heard of the work, and background work ends with no notice.
			}
			attempts = append(attempts, a)
		}
	}
	return attempts
}
