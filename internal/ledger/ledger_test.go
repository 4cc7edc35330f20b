package ledger

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/harness/assert"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

var bob = chat.Actor{Profile: "bob", Chain: "chain", Turn: "turn"}

// A books is a ledger on a real store, for a home with one ACP agent, Bob.
type books struct {
	*Ledger
	t        *testing.T
	store    *store.Store
	home     string
	set      *profiles.Set
	clock    time.Time
	warnings chan work.Limit
}

func openBooks(t *testing.T, settings ...string) *books {
	t.Helper()
	b := &books{t: t, home: t.TempDir(), clock: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), warnings: make(chan work.Limit, 100)}
	var err error
	b.store, err = store.Open(t.Context(), filepath.Join(b.home, "postern.db"))
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.store.Close()) })
	b.configure(settings...)
	b.restart()
	return b
}

func (b *books) configure(settings ...string) {
	b.t.Helper()
	dir := filepath.Join(b.home, "profiles", "bob")
	assert.NoError(b.t, os.MkdirAll(dir, 0o700))
	assert.NoError(b.t, os.WriteFile(filepath.Join(dir, ".env"), []byte("AGENT_ADAPTER=acp\nAGENT_COMMAND=true\n"+strings.Join(settings, "\n")), 0o600))
	var err error
	b.set, err = profiles.Load(b.home, nil, nil)
	assert.NoError(b.t, err)
}

func (b *books) restart() {
	b.Ledger = New(Config{
		Store: b.store, Settings: func() *profiles.Set { return b.set }, Log: slog.New(slog.DiscardHandler),
		Warn: func(_ chat.Actor, limit work.Limit) { b.warnings <- limit },
	})
	b.now = func() time.Time { return b.clock }
}

func (b *books) charge(u cost.Usage) work.Charge {
	return work.Charge{ID: rand.Text(), Actor: bob, Route: b.set.Get("bob"), Usage: u, Final: true}
}

func (b *books) spend(u cost.Usage) { b.Record(b.t.Context(), b.charge(u)) }

// wantSpent checks what is used of every limit that is set.
func (b *books) wantSpent(want int64) {
	b.t.Helper()
	limits, err := b.Limits(b.t.Context(), bob, "bob")
	assert.NoError(b.t, err)
	assert.Equal(b.t, "there are limits", len(limits) > 0, true)
	for _, limit := range limits {
		assert.Equal(b.t, string(limit.Rule), limit.Spent, want)
	}
}

func (b *books) exec(statement string) {
	b.t.Helper()
	assert.NoError(b.t, b.store.Transact(b.t.Context(), func(c store.DBTX) error {
		_, err := c.ExecContext(b.t.Context(), statement)
		return err
	}))
}

// allLimits are those of a route whose every token costs a millionth of a dollar, so that all count alike.
var allLimits = []string{"AGENT_PRICE=input=1, output=1", "AGENT_MAX_TOKENS_PER_DAY=100", "AGENT_MAX_COST_PER_DAY=0.0001", "LOOP_MAX_COST=0.0001"}

func TestACostComesFromItsBestSource(t *testing.T) {
	tokens := cost.Usage{Input: 1000, Output: 100, Model: "claude-sonnet-4-6"}
	reported, unlisted := tokens, tokens
	reported.Cost, reported.Reported, unlisted.Model = 7, true, "mystery"
	for _, c := range []struct {
		name, setting string
		usage         cost.Usage
		subscription  bool
		cost          cost.USD
		source        cost.Source
	}{
		{"a report", "AGENT_PRICE=input=1, output=2", reported, false, 7, cost.Reported},
		{"a price", "AGENT_PRICE=input=1, output=2", tokens, false, 1200, cost.Setting},
		{"a listed model", "", tokens, false, 4500, cost.Table},
		{"a model that only the settings name", "AGENT_MODEL=claude-sonnet-4-6", unlisted, false, 4500, cost.Table},
		{"a login", "", tokens, true, 0, cost.Subscription},
		{"an unlisted model", "", unlisted, false, 0, cost.Unknown},
		{"no tokens", "AGENT_PRICE=input=1, output=2", cost.Usage{Model: tokens.Model}, false, 0, cost.Unknown},
		{"no tokens of a free model", "AGENT_PRICE=free", cost.Usage{}, false, 0, cost.Setting},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := openBooks(t, c.setting)
			charge := b.charge(c.usage)
			charge.Subscription = c.subscription
			stored := newRow(charge, b.clock).params()
			assert.Equal(t, "source", stored.Source, c.source)
			assert.Equal(t, "a cost is stored", stored.Cost != nil, c.source.Priced())
			b.Record(t.Context(), charge)
			total, err := b.Total(t.Context(), bob.Chain, bob.Turn)
			assert.NoError(t, err)
			assert.Equal(t, "cost", total.Cost, c.cost)
			assert.Equal(t, "unknown", total.Unknown == 1, c.source == cost.Unknown)
		})
	}
}

func TestAChargeCountsAtOnceAndEachUpdateReplacesTheLast(t *testing.T) {
	b := openBooks(t, allLimits...)
	c := b.charge(cost.Usage{Input: 10})
	c.Final = false
	b.Note(c)
	b.wantSpent(10)
	c.Usage.Input = 50
	b.Record(t.Context(), c)
	b.wantSpent(50)
	c.Usage.Input = 30 // The estimate was too high.
	b.Note(c)
	b.wantSpent(30)
	c.Final = true
	b.Record(t.Context(), c)
	assert.NoError(t, b.Flush(t.Context()))
	assert.Equal(t, "rows in memory", len(b.pending), 0)
	b.wantSpent(30)
	b.restart()
	b.wantSpent(30)
}

func TestChargesAtTheSameTimeAddUpAndWarnOnce(t *testing.T) {
	b := openBooks(t, "AGENT_MAX_TOKENS_PER_DAY=100")
	var spenders sync.WaitGroup
	for range 10 {
		spenders.Go(func() {
			for range 20 {
				b.spend(cost.Usage{Output: 1})
			}
		})
	}
	spenders.Wait()
	b.wantSpent(200)
	assert.Equal(t, "warnings", len(b.warnings), 1)
}

func TestAFullDiskLiftsNoLimitAndLosesNoCharge(t *testing.T) {
	b := openBooks(t, allLimits...)
	b.exec("CREATE TRIGGER full BEFORE INSERT ON ledger BEGIN SELECT RAISE(ABORT, 'disk full'); END")
	b.spend(cost.Usage{Input: 100})
	b.wantSpent(100)
	assert.Equal(t, "the limit is reached", errors.Is(b.Exhausted("bob"), work.ErrOverBudget), true)
	b.exec("DROP TRIGGER full")
	b.spend(cost.Usage{Input: 1})
	b.restart()
	b.wantSpent(101)
}

func TestMidnightEndsADaysCountAndItsRenewalButNotAChains(t *testing.T) {
	b := openBooks(t, allLimits...)
	b.spend(cost.Usage{Input: 120})
	limits, err := b.Limits(t.Context(), bob, "bob")
	assert.NoError(t, err)
	for _, limit := range limits {
		assert.NoError(t, b.Renew(t.Context(), limit))
	}
	assert.NoError(t, b.Exhausted("bob"))

	b.clock = b.clock.Add(12 * time.Hour)
	limits, err = b.Limits(t.Context(), bob, "bob")
	assert.NoError(t, err)
	for _, limit := range limits {
		want := map[bool][2]int64{true: {120, 220}, false: {0, 100}}[limit.Rule == work.ChainCost]
		assert.Equal(t, string(limit.Rule), [2]int64{limit.Spent, limit.Ceiling()}, want)
	}
}

func TestARunawayDoesNotEscapeItsLimitAtMidnight(t *testing.T) {
	b := openBooks(t, allLimits...)
	c := b.charge(cost.Usage{Input: 10})
	c.Final = false
	b.Record(t.Context(), c)
	b.clock = b.clock.Add(12 * time.Hour)
	b.wantSpentToday(0)
	c.Usage.Input = 100
	b.Record(t.Context(), c)
	b.wantSpent(100)
}

func (b *books) wantSpentToday(want int64) {
	b.t.Helper()
	assert.NoError(b.t, b.Load(b.t.Context()))
	assert.Equal(b.t, "spent today", b.dailyLimitsOf(b.set, b.set.Get("bob"))[0].Spent, want)
}

func TestAClockThatJumpsAYearAheadAndBackBlocksNoRoute(t *testing.T) {
	b := openBooks(t, "AGENT_MAX_TOKENS_PER_DAY=100")
	b.spend(cost.Usage{Input: 30})
	right := b.clock
	b.clock = right.AddDate(1, 0, 0)
	b.spend(cost.Usage{Input: 100})
	b.wantSpent(100)
	b.clock = right
	b.wantSpent(30)
}

func TestADollarLimitRefusesARouteThatShowsNoPriceUntilItHasOne(t *testing.T) {
	for remedy, usage := range map[string]cost.Usage{"its model mystery has no known price; set AGENT_PRICE=": {Input: 5, Model: "mystery"}, "set AGENT_METER=true": {}} {
		b := openBooks(t, "AGENT_MAX_COST_PER_DAY=5")
		b.spend(cost.Usage{Input: 5, Estimated: true}) // Its report may have had a cost.
		b.wantSpent(0)
		b.spend(usage)
		_, err := b.Limits(t.Context(), bob, "bob")
		if err == nil {
			t.Fatalf("%+v is let through", usage)
		}
		assert.Contains(t, err.Error(), "AGENT_MAX_COST_PER_DAY cannot limit Bob", remedy)
		b.configure("AGENT_MAX_COST_PER_DAY=5", "AGENT_PRICE=input=1, output=1")
		b.wantSpent(0)
	}
}

func TestTheLedgerOutlivesRetention(t *testing.T) {
	b := openBooks(t, allLimits...)
	b.spend(cost.Usage{Input: 10})
	_, err := b.store.Prune(t.Context(), b.clock.AddDate(10, 0, 0))
	assert.NoError(t, err)
	b.restart()
	b.wantSpent(10)
}
