package gateway_test

import (
	"context"
	"database/sql"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"postern/adapters"
	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

// A fixture is the core alone, on real SQLite and a fake clock, with Discord and
// the agents in memory. It is for faults that the harness cannot cause. Ann and
// Bob answer "done", unless onAnswer is set.
type fixture struct {
	*gateway.Gateway
	t        *testing.T
	home     string
	store    *store.Store
	registry *prometheus.Registry
	stop     func()
	worker   workerFunc               // Answers for the adapter "pipeline".
	timeouts map[string]time.Duration // By profile. The rest have none.
	countErr error                    // What the store says when asked for the hourly count.
	keys     gateway.Keys

	connected atomic.Bool

	mu         sync.Mutex
	onCommit   func(record.Change) error
	onAnswer   func(ctx context.Context, profile string, out adapters.Output) (string, error)
	onSend     func(chat.Post) error // An error comes after the post has landed.
	onReact    func()
	onRead     func()         // Runs once, ahead of the next read of a turn.
	historyLag time.Duration  // How long the next read of a channel takes to return what it has found.
	readLag    time.Duration  // How long the next read of a turn takes to return what it has found.
	skew       time.Duration  // How far the gateway's clock is ahead of Discord's.
	earlier    []chat.Message // What Discord has from before the first start.
	lastID     chat.ID
	posts      []string // As "profile: text". A notice has no profile.
	prompts    []string
	alerts     []work.Alert
	typed      []string // The profile of each request to show typing.
}

// withFixture runs a test in a bubble. The gateway is not started yet.
func withFixture(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // Discord's ids begin in 2015.
		f := &fixture{t: t, home: t.TempDir(), stop: func() {}}
		f.profile("ann", "")
		f.profile("bob", "")
		var err error
		f.store, err = store.Open(t.Context(), filepath.Join(f.home, "postern.db"))
		assert.NoError(t, err)
		defer f.store.Close()
		defer func() { f.stop(); time.Sleep(time.Minute) }()
		test(t, f)
	})
}

func (f *fixture) profile(id, env string) {
	assert.NoError(f.t, os.MkdirAll(filepath.Join(f.home, "profiles", id), 0o700))
	assert.NoError(f.t, os.WriteFile(filepath.Join(f.home, "profiles", id, ".env"), []byte(env), 0o600))
}

func (f *fixture) load() *profiles.Set {
	set, err := profiles.Load(f.home, []string{"AGENT_ADAPTER=exec", "AGENT_COMMAND=true", "DISCORD_ALLOW_BOTS=mentions", "POSTERN_DRAIN=off"}, nil)
	assert.NoError(f.t, err)
	assert.Equal(f.t, "problems in the home", len(set.Problems), 0)
	return set
}

// startOffline starts the gateway, or restarts it, and never has it catch up.
func (f *fixture) startOffline(actions ...gateway.Action) {
	f.stop()
	f.connected.Store(false)
	set := f.load()
	f.registry = prometheus.NewRegistry()
	g := gateway.New(gateway.Config{
		Profiles: set, Store: hookedStore{f.store, f}, Chat: fakeChat{f: f}, Agents: fakeAgent{f: f}, Keys: f.keys, Log: slog.New(slog.DiscardHandler), Metrics: f.registry,
		Alert: func(a work.Alert) { f.locked(func() { f.alerts = append(f.alerts, a) }) },
	})
	g.RegisterWorker("pipeline", f.worker)
	g.RegisterActions(actions...)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- g.Run(ctx) }()
	f.Gateway, f.stop = g, sync.OnceFunc(func() { cancel(); assert.NoError(f.t, <-ended) })
	f.settle()
	f.connected.Store(true)
}

func (f *fixture) start(actions ...gateway.Action) {
	f.startOffline(actions...)
	assert.NoError(f.t, f.SetLive(f.t.Context(), true))
	f.settle()
}

func (f *fixture) settle() {
	time.Sleep(5 * time.Second)
	synctest.Wait()
}

func (f *fixture) locked(fn func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fn()
}

func (f *fixture) nextID() (id chat.ID) {
	f.locked(func() { f.lastID = max(f.lastID+1, chat.IDAt(time.Now().Add(-f.skew))); id = f.lastID })
	return id
}

// say posts as the operator, and lets all that follows happen.
func (f *fixture) say(text string) {
	f.deliver(chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: text})
}

func (f *fixture) deliver(m chat.Message) {
	f.PreemptHalt(m)
	assert.NoError(f.t, f.Receive(f.t.Context(), m))
	f.settle()
}

// exec changes the database behind the gateway's back.
func (f *fixture) exec(statement string) {
	db, err := sql.Open("sqlite3", filepath.Join(f.home, "postern.db"))
	assert.NoError(f.t, err)
	defer db.Close()
	result, err := db.Exec(statement)
	assert.NoError(f.t, err)
	if n, _ := result.RowsAffected(); n == 0 {
		f.t.Fatalf("%s changed nothing", statement)
	}
}

// wantPosts checks what has been posted since the last call. Each post must hold its string.
func (f *fixture) wantPosts(want ...string) {
	f.t.Helper()
	var got []string
	f.locked(func() { got, f.posts = f.posts, nil })
	if !slices.EqualFunc(got, want, strings.Contains) {
		f.t.Fatalf("posted %q, want %q", got, want)
	}
}

func (f *fixture) wantAlert(kind work.AlertKind) {
	f.t.Helper()
	f.locked(func() {
		if !slices.ContainsFunc(f.alerts, func(a work.Alert) bool { return a.Kind == kind }) {
			f.t.Errorf("the alerts are %v, want one of the kind %s", f.alerts, kind)
		}
	})
}

func (f *fixture) storedHalts() int {
	unfinished, err := f.store.Unfinished(f.t.Context())
	assert.NoError(f.t, err)
	return len(unfinished.Halts)
}

func (f *fixture) panicsCounted() (n float64) {
	families, err := f.registry.Gather()
	assert.NoError(f.t, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "postern_panics_total" {
				n += m.GetCounter().GetValue()
			}
		}
	}
	return n
}

type hookedStore struct {
	gateway.Store
	f *fixture
}

func (s hookedStore) Commit(ctx context.Context, c record.Change) error {
	var hook func(record.Change) error
	if s.f.locked(func() { hook = s.f.onCommit }); hook != nil {
		if err := hook(c); err != nil {
			return err
		}
	}
	return s.Store.Commit(ctx, c)
}

func (s hookedStore) Turn(ctx context.Context, id string) (record.Turn, error) {
	var lag time.Duration
	var hook func()
	if s.f.locked(func() { lag, hook, s.f.readLag, s.f.onRead = s.f.readLag, s.f.onRead, 0, nil }); hook != nil {
		hook()
	}
	defer time.Sleep(lag)
	return s.Store.Turn(ctx, id)
}

func (s hookedStore) CountedTurns(ctx context.Context, profile string, since time.Time) (int, error) {
	if s.f.countErr != nil {
		return 0, s.f.countErr
	}
	return s.Store.CountedTurns(ctx, profile, since)
}

func (s hookedStore) LatestByPeople(ctx context.Context, channel, person, after, before chat.ID, limit int) ([]record.Message, error) {
	return s.f.store.LatestByPeople(ctx, channel, person, after, before, limit)
}

type fakeChat struct {
	gateway.Chat // What is not overridden must not be called.
	f            *fixture
}

// Directory is empty while a gateway recovers, since it has not connected yet.
func (c fakeChat) Directory() *chat.Directory {
	if !c.f.connected.Load() {
		return &chat.Directory{}
	}
	return &chat.Directory{Self: 1, Owners: []chat.ID{operator.ID}}
}

func (c fakeChat) Send(_ context.Context, p chat.Post) (_ chat.ID, err error) {
	c.f.locked(func() {
		if c.f.onSend != nil {
			err = c.f.onSend(p)
		}
		c.f.posts = append(c.f.posts, p.As.Profile+": "+p.Text)
	})
	if err != nil {
		return 0, err
	}
	return c.f.nextID(), nil
}

func (c fakeChat) Find(_ context.Context, p chat.Post, _ chat.ID) (id chat.ID, _ error) {
	landed := false
	if c.f.locked(func() { landed = slices.Contains(c.f.posts, p.As.Profile+": "+p.Text) }); landed {
		id = c.f.nextID()
	}
	return id, nil
}

func (c fakeChat) React(context.Context, chat.Channel, chat.ID, string) error {
	c.f.locked(func() {
		if c.f.onReact != nil {
			c.f.onReact()
		}
	})
	return nil
}

func (c fakeChat) History(context.Context, chat.Channel, chat.ID, int) (messages []chat.Message, _ error) {
	var lag time.Duration
	c.f.locked(func() { messages, lag, c.f.historyLag = slices.Clone(c.f.earlier), c.f.historyLag, 0 })
	time.Sleep(lag)
	return messages, nil
}

func (c fakeChat) Typing(_ context.Context, _ chat.Channel, profile string) error {
	c.f.locked(func() { c.f.typed = append(c.f.typed, profile) })
	return &chat.Refusal{}
}

type fakeAgent struct {
	gateway.Agents
	f       *fixture
	profile string
}

func (a fakeAgent) For(p *profiles.Profile) adapters.Agent { return fakeAgent{f: a.f, profile: p.ID} }
func (fakeAgent) Reap(string) error                        { return nil }

func (a fakeAgent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (reply adapters.Reply, err error) {
	if timeout := a.f.timeouts[a.profile]; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = work.WithTimeout(ctx, timeout, context.DeadlineExceeded)
		defer cancel()
	}
	lease, err := turn.Lease(ctx)
	if err != nil {
		return reply, err
	}
	defer lease.Release()
	var prompt strings.Builder
	for _, line := range turn.Earlier {
		prompt.WriteString("earlier: " + line.Text + "\n")
	}
	for _, line := range turn.New {
		prompt.WriteString("new: " + line.Text + "\n")
	}
	var answer func(context.Context, string, adapters.Output) (string, error)
	a.f.locked(func() { answer, a.f.prompts = a.f.onAnswer, append(a.f.prompts, prompt.String()) })
	if reply.Text = "done"; answer != nil {
		reply.Text, err = answer(ctx, a.profile, out)
	}
	return reply, err
}

func (f *fixture) lastPrompt() (prompt string) {
	f.locked(func() { prompt = f.prompts[len(f.prompts)-1] })
	return prompt
}

type workerFunc func(context.Context, work.Host) (work.Result, error)

func (w workerFunc) Work(ctx context.Context, _ work.Request, h work.Host) (work.Result, error) {
	return w(ctx, h)
}
