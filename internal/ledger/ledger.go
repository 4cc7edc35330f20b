// Package ledger keeps what the agents spend: a row for each model call or turn,
// with its tokens and its cost. It says how much of each limit is used. Whether
// work may go on is for the gateway's admission to decide.
package ledger

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/ledger/db"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

const recentChains = 1024

// Config is what a Ledger needs. Warn and Metrics may be left out.
type Config struct {
	Store    *store.Store
	Settings func() *profiles.Set
	// Warn hears once of each limit that is 80% used, and whose work brought it there.
	Warn    func(chat.Actor, work.Limit)
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// A Ledger is one gateway's. Any goroutine may use it.
//
// A charge counts from the moment it is noted. Each total is what is stored, plus
// what the pending rows have gained since, so a full disk lifts no limit.
type Ledger struct {
	tables   store.Tables[*db.Queries]
	settings func() *profiles.Set
	warn     func(chat.Actor, work.Limit)
	log      *slog.Logger
	metrics  metrics
	now      func() time.Time // Tests replace it, to set the clock back.

	// storing is held from a query until the fields below agree with it. Take it before mu.
	storing sync.Mutex

	mu       sync.Mutex // Never held during a query, so that a slow disk holds up no Note.
	pending  map[string]*pendingRow
	day      day
	chains   *lru.Cache[string, cost.Total] // The stored totals of recent chains, so that a model call need not add up their rows.
	unpriced map[string]unpricedRoute       // By route.
}

// A pendingRow may still change, or has a change that is not stored.
type pendingRow struct {
	latest, stored row
	final          bool
}

// New returns the ledger in a store.
func New(c Config) *Ledger {
	if c.Warn == nil {
		c.Warn = func(chat.Actor, work.Limit) {}
	}
	l := &Ledger{
		tables: store.NewTables(c.Store, db.New), settings: c.Settings, warn: c.Warn, log: c.Log, metrics: newMetrics(c.Metrics), now: time.Now,
		pending: make(map[string]*pendingRow), unpriced: make(map[string]unpricedRoute),
	}
	l.chains, _ = lru.New[string, cost.Total](recentChains) // Fails only for a size below 1.
	l.Reload()
	return l
}

// Reload starts the metrics of new routes.
func (l *Ledger) Reload() {
	for _, p := range l.settings().Routes() {
		l.metrics.start(p.ID)
	}
}

// Note makes a charge count towards the limits, without waiting for the disk. A Record with its ID must follow.
func (l *Ledger) Note(c work.Charge) {
	r := newRow(c, l.now())
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.pending[c.ID]
	if p == nil {
		p = new(pendingRow)
		l.pending[c.ID] = p
	}
	if p.latest, p.final = r, c.Final; c.Final {
		l.metrics.count(r)
	}
	l.notePrice(c, r)
}

// Record notes a charge, stores it, and warns of any limit that it brings near. It does
// so even if ctx has ended. If the store fails, the next Record or Flush tries again.
func (l *Ledger) Record(ctx context.Context, c work.Charge) {
	ctx = context.WithoutCancel(ctx)
	l.Note(c)
	if err := l.Flush(ctx); err != nil {
		l.log.Error("a cost counts towards the limits, but is lost if Postern restarts now", "profile", c.Route.ID, "err", err)
	}
	if err := l.warnIfNear(ctx, c); err != nil {
		l.log.Error("cannot tell whether a limit on spending is near", "profile", c.Route.ID, "err", err)
	}
}

// Flush stores every charge that has been noted.
func (l *Ledger) Flush(ctx context.Context) error {
	l.storing.Lock()
	defer l.storing.Unlock()
	changed := l.changedRows()
	if len(changed) == 0 {
		return nil
	}
	err := l.tables.Write(ctx, func(q *db.Queries) error {
		for _, r := range changed {
			if err := r.store(ctx, q); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("store the ledger: %w", err)
	}
	l.markStored(changed)
	return nil
}

// changedRows returns the rows that differ from what is stored, and forgets those that are done.
func (l *Ledger) changedRows() (changed []row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, p := range l.pending {
		if p.latest != p.stored {
			changed = append(changed, p.latest)
		} else if p.final {
			delete(l.pending, id)
		}
	}
	return changed
}

func (l *Ledger) markStored(rows []row) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range rows {
		p := l.pending[r.id]
		l.day.replace(p.stored, r)
		if total, ok := l.chains.Peek(r.chain); ok {
			l.chains.Add(r.chain, total.Plus(r.total()).Minus(p.stored.total()))
		}
		p.stored = r
	}
}
