package soak

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"postern/internal/record"
)

const stoppedTwice = "stopped twice"

type findings []string

func (f *findings) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// audit returns each broken promise.
func (e evidence) audit() (f findings) {
	e.auditQuestions(&f)
	e.auditTurns(&f)
	e.auditReplies(&f)
	e.auditNotices(&f)
	if e.integrity != "ok" {
		f.add("the database is damaged: %s", e.integrity)
	}
	return f
}

// handOffs returns the replies that address a profile: Stella's requests, and Bob's answers to them.
// An answer that turns to a person does not go back.
func (e evidence) handOffs() (questions []question) {
	for _, t := range e.turns {
		switch _, last := e.requests(t.id); {
		case t.state != record.Replied:
		case strings.Contains(last.reply, handOff):
			questions = append(questions, question{t.posted, "bob", handOff})
		case t.profile == "bob" && !t.direct && !strings.Contains(last.reply, overTo):
			first, _, _ := strings.Cut(last.reply, "\n")
			questions = append(questions, question{t.posted, "stella", first})
		}
	}
	return questions
}

// auditQuestions checks that addressed messages and turns pair off, and that the agent was shown each.
func (e evidence) auditQuestions(f *findings) {
	type cause struct{ message, profile string }
	turns := map[cause][]turn{}
	for _, t := range e.turns {
		c := cause{t.message, t.profile}
		turns[c] = append(turns[c], t)
	}
	for _, a := range slices.Concat(e.questions, e.handOffs()) {
		outcomes := turns[cause{a.id, a.profile}]
		delete(turns, cause{a.id, a.profile})
		if len(outcomes) != 1 {
			f.add("message %s to %s (%q) has %d outcomes", a.id, a.profile, a.text, len(outcomes))
			continue
		}
		t := e.answeringTurn(outcomes[0])
		if _, last := e.requests(t.id); t.state != record.Failed && !strings.Contains(last.prompt, a.text) {
			f.add("message %s (%q) never reached %s in turn %s", a.id, a.text, a.profile, t.id)
		}
	}
	for c := range turns {
		f.add("message %s woke %s without addressing it", c.message, c.profile)
	}
}

// auditTurns checks each outcome. Discord refused nothing for good and its
// history was readable, so only a second interruption excuses a failure.
func (e evidence) auditTurns(f *findings) {
	for _, t := range e.turns {
		all, last := e.requests(t.id)
		if len(all) > min(t.attempts, 2) {
			f.add("turn %s ran %d times, and records %d", t.id, len(all), t.attempts)
		}
		switch {
		case t.state == record.Replied, t.state == record.Merged:
		case t.state == record.Silent && last.reply == silence:
		case t.state == record.Failed && t.attempts == 2 && strings.Contains(t.detail, stoppedTwice):
		default:
			f.add("turn %s is %s without cause (%s)", t.id, t.state, t.detail)
		}
	}
	for _, a := range e.attempts {
		if !slices.ContainsFunc(e.turns, func(t turn) bool { return t.id == a.turn }) {
			f.add("turn %s ran and is not stored", a.turn)
		}
	}
}

// auditReplies checks that each conversation shows its replies, whole and in order, and nothing else.
func (e evidence) auditReplies(f *findings) {
	want := map[conversation][]string{}
	for l := range e.said {
		want[l] = nil
	}
	for _, t := range e.turns {
		if _, last := e.requests(t.id); t.state == record.Replied {
			want[t.conversation] = append(want[t.conversation], strings.Split(last.reply, "\n")...)
		}
	}
	for l, lines := range want {
		missing, extra := without(lines, e.said[l]), without(e.said[l], lines)
		if len(missing) > 0 {
			f.add("%s in %s: %d lines are missing, from %q", l.profile, l.channel, len(missing), missing[0])
		}
		if len(extra) > 0 {
			f.add("%s in %s: %d lines are doubled or stray, from %q", l.profile, l.channel, len(extra), extra[0])
		}
		if len(missing)+len(extra) == 0 && !slices.Equal(lines, e.said[l]) {
			f.add("%s in %s: lines are out of order", l.profile, l.channel)
		}
	}
}

// without takes from lines one copy for each of others.
func without(lines, others []string) []string {
	copies := map[string]int{}
	for _, line := range others {
		copies[line]++
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		copies[line]--
		return copies[line] >= 0
	})
}

// auditNotices checks that each failure was announced once, and nothing else was.
func (e evidence) auditNotices(f *findings) {
	unannounced := map[string]int{}
	for _, t := range e.turns {
		if t.state == record.Failed {
			unannounced[t.channel]++
		}
	}
	for channel, notices := range e.notices {
		for _, text := range notices {
			if strings.Contains(text, stoppedTwice) {
				unannounced[channel]--
			} else {
				f.add("a stray notice in %s: %q", channel, text)
			}
		}
	}
	for channel, n := range unannounced {
		if n != 0 {
			f.add("channel %s has %+d notices of failure", channel, -n)
		}
	}
}

func TestTheAuditFindsEachKindOfViolation(t *testing.T) {
	stella, bob := conversation{"stella", "room"}, conversation{"bob", "room"}
	valid := func() *evidence {
		return &evidence{
			questions: []question{{"1", "stella", "why?"}, {"2", "stella", "how?"}},
			attempts:  []attempt{{"a", "why? how?", "First.\n" + handOff}},
			turns: []turn{
				{conversation: stella, id: "a", message: "1", posted: "3", state: record.Replied, attempts: 1, direct: true},
				{conversation: stella, id: "b", message: "2", state: record.Merged, detail: "a", direct: true},
				{conversation: bob, id: "c", message: "3", state: record.Failed, detail: stoppedTwice, attempts: 2},
			},
			said:      map[conversation][]string{stella: {"First.", handOff}},
			notices:   map[string][]string{"room": {stoppedTwice}},
			integrity: "ok",
		}
	}
	if found := valid().audit(); len(found) > 0 {
		t.Fatalf("a sound result fails: %q", found)
	}
	for want, spoil := range map[string]func(*evidence){
		`("how?") has 0 outcomes`:  func(e *evidence) { e.turns = slices.Delete(e.turns, 1, 2) },
		`check.") has 0 outcomes`:  func(e *evidence) { e.turns = e.turns[:2] },
		"has 2 outcomes":           func(e *evidence) { e.turns = append(e.turns, e.turns[1]) },
		"never reached stella":     func(e *evidence) { e.attempts[0].prompt = "why?" },
		"without addressing":       func(e *evidence) { e.questions = e.questions[:1] },
		"ran 2 times":              func(e *evidence) { e.attempts = append(e.attempts, e.attempts[0]) },
		"is not stored":            func(e *evidence) { e.attempts = append(e.attempts, attempt{turn: "z"}) },
		"is posting without cause": func(e *evidence) { e.turns[0].state = record.Posting },
		"is silent without cause":  func(e *evidence) { e.turns[0].state = record.Silent },
		"is failed without cause":  func(e *evidence) { e.turns[2].attempts = 1 },
		"are missing":              func(e *evidence) { e.said[stella] = e.said[stella][:1] },
		`stray, from "First."`:     func(e *evidence) { e.said[stella] = append(e.said[stella], "First.") },
		`stray, from "A draft"`:    func(e *evidence) { e.said[bob] = []string{"A draft"} },
		"out of order":             func(e *evidence) { slices.Reverse(e.said[stella]) },
		"-1 notices":               func(e *evidence) { clear(e.notices) },
		"+1 notices":               func(e *evidence) { e.notices["room"] = []string{stoppedTwice, stoppedTwice} },
		"a stray notice":           func(e *evidence) { e.notices["hall"] = []string{"Oops."} },
		"is damaged":               func(e *evidence) { e.integrity = "page 3 is never used" },
	} {
		e := valid()
		spoil(e)
		if found := e.audit(); !strings.Contains(strings.Join(found, "\n"), want) {
			t.Errorf("the audit found %q, want %q", found, want)
		}
	}
}
