package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"postern/gateway/internal/admit"
	"postern/gateway/internal/loop"
	"postern/internal/record"
	"postern/internal/work"
)

// maxMerged bounds the messages of one turn. More make another turn.
const maxMerged = 50

var errRemoved = errors.New("its profile has been removed")

// An executor does the work of one kind of turn.
type executor interface {
	// prepare runs as a step, once the turn is stored as running, and reads what its job needs.
	prepare(ctx context.Context, s start) (job, error)
	// interrupted cleans up after a turn that the last process left running. An
	// error says why the turn must not run again.
	interrupted(t record.Turn) error
}

// A start is a turn as it begins.
type start struct {
	view
	turn    record.Turn
	chain   record.Chain
	arrived time.Time
	tools   *toolLog
}

// A job is a turn's work, done beside the loop and inside the gate. If it
// returns an error, the turn fails.
type job func(ctx context.Context) (conclusion, error)

// A conclusion adds to c the result of a job whose turn is still open.
type conclusion func(c *change, t record.Turn)

// The scheduler starts the turns that are ready, and stores how they end.
type scheduler struct {
	*core
	agents  *agentExecutor
	late    *lateExecutor
	workers *workerExecutor
	bots    *botExecutor
}

// executorFor picks by the turn's kind. Whether an agent is a connected bot
// follows from its profile's adapter as it is now.
func (s *scheduler) executorFor(v view, t record.Turn) executor {
	switch {
	case t.Kind() == record.WorkerTurn:
		return s.workers
	case t.Mode == record.Late:
		return s.late
	case s.bots.serves(v.profile(t.Profile)):
		return s.bots
	}
	return s.agents
}

// queueTurn adds a new turn to c. If it can start at once it is stored as begun, which
// spares a commit on the way to the agent. That can spend chain's budget, so the caller must store chain.
func (s *scheduler) queueTurn(ctx context.Context, c *change, t record.Turn, chain *record.Chain) {
	if t.Gathers != "" {
		c.putTurn(t, record.Waiting, gatheringDetail)
		return
	}
	if chain.State == record.ChainHeld && !t.ByPerson() {
		c.holdTurns(chain.Rule, []record.Turn{t})
		return
	}
	if !t.EditWait.Until.IsZero() {
		c.putTurn(t, record.Waiting, "its bot may still be editing the message (POSTERN_EDIT_WAIT)")
		return
	}
	if len(s.queue.waiting[laneOf(t)]) == 0 && s.mayStart(&openTurn{Turn: t}) {
		if verdict, err := s.admitStart(ctx, c.view, t, *chain); err == nil && verdict.Admitted() {
			chain.Breaker = verdict.Breaker
			s.begin(ctx, c, t, *chain)
			return
		}
	}
	// startNext asks again. A refusal then holds the chain, and an error fails this turn alone.
	c.putTurn(t, record.Waiting, "")
}

func (s *scheduler) admitStart(ctx context.Context, v view, t record.Turn, chain record.Chain) (admit.Verdict, error) {
	return s.admitCounted(ctx, v, admit.Request{Kind: admit.Start, Profile: v.Get(t.Profile), Chain: chain, Cause: t})
}

// startTurns starts the next turn of every lane (a profile in a channel) that is free.
func (s *scheduler) startTurns(ctx context.Context) {
	if s.draining.Load() {
		s.endWaits()
	}
	s.explainWaits(ctx)
	for _, l := range s.queue.freeLanes() {
		// Look again: an earlier start may have reached maxRunning, or held this lane's chain.
		if waiting := s.queue.waiting[l]; len(waiting) > 0 && s.mayStart(waiting[0]) {
			s.loop.Run(ctx, loop.Task{
				Step:   s.step(func(ctx context.Context, c *change) error { return s.startNext(ctx, c, l) }),
				Failed: s.failTurn(waiting[0].ID),
			})
		}
	}
}

// mayStart reports whether a turn need wait no longer. Until the gateway is live in
// its channel, a HALT may be among the messages that it has missed. A voice note may be one too.
func (s *scheduler) mayStart(o *openTurn) bool {
	return (s.liveIn(o.HaltScope()) || o.attended) && !s.draining.Load() && !s.gate.haltPending() &&
		s.queue.free(o.Turn) && !s.notes.mayHalt(o.Turn)
}

// attend notes that a person waits for a turn at the command line. If the turn is a
// worker's and has no channel, it may then start although the gateway is not live.
func (s *scheduler) attend(ctx context.Context, turn string) error {
	return s.loop.Submit(ctx, loop.Task{Step: func(context.Context) error {
		if o := s.queue.open[turn]; o != nil && o.Kind() == record.WorkerTurn && o.Channel.ID == 0 {
			o.attended, s.dirty = true, true
		}
		return nil
	}})
}

// startNext adds to c the start of a lane's oldest turn, or what keeps it from starting.
func (s *scheduler) startNext(ctx context.Context, c *change, l lane) error {
	waiting := s.queue.waiting[l]
	if len(waiting) == 0 {
		return nil
	}
	t, p := waiting[0].Turn, c.Get(waiting[0].Profile)
	switch {
	case p == nil && t.Kind() == record.WorkerTurn && t.Attempts > 0 && slices.Contains(c.Off(), t.Profile):
		return nil // It may be hours into its work, so it waits for the reload that mends its profile.
	case p == nil:
		c.fail(c.merge(t, waiting[1:]), errRemoved)
		return nil
	}
	if changed := s.workers.checkAdapter(t, p); changed != nil {
		c.fail(t, changed)
		return nil
	}
	chain, err := s.store.Chain(ctx, t.Chain)
	if err != nil {
		return fmt.Errorf("read its chain: %w", err)
	}
	if t.Attempts == 0 {
		verdict, err := s.admitStart(ctx, c.view, t, chain)
		if err != nil {
			return err
		}
		if chain.Breaker = verdict.Breaker; !verdict.Admitted() {
			return c.hold(ctx, chain, verdict.Rule, t)
		}
		if !t.ByPerson() {
			c.putChain(chain)
		}
		if err := s.findThread(ctx, &t); err != nil {
			return err
		}
		t = c.merge(t, waiting[1:])
	} else if !s.agents.resumes(t) { // An agent that has gone on is not asked again, so it would miss what is merged.
		t = c.mergeForRerun(t, chain)
	}
	s.begin(ctx, c, t, chain)
	return nil
}

// merge returns t with the waiting turns that share its chain or its person merged into it.
// Those behind a command keep waiting, since the command may set their model or their mode.
func (c *change) merge(t record.Turn, waiting []*openTurn) record.Turn {
	for _, o := range waiting {
		if len(t.Merged) == maxMerged-1 || o.Mode == record.Command {
			break
		}
		if other := o.Turn; mergeable(t, other) {
			t = c.mergeInto(t, other)
		}
	}
	return t
}

// mergeInto ends another turn as merged, and returns t with its messages.
func (c *change) mergeInto(t, other record.Turn) record.Turn {
	other.MergedInto = t.ID
	c.putTurn(other, record.Merged, "")
	return absorb(t, other)
}

// absorb returns t with what another turn was to answer. That is several messages if a limit on spending has held it.
func absorb(t, other record.Turn) record.Turn {
	t.Merged, t.Askers, t.CutOff = append(t.Merged, other.Messages()...), union(t.Askers, other.Askers), t.CutOff || other.CutOff
	t.Calls = slices.Concat(t.Calls, other.Calls)
	return t
}

// mergeable reports whether t can answer for a waiting turn. A late turn has no message to answer,
// and a turn that owes an answer must stay in its chain.
func mergeable(t, other record.Turn) bool {
	related := other.Chain == t.Chain || other.ByPerson() && t.ByPerson() && other.By.ID == t.By.ID && len(other.Askers) == 0
	fits := len(t.Messages())+len(other.Messages()) <= maxMerged
	alone := func(t record.Turn) bool { return t.Mode == record.Late || t.Mode == record.Command }
	return related && fits && other.Attempts == 0 && !alone(t) && !alone(other)
}

// begin adds to c an admitted turn as running, and launches it once c is stored.
func (s *scheduler) begin(ctx context.Context, c *change, t record.Turn, chain record.Chain) {
	if t.Attempts == 0 {
		t.Started = time.Now()
	}
	if !t.AwaitsPermit { // Otherwise the last attempt never reached the agent, and this one stands for it.
		t.Attempts++
		if t.Attempts > 1 && s.executorFor(c.view, t) == s.agents && !s.agents.resumes(t) {
			c.notifyOfRerun(t)
		}
	}
	t.AwaitsPermit = false
	c.putTurn(t, record.Running, "")
	c.after(func() {
		if o := s.queue.open[t.ID]; o != nil {
			o.tools = newToolLog(t.Tools, c.redactor())
			s.loop.Run(ctx, loop.Task{
				Step:   func(ctx context.Context) error { return s.launch(ctx, start{c.view, t, chain, o.arrived, o.tools}) },
				Failed: s.failTurn(t.ID),
			})
		}
	})
}

func (s *scheduler) launch(ctx context.Context, st start) error {
	t := st.turn
	run, err := s.executorFor(st.view, t).prepare(ctx, st)
	if err != nil || s.queue.open[t.ID] == nil {
		return err
	}
	ctx, cancel := s.gate.enter(ctx, t.Profile, t.HaltScope())
	s.queue.begin(t, cancel)
	s.loop.Go(func() {
		var conclude conclusion
		err := s.panics.Catch("turn", func() (err error) {
			conclude, err = run(work.WithStallReporter(ctx, s.stallReporter(t.ID)))
			return err
		})
		err = cmp.Or(context.Cause(ctx), err) // Late output is thrown away.
		cancel(nil)
		s.finish(t.ID, conclude, err)
	})
	return nil
}

// finish has the loop store how a turn's job returned, and free its lane.
func (s *scheduler) finish(turn string, conclude conclusion, err error) {
	s.loop.Report(loop.Task{
		Step: s.step(func(ctx context.Context, c *change) error {
			s.queue.end(turn) // The job has returned, whatever becomes of this step.
			s.dirty = true
			limit, _ := errors.AsType[*work.LimitError](err)
			switch o := s.queue.open[turn]; {
			case o == nil, errors.Is(err, work.ErrShutdown): // After a shutdown the next process takes the turn up.
			case limit != nil:
				return c.stopAtLimit(ctx, o.Turn, limit)
			case err != nil:
				c.fail(o.Turn, err)
			default:
				conclude(c, o.Turn)
			}
			return nil
		}),
		Failed: s.failTurn(turn),
	})
}
