package acp

import (
	"context"
	"fmt"
	"sync"
	"time"

	"postern/adapters"
	"postern/internal/cost"
)

// saveTimeout is the longest that a turn which has been stopped waits for one write to the store.
const saveTimeout = 500 * time.Millisecond

// A baseline is what a turn's usage is measured from. It is stored with the session,
// since an agent's total goes on in a new process. The zero baseline knows nothing.
type baseline struct {
	Cost          cost.USD `json:"cost,omitempty"` // The agent's total, all of which has been charged.
	CostKnown     bool     `json:"cost_known,omitempty"`
	Context       int64    `json:"context,omitempty"`        // In tokens.
	CachedPercent int64    `json:"cached_percent,omitempty"` // Of the last input that the agent reported.
}

// A standing is where a session's account stands between turns: all that one turn's tally hands on to the next.
type standing struct {
	baseline
	span   span
	model  string
	tokens adapters.Usage // The running total, if the span is spanProcess.
}

// An account keeps a session's standing between turns.
type account struct {
	// checking is held while a turn's limits are checked. A turn's end takes it only
	// once the agent has stopped, so a slow disk does not delay HALT.
	checking sync.Mutex

	mu       sync.Mutex
	standing standing
}

func (a *account) get() standing {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.standing
}

func (a *account) set(s standing) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.standing = s
}

// awaitCheck waits for a check that began before its turn ended.
func (a *account) awaitCheck() {
	a.checking.Lock()
	defer a.checking.Unlock()
}

// checkLimits stops the turn if another model call is due and a limit forbids it.
func (e *exchange) checkLimits() {
	e.account.checking.Lock()
	defer e.account.checking.Unlock()
	e.mu.Lock()
	proceed, due, sofar := e.proceed, e.tally.due && e.ctx.Err() == nil, e.tally.sofar()
	if proceed != nil { // Otherwise the check stays due, for the turn that attaches.
		e.tally.due = false
	}
	e.mu.Unlock()
	if due && proceed != nil {
		if err := proceed(sofar); err != nil {
			e.stop(err)
		}
	}
}

// limitCheckOf returns what checks a turn's limits, or nil. That charges what the turn has used so far,
// so the stored total is dropped first: after a crash, the next turn would be charged for it again.
func (s *session) limitCheckOf(ctx context.Context, turn adapters.Turn) func(adapters.Usage) error {
	if turn.Proceed == nil {
		return nil
	}
	dropTotal := sync.OnceFunc(func() {
		if b := s.account.get().baseline; b.CostKnown {
			b.CostKnown = false
			_ = s.saveBaseline(ctx, b) // The turn's end saves again, and tells of a failure.
		}
	})
	return func(sofar adapters.Usage) error {
		dropTotal()
		return turn.Proceed(sofar)
	}
}

// saveAccount stores the baseline after a turn that saves no bookmark.
func (s *session) saveAccount(ctx context.Context) error {
	s.account.awaitCheck()
	return s.saveBaseline(ctx, s.account.get().baseline)
}

// saveBaseline changes the stored bookmark, if that is still this session's, even if ctx has ended.
func (s *session) saveBaseline(ctx context.Context, to baseline) error {
	if s.ephemeral || s.process.exchange.Load() == nil { // Without an exchange, nothing has been spent.
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	saved, err := s.store.Session(ctx, s.conversation)
	if b := parseBookmark(saved); err == nil && b.id == s.process.exchange.Load().session && b.baseline != to {
		b.baseline = to
		err = s.store.SetSession(ctx, s.conversation, b.String())
	}
	if err != nil {
		return fmt.Errorf("save what the agent's session has cost: %w", err)
	}
	return nil
}
