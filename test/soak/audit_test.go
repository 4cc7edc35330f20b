package soak

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"postern/internal/record"
)

const stoppedTwice = "stopped twice"

// runsAgain is in the notice that any kill may bring.
const runsAgain = "this turn runs again"

// lateCutOff is in the cause of a late turn that a kill has ended.
const lateCutOff = "mention it to have it go on"

type findings []string

func (f *findings) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// compare reports how lines differ from those wanted.
func (f *findings) compare(where string, want, lines []string) {
	missing, extra := without(want, lines), without(lines, want)
	if len(missing) > 0 {
		f.add("%s: %d lines are missing, from %q", where, len(missing), missing[0])
	}
	if len(extra) > 0 {
		f.add("%s: %d lines are doubled or stray, from %q", where, len(extra), extra[0])
	}
	if len(missing)+len(extra) == 0 && !slices.Equal(want, lines) {
		f.add("%s: lines are out of order", where)
	}
}

// once reports each part that is not in exactly one of the lines.
func (f *findings) once(where string, lines []string, parts ...string) {
	for _, part := range parts {
		if n := count(lines, part); n != 1 {
			f.add("%s: %q is posted %d times", where, part, n)
		}
	}
}

// count returns how many of the lines hold part.
func count(lines []string, part string) int {
	return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, part) }))
}

// audit returns each broken promise.
func (e evidence) audit() (f findings) {
	e.auditQuestions(&f)
	e.auditTurns(&f)
	e.auditReplies(&f)
	e.auditNotices(&f)
	e.auditJobs(&f)
	e.auditRuns(&f)
	e.auditCouncils(&f)
	e.auditProjects(&f)
	e.auditReports(&f)
	e.auditRequestNotices(&f)
	e.auditLeftovers(&f)
	if e.integrity != "ok" {
		f.add("the database is damaged: %s", e.integrity)
	}
	return f
}

// handOffs returns the replies that address a profile: Stella's requests, and Bob's answers to them.
func (e evidence) handOffs() (questions []question) {
	for _, t := range e.turns {
		switch _, last := e.requests(t.id); {
		case t.state != record.Replied:
		case strings.Contains(last.reply, handOff):
			questions = append(questions, question{t.posted, "bob", handOff})
		case t.profile == "bob" && !t.direct:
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
		if c := (cause{t.message, t.profile}); !t.late && !t.report {
			turns[c] = append(turns[c], t)
		}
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

// auditReports checks that Stella was woken once for each hand-off that Bob left unanswered.
func (e evidence) auditReports(f *findings) {
	unreported := map[string]int{}
	for _, t := range e.turns {
		if state := e.answeringTurn(t).state; t.profile == "bob" && !t.direct && (state == record.Silent || state == record.Failed) {
			unreported[t.channel]++
		} else if t.report {
			unreported[t.channel]--
		}
	}
	for channel, n := range unreported {
		if n != 0 {
			f.add("channel %s has %+d reports to Stella", channel, -n)
		}
	}
}

// auditTurns checks each outcome. Discord refused nothing for good and its
// history was readable, so only a second interruption excuses a failure, or a late turn's first.
func (e evidence) auditTurns(f *findings) {
	turns := slices.Concat(e.turns, e.jobTurns)
	for _, t := range turns {
		all, last := e.requests(t.id)
		if len(all) > min(t.attempts, 2) {
			f.add("turn %s ran %d times, and records %d", t.id, len(all), t.attempts)
		}
		switch {
		case t.state == record.Replied, t.state == record.Merged:
		case t.state == record.Silent && last.reply == silence:
		case t.state == record.Failed && t.attempts == 2 && strings.Contains(t.detail, stoppedTwice):
		case t.state == record.Failed && t.late && strings.Contains(t.detail, lateCutOff):
		default:
			f.add("turn %s is %s without cause (%s)", t.id, t.state, t.detail)
		}
	}
	for _, a := range e.attempts {
		if !slices.ContainsFunc(turns, func(t turn) bool { return t.id == a.turn }) {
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
		f.compare(l.profile+" in "+l.channel, lines, e.said[l])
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
			if strings.Contains(text, stoppedTwice) || strings.Contains(text, lateCutOff) {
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
				{conversation: stella, id: "d", message: "4", state: record.Merged, report: true},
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
		"-1 reports":               func(e *evidence) { e.turns = e.turns[:3] },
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

// soundWork is the evidence of a job, a run, a deliberation and a late turn that kills have done no harm.
func soundWork() *evidence {
	const (
		chore    = "chore 0 here"
		question = "motion 0 now"
	)
	lost, answer := answerTo(question, "ann")+", number 1.", answerTo(question, "ann")+", number 2."
	failed := message{"Postern", stoppedTwice}
	return &evidence{
		integrity: "ok",
		turns:     []turn{{conversation: conversation{"wren", "lab"}, id: "l", late: true, state: record.Failed, detail: lateCutOff}},
		notices:   map[string][]string{"lab": {lateCutOff}},
		jobs: []*job{{name: "orders", targets: []string{"first", "second"}, runs: map[int64]jobRun{
			1000: {State: "done", Output: "Digest."}, 2500: {State: "failed", Detail: stoppedTwice},
		}}},
		jobTurns: []turn{{id: "j", state: record.Replied, attempts: 1}},
		attempts: []attempt{{"j", "job orders " + scriptOutput, "Digest."}},

		workerTurns: []turn{{message: "1", state: record.Replied}, {message: "2", state: record.Replied}},
		runs:        []request{{"1", chore, "runs", []string{"run"}}},
		runStarts:   []string{chore},
		runsAtOnce:  []int{maxWorkers},

		motions: []request{{"2", question, "council", []string{"debate"}}},
		seats: []seat{
			{Question: question, Profile: "ann", Name: "Ann", Answer: answer},
			{Question: question, Profile: "cy", Name: "Cy", Failure: "interrupted 3 times"},
		},
		answers:       []attempt{{reply: lost}, {reply: answer}},
		storedAnswers: map[string]bool{answer: true},
		branches:      []string{"motion-0-now"},
		projects:      []project{{lines: slices.Clone(projectLines)}},

		posts: map[string][]message{
			"first":   {{"Clerk", "Digest."}, failed},
			"second":  {{"Clerk", "Digest."}, failed},
			"runs":    {{"Pipeline", chore}},
			"run":     {{"Pipeline", "First step of " + chore + "\nLast step of " + chore}, {"Pipeline", "succeeded after 1s"}},
			"council": {{"Council", question}},
			"debate": {
				{"Ann", answer}, {"Council", "Cy did not answer"}, {"Council", "Health check:\nRound 1 of 3\nRound 3 of 3"},
				{"Council", "1 of 2 critics answered\nDraft pull request"},
			},
		},
	}
}

func TestTheAuditFindsEachKindOfViolationInOtherWork(t *testing.T) {
	if found := soundWork().audit(); len(found) > 0 {
		t.Fatalf("a sound result fails: %q", found)
	}
	repeat := func(channel string, i int) func(*evidence) {
		return func(e *evidence) { e.posts[channel] = slices.Insert(e.posts[channel], i, e.posts[channel][i]) }
	}
	for want, spoil := range map[string]func(*evidence){
		"lab has -1 notices":                       func(e *evidence) { clear(e.notices) },
		"l is failed without cause":                func(e *evidence) { e.turns[0].late = false },
		`"Count the stock." 0 times`:               func(e *evidence) { e.projects[0].lines = projectLines[1:] },
		`"42 at 7 each." 2 times`:                  func(e *evidence) { e.projects[0].lines = append(e.projects[0].lines, projectSummary) },
		`"I have chased it." 0 times`:              func(e *evidence) { e.projects[0].lines = projectLines[:7] },
		"has 1 requests left":                      func(e *evidence) { e.projects[0].open++ },
		"process 7 outlived":                       func(e *evidence) { e.survivors.pids = []string{"7"} },
		"key abc stayed valid":                     func(e *evidence) { e.survivors.keys = []string{"abc"} },
		"slot 2 of the job orders ran twice":       func(e *evidence) { e.jobs[0].runs[2900] = e.jobs[0].runs[2500] },
		"is running without cause":                 func(e *evidence) { e.jobs[0].runs[3000] = jobRun{State: "running"} },
		"in second: 1 lines are doubled":           repeat("second", 0),
		"in first: 1 lines are missing":            func(e *evidence) { e.posts["first"] = e.posts["first"][1:] },
		"second has the notices":                   repeat("second", 1),
		"first has the notices []":                 func(e *evidence) { e.posts["first"] = e.posts["first"][:1] },
		"outputs: 1 lines are missing":             func(e *evidence) { delete(e.jobs[0].runs, 1000) },
		"lacks its script's output":                func(e *evidence) { e.attempts[0].prompt = "job orders" },
		"started 0 times":                          func(e *evidence) { e.runStarts = nil },
		"started 2 times":                          func(e *evidence) { e.runStarts = append(e.runStarts, e.runStarts...) },
		"3 runs were going":                        func(e *evidence) { e.runsAtOnce[0]++ },
		`has the outcomes ["failed"]`:              func(e *evidence) { e.workerTurns[0].state = record.Failed },
		"has the outcomes []":                      func(e *evidence) { e.workerTurns = e.workerTurns[:1] },
		"has 2 threads":                            func(e *evidence) { e.runs[0].threads = []string{"run", "other"} },
		`"chore 0 here" is posted 2`:               repeat("runs", 0),
		`"First step of chore 0 here" is posted 2`: repeat("run", 0),
		`after" is posted 2`:                       repeat("run", 1),
		`the notices ["Oops."]`:                    func(e *evidence) { e.posts["runs"] = append(e.posts["runs"], message{"Postern", "Oops."}) },
		"1 runs and deliberations were given up":   func(e *evidence) { e.workerTurns[0].detail = tooManyRestarts },
		"was paid again":                           func(e *evidence) { e.storedAnswers[e.answers[0].reply] = true },
		"was asked 4 times":                        func(e *evidence) { e.answers = append(e.answers, e.answers...) },
		"now: 1 lines are doubled":                 repeat("debate", 0),
		`did not answer" is posted 2`:              repeat("debate", 1),
		`answered" is posted 2`:                    repeat("debate", 3),
		"has no answer without cause":              func(e *evidence) { e.seats[1].Failure = "time-out" },
		`stray, from "motion-0-now-2"`:             func(e *evidence) { e.branches = append(e.branches, "motion-0-now-2") },
	} {
		e := soundWork()
		spoil(e)
		if found := e.audit(); !strings.Contains(strings.Join(found, "\n"), want) {
			t.Errorf("the audit found %q, want %q", found, want)
		}
	}
}
