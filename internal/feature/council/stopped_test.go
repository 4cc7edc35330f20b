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
