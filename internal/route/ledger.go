package route

import (
	"context"
	"fmt"
	"sync"
	"time"

	"postern/profiles"
)

// A ledger counts each route's tokens for the current UTC day. It reads the
// store once a day for each route, and never while it holds its lock, so a
// slow disk holds up no report of health.
type ledger struct {
	store Store
	today func() time.Time // Tests replace it, to set the clock back.

	mu    sync.Mutex
	day   time.Time
	spent map[string]int64 // By route; dropped whole when the day ends.
}

func today() time.Time { return time.Now().UTC().Truncate(24 * time.Hour) }

// counts returns today's counts. Any other day starts afresh, even an earlier
// one, so a clock that is set back blocks no route. The caller holds l.mu.
func (l *ledger) counts() map[string]int64 {
	if day := l.today(); !day.Equal(l.day) {
		l.day, l.spent = day, map[string]int64{}
	}
	return l.spent
}

// load reads what a route spent today before this process started.
func (l *ledger) load(ctx context.Context, route string) error {
	l.mu.Lock()
	spent, day := l.counts(), l.day
	_, known := spent[route]
	l.mu.Unlock()
	if known {
		return nil
	}
	stored, err := l.store.Tokens(ctx, route, day)
	if err != nil {
		return fmt.Errorf("count today's tokens for AGENT_MAX_TOKENS_PER_DAY: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	spent[route] = max(spent[route], stored) // Another turn may have added to the count meanwhile.
	return nil
}

// add counts tokens. They count towards the limit even if the store cannot be written.
func (l *ledger) add(ctx context.Context, route string, tokens int64) error {
	if err := l.load(ctx, route); err != nil {
		return err
	}
	l.mu.Lock()
	l.counts()[route] += tokens
	day := l.day
	l.mu.Unlock()
	return l.store.AddTokens(ctx, route, day, tokens)
}

// admit returns why p's route may spend no more today, or nil.
func (l *ledger) admit(ctx context.Context, p *profiles.Profile) error {
	if p.MaxTokensPerDay == 0 {
		return nil
	}
	if err := l.load(ctx, p.ID); err != nil {
		return err
	}
	return l.exhausted(p)
}

// exhausted is like admit, but does not read the store.
func (l *ledger) exhausted(p *profiles.Profile) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if spent := l.counts()[p.ID]; p.MaxTokensPerDay > 0 && spent >= p.MaxTokensPerDay {
		return fmt.Errorf("it has used %d tokens today, and its limit is %d; raise AGENT_MAX_TOKENS_PER_DAY, or wait until 00:00 UTC",
			spent, p.MaxTokensPerDay)
	}
	return nil
}
