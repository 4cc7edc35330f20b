package soak

import (
	"slices"
	"strings"
)

// tooManyRestarts is in the cause of a run or a deliberation that Postern gives up, as it may on a very busy machine.
const tooManyRestarts = "interrupted by 20 restarts"

// A request is a message that asks for a run or a deliberation.
type request struct {
	id, text, channel string
	threads           []string // Those that are named after it.
}

// outcomesOf returns the state and the detail of each of a request's turns.
func (e evidence) outcomesOf(r request) (outcomes []string) {
	for _, t := range e.workerTurns {
		if t.message == r.id {
			outcomes = append(outcomes, strings.TrimSpace(string(t.state)+" "+t.detail))
		}
	}
	return outcomes
}

func (e evidence) givenUp(r request) bool { return count(e.outcomesOf(r), tooManyRestarts) > 0 }

func (e evidence) countGivenUp(requests []request) (n int) {
	for _, r := range requests {
		if e.givenUp(r) {
			n++
		}
	}
	return n
}

// auditRequest checks that a request has one turn, which ended well, one first message and one thread. It returns the thread's posts.
func (e evidence) auditRequest(f *findings, r request, worker string) (_ []message, ok bool) {
	if e.givenUp(r) {
		return nil, false
	}
	if outcomes := e.outcomesOf(r); len(outcomes) != 1 || !strings.HasPrefix(outcomes[0], "replied") {
		f.add("%q has the outcomes %q", r.text, outcomes)
	}
	f.once(r.text, linesOf(e.posts[r.channel], worker), r.text)
	if len(r.threads) != 1 {
		f.add("%q has %d threads", r.text, len(r.threads))
		return nil, false
	}
	return e.posts[r.threads[0]], true
}

// auditRequestNotices checks that each request that was given up has a notice, and nothing else has.
func (e evidence) auditRequestNotices(f *findings) {
	var channels, notices []string
	requests := slices.Concat(e.runs, e.motions)
	givenUp := e.countGivenUp(requests)
	for _, r := range requests {
		channels = append(append(channels, r.channel), r.threads...)
	}
	for _, channel := range slices.Compact(slices.Sorted(slices.Values(channels))) {
		notices = append(notices, linesOf(e.posts[channel], "Postern")...)
	}
	if n := count(notices, tooManyRestarts); n != givenUp || n != len(notices) {
		f.add("%d runs and deliberations were given up, with the notices %q", givenUp, notices)
	}
}
