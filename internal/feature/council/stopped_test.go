package council

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/council/db"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/supervisor"
	"postern/internal/work"
)

// A fakeCore says that every turn is in one state.
type fakeCore struct {
	Core
	state   record.TurnState
	notices []chat.Post
}

func (c *fakeCore) Outcome(context.Context, string) (work.Outcome, error) {
	return work.Outcome{State: c.state}, nil
}

func (c *fakeCore) Await(ctx context.Context, turn string) (work.Outcome, error) {
	return c.Outcome(ctx, turn)
}

func (c *fakeCore) Notify(_ context.Context, p chat.Post, _ string) error {
	c.notices = append(c.notices, p)
	return nil
}

func putRow(t *testing.T, s *Service, id, state string) {
	t.Helper()
	if err := s.Store.Transact(t.Context(), func(c store.DBTX) error { return db.New(c).PutDeliberation(t.Context(), id, 1, state) }); err != nil {
		t.Fatal(err)
	}
}

func TestAThreadHearsAtTheNextStartThatItWasHalted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _, d := newSandboxService(t)
		core := &fakeCore{state: record.Halted}
		s.Core, s.Tasks = core, &supervisor.Tasks{Settings: s.Settings, Log: slog.New(slog.DiscardHandler)}
		d.Thread, d.Awaited = chat.Channel{ID: 7}, true
		if err := s.save(t.Context(), d); err != nil {
			t.Fatal(err)
		}
		putRow(t, s, "damaged", "{")
		for range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if err := s.Run(ctx); err != nil {
				t.Fatal(err)
			}
			cancel()
		}
		if n := core.notices; len(n) != 1 || n[0].Channel.ID != 7 || n[0].Buttons[0].Arg != d.ID || strings.Contains(n[0].Text, "--retry") {
			t.Errorf("after two starts the notices are %+v", n)
		}
	})
}

func TestADamagedDeliberationFailsAlone(t *testing.T) {
	s, _, d := newSandboxService(t)
	for _, state := range []string{"{", "null", `{"seats": [null, null, null]}`} {
		putRow(t, s, "damaged", state)
		if _, err := s.load(t.Context(), "damaged"); !record.Permanent(err) || !strings.Contains(err.Error(), "deliberation damaged is damaged") {
			t.Errorf("%s: got %v", state, err)
		}
	}
	s.Core = &fakeCore{}
	if err := s.Prune(t.Context(), d.Began.Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.load(t.Context(), "damaged"); !errors.Is(err, record.ErrNotFound) {
		t.Errorf("the old, damaged row was not pruned: %v", err)
	}
	if _, err := s.load(t.Context(), d.ID); err != nil {
		t.Error(err)
	}
}

func TestPruningSparesADeliberationThatIsGoingOn(t *testing.T) {
	s, _, d := newSandboxService(t)
	s.Core = &fakeCore{state: record.Waiting}
	if err := s.Prune(t.Context(), d.Began.Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if _, err := s.load(t.Context(), d.ID); err != nil {
		t.Error(err)
	}
}

func TestAPanicInARoundFailsItsDeliberation(t *testing.T) {
	err := inParallel(t.Context(), &postRecorder{}, "Round", []*Member{{Name: "Cy"}}, func(context.Context, *Member) error { panic("a bug") })
	if _, ok := errors.AsType[*panics.Error](err); !ok {
		t.Errorf("got %v", err)
	}
}

// A pressingCore has Go on pressed as soon as the first notice is stored.
type pressingCore struct {
	fakeCore
	press func()
}

func (c *pressingCore) Notify(ctx context.Context, p chat.Post, slot string) error {
	if len(c.notices) == 0 {
		c.press()
	}
	return c.fakeCore.Notify(ctx, p, slot)
}

func TestADeliberationThatGoesOnAtOnceIsStillAwaited(t *testing.T) {
	s, _, d := newSandboxService(t)
	d.Thread, d.Awaited = chat.Channel{ID: 7}, true
	save := func() {
		if err := s.save(t.Context(), d); err != nil {
			t.Fatal(err)
		}
	}
	save()
	core := &pressingCore{fakeCore{state: record.Halted}, func() { d.CommandKey = "council/go-on"; save() }}
	s.Core = core

	if err := s.awaitEnd(t.Context(), d.ID); err != nil || len(core.notices) != 2 {
		t.Errorf("got %d notices, %v; want one for each turn that was halted", len(core.notices), err)
	}
	if ids, err := s.awaited(t.Context()); err != nil || len(ids) > 0 {
		t.Errorf("still awaited: %v, %v", ids, err)
	}
}

// A waitingCore has one open turn.
type waitingCore struct {
	Core
	turn string
}

func (c waitingCore) Outcome(_ context.Context, turn string) (work.Outcome, error) {
	if turn == c.turn {
		return work.Outcome{State: record.Waiting}, nil
	}
	return work.Outcome{State: record.Halted}, nil
}

func TestPruningSparesADeliberationThatGoesOnInALaterTurn(t *testing.T) {
	s, _, d := newSandboxService(t)
	d.CommandKey = "council/go-on"
	s.Core = waitingCore{turn: d.turn()}
	if err := errors.Join(s.save(t.Context(), d), s.Prune(t.Context(), d.Began.Add(time.Hour))); err != nil {
		t.Fatal(err)
	}
	if _, err := s.load(t.Context(), d.ID); err != nil {
		t.Error(err)
	}
}
