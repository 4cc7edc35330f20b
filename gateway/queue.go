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

// maxRunning is how many turns one profile may run at once. Further turns wait.
const maxRunning = 16

// A lane is a profile in a channel. It takes one turn at a time.
type lane struct {
	profile string
	channel chat.ID
	turn    string // A turn that no agent answers has a lane to itself, named by the turn's id alone.
}

func laneOf(t record.Turn) lane {
	if t.Kind() != record.AgentTurn {
		return lane{turn: t.ID}
	}
	return lane{profile: t.Profile, channel: t.Channel.ID}
}

// An openTurn is a turn that has not ended, with what is known of it only in memory.
type openTurn struct {
	record.Turn
	changed       broadcast.Signal // Notified whenever the turn is stored.
	arrived       time.Time        // When its message reached Postern, for the dispatch metric.
	attended      bool             // The turn may start without Discord; see work.Trigger.Attended.
	waitExplained bool             // People have been told that the turn waits because its channel cannot be read.
	draft         chat.ID          // The message that shows the reply while the agent writes it.
	draftText     string           // The draft's current text.
	draftFailed   bool             // Posting the draft failed, so no further draft is sent.
	midTurn       midTurnState     // Used while the turn waits behind a running turn in its lane.
	steering      steering         // Used while the turn runs, to pass it new messages.
	tools         *toolLog         // The tools that the agent has used. Nil until the turn starts.
}

// inLane reports whether a turn belongs in its lane's line: it is waiting, and
// not for a bot's edits or for other agents' answers.
func inLane(t record.Turn) bool {
	return t.State == record.Waiting && !t.AwaitsEdits() && t.Gathers == ""
}

// A countKey names the turns of one profile that are in one state.
type countKey struct {
	profile string
	state   record.TurnState
}

// A permitWaitKey groups a profile's turns that wait for a permit, by whether a person triggered them.
type permitWaitKey struct {
	profile string
	person  bool
}

// A source groups a profile's turns by who triggered them: people, one outside bot, events, or
// agents and jobs. Each source has its own backlog limit, so that one cannot crowd out another.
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

// A queue mirrors the store's open turns, with indexes and counts for the scheduler.
type queue struct {
	open          map[string]*openTurn // By turn id.
	waiting       map[lane][]*openTurn // The turns for which inLane holds, oldest first.
	awaitingEdits map[string]*openTurn // The turns that wait for a bot to finish editing its message, by turn id.
	lastEditWait  time.Time            // The latest EditWait.Until seen so far: an upper bound that saves searching awaitingEdits.
	posting       map[lane]int         // Counts the turns whose replies are being posted.
	counts        map[countKey]int
	permitWaits   map[permitWaitKey]int // Counts the running turns that wait for a permit.
	sources       map[source]int        // Counts the waiting turns, and the held turns of events.
	owing         map[requestKey]int    // Counts the turns that are to answer each request.
	gathering     map[string]int        // Counts, by the asking turn's id, the answers held back until its other answers arrive.
	// running has an entry until the agent has returned, even if its turn ended sooner.
	running map[string]runningTurn // By turn id.
	taken   map[lane]bool          // The lanes that have an entry in running.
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

// apply updates the queue with turns that have just been stored, and cancels the work of those that have ended.
func (q *queue) apply(turns []record.Turn, arrived time.Time) {
	if len(turns) == 0 {
		return
	}
	left := make(map[lane]bool) // The lanes that turns have left. Each is filtered once, since a HALT ends thousands of turns.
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

// agentsRunning reports whether any agent is answering a turn. Workers' turns do not
// count, since they continue after a restart and a shutdown need not wait for them.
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

// backlog returns how many of a profile's turns are waiting from the source that the author belongs to.
func (q *queue) backlog(profile string, by chat.Author) int { return q.sources[sourceOf(profile, by)] }

// free reports whether a turn's lane can start it now. A lane stays busy until its previous
// reply is posted, so that the next turn sees that reply and the outbox stays small.
func (q *queue) free(t record.Turn) bool {
	return !q.taken[laneOf(t)] && q.posting[laneOf(t)] == 0 && q.hasRoom(t)
}

// hasRoom reports whether a turn's profile is below maxRunning. Running turns that wait for a permit
// count towards the limit, with two exceptions. A person's turn ignores those that no person
// triggered. A late turn ignores them all, since they may be waiting for its process to end.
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

// oldestDraft returns the id of the oldest reply that an agent is still writing in a channel,
// or zero if there is none. It ignores the draft of the turn whose id is except.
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
