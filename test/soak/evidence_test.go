package soak

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"postern/internal/record"
	"postern/internal/sandbox"
)

// evidence is what a run left behind, from three sources: Discord, the
// agents and the database.
type evidence struct {
	questions []question
	said      map[conversation][]string // The lines of each profile, as the channels finally stand.
	notices   map[string][]string
	edited    int // Counts the replies that began as drafts.

	attempts []attempt

	turns     []turn // Oldest first.
	integrity string
}

// A question is a message that addresses a profile.
type question struct{ id, profile, text string }

// A conversation is a profile in a channel, where it takes one turn at a time.
type conversation struct{ profile, channel string }

type turn struct {
	conversation
	id, message, posted, detail string
	state                       record.TurnState
	attempts                    int
	direct                      bool
}

func (s *soakRun) gatherEvidence(t *testing.T) evidence {
	s.agents.mu.Lock()
	defer s.agents.mu.Unlock()
	e := evidence{questions: s.questions, attempts: slices.Clone(s.agents.attempts), said: map[conversation][]string{}, notices: map[string][]string{}}
	for _, channel := range s.channels {
		for _, m := range s.Discord.Messages(channel) {
			text := strings.ReplaceAll(m.Content, sandbox.RoleMention(s.Discord.Role("Bob")), "@Bob")
			if l := (conversation{strings.ToLower(m.Author), channel}); m.Webhook {
				e.said[l] = append(e.said[l], strings.Split(text, "\n")...)
				e.edited += min(len(m.Earlier), 1)
			} else if m.Bot && !m.System {
				e.notices[channel] = append(e.notices[channel], text)
			}
		}
	}
	if err := s.readDatabase(&e); err != nil {
		t.Fatal(err)
	}
	return e
}

func (s *soakRun) readDatabase(e *evidence) error {
	db := s.DB()
	defer db.Close()
	rows, err := db.Query("SELECT id, profile, channel ->> 'id', message, posted, state, detail, attempts, direct FROM turns ORDER BY seq")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var t turn
		if err := rows.Scan(&t.id, &t.profile, &t.channel, &t.message, &t.posted, &t.state, &t.detail, &t.attempts, &t.direct); err != nil {
			return err
		}
		e.turns = append(e.turns, t)
	}
	return errors.Join(rows.Err(), db.QueryRow("PRAGMA integrity_check").Scan(&e.integrity))
}

func (e evidence) outcomes() map[record.TurnState]int {
	counts := map[record.TurnState]int{}
	for _, t := range e.turns {
		counts[t.state]++
	}
	return counts
}

// requests returns the agent's requests for a turn. The reply to the last request is the one posted.
func (e evidence) requests(turn string) (all []attempt, last attempt) {
	for _, a := range e.attempts {
		if a.turn == turn {
			all, last = append(all, a), a
		}
	}
	return all, last
}

// answeringTurn returns the turn that answered for t: itself, unless it was merged.
func (e evidence) answeringTurn(t turn) turn {
	if i := slices.IndexFunc(e.turns, func(o turn) bool { return t.state == record.Merged && o.id == t.detail }); i >= 0 {
		return e.turns[i]
	}
	return t
}
