package route

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/ledger"
	"postern/internal/route/driver"
	"postern/internal/store"
	"postern/profiles"
)

var (
	errRefused = errors.New("refused the connection")
	errHalted  = errors.New("halted")
)

// A behaviour is how a back end answers.
type behaviour func(context.Context, adapters.Output) (adapters.Reply, error)

func fails(err error) behaviour {
	return func(context.Context, adapters.Output) (adapters.Reply, error) { return adapters.Reply{}, err }
}

func replies(r adapters.Reply) behaviour {
	return func(context.Context, adapters.Output) (adapters.Reply, error) { return r, nil }
}

func hangs(ctx context.Context, _ adapters.Output) (adapters.Reply, error) {
	<-ctx.Done()
	return adapters.Reply{}, context.Cause(ctx)
}

// A fixture is a table over a real home, whose adapters are stand-ins. Each is
// known by its AGENT_MODEL, and answers with that unless it is told otherwise.
type fixture struct {
	*Table
	t     *testing.T
	home  string
	spent *ledger.Ledger
	set   atomic.Pointer[profiles.Set]

	lock       sync.Mutex
	behaviours map[string]behaviour
	checks     map[string]func(context.Context) error
	asked      []string
	checked    map[string]int
	open       map[string]int // Adapters that are made and not closed.
	made       map[string]int
}

// simulate runs a test on a fake clock, with profiles written as "id KEY=value ...".
func simulate(t *testing.T, specs []string, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t, nil, specs...)) })
}

func newFixture(t *testing.T, st *store.Store, specs ...string) *fixture {
	t.Helper()
	f := &fixture{
		t: t, home: t.TempDir(), behaviours: map[string]behaviour{}, checks: map[string]func(context.Context) error{},
		checked: map[string]int{}, open: map[string]int{}, made: map[string]int{},
	}
	f.save(".env", "AGENT_ADAPTER=openai\nAGENT_URL=http://127.0.0.1:1/v1\n")
	f.edit(specs...)
	if st == nil {
		st = openStore(t)
	}
	f.spent = ledger.New(ledger.Config{Store: st, Settings: f.set.Load, Log: slog.New(slog.DiscardHandler)})
	must(t, f.spent.Load(t.Context()))
	f.Table = New(Config{
		Settings: f.set.Load, Store: st, Metrics: prometheus.NewRegistry(), Ledger: f.spent,
		Admit: func(_ context.Context, _ chat.Actor, route string) error { return f.spent.Exhausted(route) },
	})
	f.Table.open = func(p *profiles.Profile, s driver.Sessions) adapters.Agent {
		if p.Adapter != "openai" {
			return new(Table).openAgent(p, s)
		}
		f.with(func() { f.open[p.Model]++; f.made[p.Model]++ })
		return standIn{f, p.Model}
	}
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) with(change func()) {
	f.lock.Lock()
	defer f.lock.Unlock()
	change()
}

func (f *fixture) save(name, text string) {
	f.t.Helper()
	file := filepath.Join(f.home, name)
	must(f.t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(f.t, os.WriteFile(file, []byte(text), 0o600))
}

// edit writes profiles, and reloads.
func (f *fixture) edit(specs ...string) {
	f.t.Helper()
	for _, spec := range specs {
		words := strings.Fields(spec)
		f.save(filepath.Join("profiles", words[0], ".env"), "AGENT_MODEL="+strings.Join(words, "\n")+"\n")
	}
	set, err := profiles.Load(f.home, nil, f.set.Load())
	must(f.t, err)
	f.set.Store(set)
	if f.Table != nil {
		f.Reload()
	}
}

// run starts the health checks, and returns what stops the table.
func (f *fixture) run() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = f.Run(ctx) })
	synctest.Wait()
	stop = func() { cancel(); running.Wait() }
	f.t.Cleanup(stop)
	return stop
}

func (f *fixture) does(model string, b behaviour) { f.with(func() { f.behaviours[model] = b }) }

func (f *fixture) checksAs(model string, err error) {
	f.with(func() { f.checks[model] = func(context.Context) error { return err } })
}

func (f *fixture) count(of map[string]int, model string) (n int) {
	f.with(func() { n = of[model] })
	return n
}

func (f *fixture) profile(id string) *profiles.Profile { return f.set.Load().Get(id) }

func (f *fixture) turn(ctx context.Context, id string) (adapters.Reply, error) {
	return f.For(f.profile(id)).Answer(ctx, adapters.Turn{ID: "t", New: []adapters.Line{{Text: "hello"}}}, adapters.Discard{})
}

// wantAsked checks which back ends were asked since it was last called.
func (f *fixture) wantAsked(want ...string) {
	f.t.Helper()
	var asked []string
	f.with(func() { asked, f.asked = f.asked, nil })
	if !slices.Equal(asked, want) {
		f.t.Errorf("asked %v, want %v", asked, want)
	}
}

// wantAnswer checks that a turn asks these back ends, and has the last one's reply.
func (f *fixture) wantAnswer(id string, asked ...string) {
	f.t.Helper()
	if reply, err := f.turn(f.t.Context(), id); err != nil || reply.Text != asked[len(asked)-1] {
		f.t.Errorf("got %q, %v; want the reply of %s", reply.Text, err, asked[len(asked)-1])
	}
	f.wantAsked(asked...)
}

// wantHealth checks that a route is down for a cause or, for "", up.
func (f *fixture) wantHealth(id, cause string) {
	f.t.Helper()
	if err := f.Health(f.profile(id)); cause == "" && err != nil {
		f.t.Errorf("%s is down: %v", id, err)
	} else if cause != "" {
		wantError(f.t, err, cause)
	}
}

type standIn struct {
	f     *fixture
	model string
}

func (s standIn) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	var b behaviour
	s.f.with(func() { b, s.f.asked = s.f.behaviours[s.model], append(s.f.asked, s.model) })
	if b == nil && turn.New[0].Text == probePrompt {
		return adapters.Reply{Text: "OK"}, nil
	} else if b == nil {
		return adapters.Reply{Text: s.model}, nil
	}
	reply, err := b(ctx, out)
	return reply, cmp.Or(context.Cause(ctx), err)
}

func (s standIn) Check(ctx context.Context) error {
	var check func(context.Context) error
	s.f.with(func() { check = s.f.checks[s.model]; s.f.checked[s.model]++ })
	if check == nil {
		return nil
	}
	return check(ctx)
}

func (s standIn) Close() { s.f.with(func() { s.f.open[s.model]-- }) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}
