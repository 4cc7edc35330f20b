package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// maxRunning bounds the turns that a profile runs at once. More wait.
const maxRunning = 16

// A lane is a profile in a channel. It takes one turn at a time.
type lane struct {
	profile string
	channel chat.ID
	turn    string // Set instead for a turn that no agent answers, which has a lane to itself.
}

func laneOf(t record.Turn) lane {
	if t.Kind() != record.AgentTurn {
		return lane{turn: t.ID}
	}
	return lane{profile: t.Profile, channel: t.Channel.ID}
}

// An openTurn is a turn without an outcome.
type openTurn struct {
	record.Turn
	changed       broadcast.Signal // Notified whenever the turn is stored.
	arrived       time.Time        // When its message reached Postern, for the dispatch metric.
	attended      bool             // It may start without Discord; see work.Trigger.Attended.
	waitExplained bool             // People have been told that it waits for a channel that cannot be read.
	draft         chat.ID          // The message that shows its draft.
	draftText     string           // What that message says.
	draftFailed   bool             // No more drafts are tried.
	midTurn       midTurnState     // While it waits behind a running turn.
	steering      steering         // While it runs.
	tools         *toolLog         // Set once it has begun.
}

// inLane reports whether a turn waits for nothing but its lane.
func inLane(t record.Turn) bool {
	return t.State == record.Waiting && !t.AwaitsEdits() && t.Gathers == ""
}

// A countKey names the turns of one profile that are in one state.
type countKey struct {
	profile string
	state   record.TurnState
}

// A permitWaitKey names a profile's turns that wait for a permit: people's, or the rest.
type permitWaitKey struct {
	profile string
	person  bool
}

// A source names the turns of one profile that share a bound: those that people
// triggered, those of one outside bot, those of events, or those of agents and jobs.
type source struct {
	profile string
	kind    chat.Kind // Zero for agents and jobs.
	bot     chat.ID
}

func sourceOf(profile string, by chat.Author) source {
	switch by.Kind {
	case chat.Bot:
		return source{profile, by.Kind, by.ID}
	case chat.Person, chat.Event:
		return source{profile: profile, kind: by.Kind}
	}
	return source{profile: profile}
}

// A queue holds the open turns, as they are stored.
type queue struct {
	open          map[string]*openTurn
	waiting       map[lane][]*openTurn // Oldest first.
	awaitingEdits map[string]*openTurn // By id. These are not in waiting.
	lastEditWait  time.Time            // No wait for edits ends later.
	posting       map[lane]int
	counts        map[countKey]int
	permitWaits   map[permitWaitKey]int // Counts the running turns that wait for a permit.
	sources       map[source]int        // Counts the waiting turns, and the held turns of events.
	owing         map[requestKey]int    // Counts the turns that are to answer each request.
	gathering     map[string]int        // Counts, by asker, the turns whose answers wait for others.
	// running has an entry until the agent has returned, even if its turn ended sooner.
	running map[string]runningTurn // By turn.
	taken   map[lane]bool          // The lanes of running.
}

type runningTurn struct {
	lane   lane
	cancel context.CancelCauseFunc
}

func newQueue() *queue {
	return &queue{
		open:          make(map[string]*openTurn),
		waiting:       make(map[lane][]*openTurn),
		awaitingEdits: make(map[string]*openTurn),
		posting:       make(map[lane]int),
		counts:        make(map[countKey]int),
		permitWaits:   make(map[permitWaitKey]int),
		sources:       make(map[source]int),
		owing:         make(map[requestKey]int),
		gathering:     make(map[string]int),
		running:       make(map[string]runningTurn),
		taken:         make(map[lane]bool),
	}
}

func (q *queue) apply(turns []record.Turn, arrived time.Time) {
	if len(turns) == 0 {
		return
	}
	left := make(map[lane]bool) // Swept once each: a HALT empties thousands at a time.
	for _, t := range turns {
		o := q.open[t.ID]
		if o == nil {
			o = &openTurn{arrived: arrived}
		} else {
			q.count(o.Turn, -1)
		}
		switch was, is := inLane(o.Turn), inLane(t); {
		case is && !was:
			q.waiting[laneOf(t)] = append(q.waiting[laneOf(t)], o)
		case was && !is:
			left[laneOf(o.Turn)] = true
		}
		if delete(q.awaitingEdits, t.ID); t.AwaitsEdits() {
			q.awaitingEdits[t.ID] = o
		}
		if t.EditWait.Until.After(q.lastEditWait) {
			q.lastEditWait = t.EditWait.Until
		}
		o.changed.Notify()
		if o.Turn = t; t.State.Open() {
			q.open[t.ID] = o
			q.count(t, +1)
			continue
		}
		delete(q.open, t.ID)
		if r, ok := q.running[t.ID]; ok {
			r.cancel(work.ErrHalted)
		}
	}
	for l := range left {
		q.waiting[l] = slices.DeleteFunc(q.waiting[l], func(o *openTurn) bool { return !inLane(o.Turn) })
		if len(q.waiting[l]) == 0 {
			delete(q.waiting, l)
		}
	}
}

func (q *queue) count(t record.Turn, delta int) {
	add(q.counts, countKey{t.Profile, t.State}, delta)
	if t.State == record.Waiting || t.State == record.Held && t.By.Kind == chat.Event {
		add(q.sources, sourceOf(t.Profile, t.By), delta)
	}
	for _, asker := range t.Askers {
		add(q.owing, requestKey{asker, t.Profile}, delta)
	}
	if t.Gathers != "" {
		add(q.gathering, t.Gathers, delta)
	}
	if awaitsPermit(t) {
		add(q.permitWaits, permitWaitKey{t.Profile, t.ByPerson()}, delta)
	}
	if t.State == record.Posting {
		add(q.posting, laneOf(t), delta)
	}
}

func add[K comparable](counts map[K]int, key K, delta int) {
	if counts[key] += delta; counts[key] == 0 {
		delete(counts, key)
	}
}

// begin notes that a turn's agent is at work, and end that it has returned.
func (q *queue) begin(t record.Turn, cancel context.CancelCauseFunc) {
	q.running[t.ID], q.taken[laneOf(t)] = runningTurn{laneOf(t), cancel}, true
}

func (q *queue) end(turn string) {
	delete(q.taken, q.running[turn].lane)
	delete(q.running, turn)
}

// agentsRunning reports whether an agent is at work. A worker does not count: it
// goes on in the next process.
func (q *queue) agentsRunning() bool {
	for l := range q.taken {
		if l.turn == "" {
			return true
		}
	}
	return false
}

// size returns how many turns of a profile are in a state.
func (q *queue) size(profile string, state record.TurnState) int {
	return q.counts[countKey{profile, state}]
}

// backlog returns how many turns of a profile wait that have the same source as one for by.
func (q *queue) backlog(profile string, by chat.Author) int { return q.sources[sourceOf(profile, by)] }

// free reports whether a turn's lane may start it. It stays taken until the last
// reply is posted, so that the next turn sees it and the outbox stays small.
func (q *queue) free(t record.Turn) bool {
	return !q.taken[laneOf(t)] && q.posting[laneOf(t)] == 0 && q.hasRoom(t)
}

// hasRoom reports whether maxRunning lets a turn start. For a person's turn, only people's
// turns count among those that wait for a permit. For a late turn none of those count, since
// they may be waiting for its process to end.
func (q *queue) hasRoom(t record.Turn) bool {
	if t.Kind() != record.AgentTurn { // A worker bounds its own work.
		return true
	}
	n := q.size(t.Profile, record.Running)
	if t.ByPerson() || t.Mode == record.Late {
		n -= q.permitWaits[permitWaitKey{t.Profile, false}]
	}
	if t.Mode == record.Late {
		n -= q.permitWaits[permitWaitKey{t.Profile, true}]
	}
	return n < maxRunning
}

// freeLanes returns the free lanes that have a turn waiting, longest wait first.
func (q *queue) freeLanes() (lanes []lane) {
	for l, waiting := range q.waiting {
		if q.free(waiting[0].Turn) {
			lanes = append(lanes, l)
		}
	}
	slices.SortFunc(lanes, func(a, b lane) int { return cmp.Compare(q.waiting[a][0].Message, q.waiting[b][0].Message) })
	return lanes
}

// oldestDraft returns the oldest message in a channel that is still growing, or zero. One turn's does not count.
func (q *queue) oldestDraft(channel chat.ID, except string) (oldest chat.ID) {
	for id, r := range q.running {
		if o := q.open[id]; o != nil && id != except && o.draft != 0 && r.lane.channel == channel && (oldest == 0 || o.draft < oldest) {
			oldest = o.draft
		}
	}
	return oldest
}

// waitingMessages returns the messages whose turns wait in a lane.
func (q *queue) waitingMessages(l lane) (messages []chat.ID) {
	for _, o := range q.waiting[l] {
		messages = append(messages, o.Message)
	}
	return messages
}

// where returns the open turns that match, oldest first.
func (q *queue) where(match func(record.Turn) bool) []record.Turn {
	var turns []record.Turn
	for _, o := range q.open {
		if match(o.Turn) {
			turns = append(turns, o.Turn)
		}
	}
	slices.SortFunc(turns, func(a, b record.Turn) int { return cmp.Compare(a.Message, b.Message) })
	return turns
}
