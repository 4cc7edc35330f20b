package soak

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"postern/internal/harness/assert"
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

	posts                 map[string][]message // By channel, for the jobs, the runs and the councils.
	jobs                  []*job
	jobTurns, workerTurns []turn
	runs, motions         []request
	runStarts             []string // The task, for each start of the command.
	runsAtOnce            []int    // As each run began.
	seats                 []seat
	answers               []attempt       // The members'.
	storedAnswers         map[string]bool // Those that the database held at some kill.
	projects              []project
	branches              []string
	survivors             leftovers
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
	direct, late, report        bool
}

// A message is one of Postern's posts, as it finally stands.
type message struct{ author, text string }

func (s *soakRun) gatherEvidence() evidence {
	e := evidence{
		questions: s.questions, said: map[conversation][]string{}, notices: map[string][]string{}, posts: map[string][]message{},
		jobs: s.jobs, runStarts: s.journal("start"), branches: strings.Fields(s.council.Branches()), storedAnswers: s.storedAnswers,
	}
	s.readDiscord(&e)
	assert.NoError(s.t, s.readDatabase(&e))
	e.survivors.pids = slices.Concat(s.survivors.pids, s.livePIDs())
	for _, note := range s.journal("going") {
		going, err := strconv.Atoi(note)
		assert.NoError(s.t, err)
		e.runsAtOnce = append(e.runsAtOnce, going)
	}
	e.attempts = s.acpAttempts(e)
	s.agents.mu.Lock()
	defer s.agents.mu.Unlock()
	for _, a := range s.agents.attempts {
		if motion.MatchString(a.reply) {
			e.answers = append(e.answers, a)
		} else {
			e.attempts = append(e.attempts, a)
		}
	}
	return e
}

func (s *soakRun) readDiscord(e *evidence) {
	for _, channel := range slices.Concat(s.channels, s.lateThreads) {
		for _, m := range s.Discord.Messages(channel) {
			text := strings.ReplaceAll(m.Content, sandbox.RoleMention(s.Discord.Role("Bob")), "@Bob")
			if l := (conversation{strings.ToLower(m.Author), channel}); m.Webhook {
				e.said[l] = append(e.said[l], strings.Split(text, "\n")...)
				e.edited += min(len(m.Earlier), 1)
			} else if m.Bot && !m.System && !strings.Contains(text, runsAgain) {
				e.notices[channel] = append(e.notices[channel], text)
			}
		}
	}
	e.runs, e.motions = s.withThreads(s.runs, s.runChannel), s.withThreads(s.motions, s.councilChannel)
	channels := []string{s.runChannel, s.councilChannel}
	for _, j := range s.jobs {
		channels = append(channels, j.targets...)
	}
	for _, r := range slices.Concat(e.runs, e.motions) {
		channels = append(channels, r.threads...)
	}
	for _, channel := range channels {
		for _, m := range s.Discord.Messages(channel) {
			if m.Bot && !m.System && !strings.Contains(m.Content, runsAgain) {
				e.posts[channel] = append(e.posts[channel], message{m.Author, m.Content})
			}
		}
	}
}

func (s *soakRun) withThreads(requests []request, channel string) (found []request) {
	threads := s.Discord.Threads(channel)
	for _, r := range requests {
		r.channel = channel
		for _, thread := range threads {
			if strings.Contains(thread.Name, r.text) {
				r.threads = append(r.threads, thread.ID)
			}
		}
		found = append(found, r)
	}
	return found
}

func (s *soakRun) readDatabase(e *evidence) error {
	db := s.DB()
	defer db.Close()
	s.noteJobRuns(db)
	e.seats, e.projects = s.readSeats(db), s.readProjects(db)
	e.survivors.keys = slices.Concat(s.survivors.keys, query[string](s.t, db, "SELECT json_quote(hash) FROM agent_keys WHERE voided = 0"))
	// A copy is a job's delivery to one target, which the audit looks for in Discord.
	rows, err := db.Query(`SELECT id, profile, coalesce(channel ->> 'id', ''), message, posted, state, detail, attempts, direct, manner = 'late',
		message IN (SELECT id FROM messages WHERE kind = 'self')
		FROM turns WHERE manner != 'copy' ORDER BY seq`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var t turn
		if err := rows.Scan(&t.id, &t.profile, &t.channel, &t.message, &t.posted, &t.state, &t.detail, &t.attempts, &t.direct, &t.late, &t.report); err != nil {
			return err
		}
		switch {
		case slices.Contains(members, t.profile): // It only counts a call against the budgets.
		case slices.Contains(team, t.profile): // A project has its own audit.
		case t.profile == "clerk":
			e.jobTurns = append(e.jobTurns, t)
		case t.profile == "pipeline", t.profile == "council":
			e.workerTurns = append(e.workerTurns, t)
		default:
			e.turns = append(e.turns, t)
		}
	}
	return errors.Join(rows.Err(), db.QueryRow("PRAGMA integrity_check").Scan(&e.integrity))
}

// linesOf returns the lines of an author's messages or, for "", of everyone's.
func linesOf(messages []message, author string) (lines []string) {
	for _, m := range messages {
		if author == "" || m.author == author {
			lines = append(lines, strings.Split(m.text, "\n")...)
		}
	}
	return lines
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
