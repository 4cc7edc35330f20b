package jobs

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/tool"
	"postern/internal/work"
)

// failingCore's turns have all failed.
type failingCore struct{ readyCore }

func (failingCore) GuardAs(ctx context.Context, _ chat.Actor) (context.Context, context.CancelCauseFunc) {
	return context.WithCancelCause(ctx)
}

func (failingCore) Outcome(context.Context, string) (work.Outcome, error) {
	return work.Outcome{State: record.Failed}, nil
}

func (c failingCore) AwaitChain(ctx context.Context, turn string) (work.Outcome, error) {
	return c.Outcome(ctx, turn)
}

func (failingCore) Notify(context.Context, chat.Post, string) error { return nil }

// announcingDelivery hands each notice to a function.
type announcingDelivery struct {
	okDelivery
	announce func() error
}

func (d announcingDelivery) Announce(context.Context, string, work.Target, string, string, []string) error {
	return d.announce()
}

// nextRun returns the one run that a step begins or takes up, a minute on.
func (h *steppedHome) nextRun() Run {
	h.t.Helper()
	h.time = h.time.Add(time.Minute)
	due, err := h.step(h.t.Context())
	if err != nil || len(due) != 1 {
		h.t.Fatalf("got %v, %v; want one run", due, err)
	}
	return due[0]
}

// finishAs takes a run as far as it gets, and checks its stored state.
func (h *steppedHome) finishAs(ctx context.Context, r Run, want State) {
	h.t.Helper()
	if err := h.finish(ctx, r); err != nil {
		h.t.Fatal(err)
	}
	if runs, err := h.runs(h.t.Context(), r.Job, 1); err != nil || runs[0].State != want {
		h.t.Fatalf("got %v, %v; want a run that is %s", runs, err, want)
	}
}

func TestAFailureThatAShutdownLeavesUntoldIsToldByTheNextProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newSteppedHome(t, "every 1m")
		h.Core, h.Delivery = failingCore{}, announcingDelivery{announce: func() error { return work.ErrShutdown }}
		stopping, cancel := context.WithTimeout(t.Context(), time.Millisecond) // The parts stop after the core.
		defer cancel()
		h.finishAs(stopping, h.nextRun(), Running)

		notices := 0
		h.Delivery = announcingDelivery{announce: func() error { notices++; return nil }}
		h.restart()
		if h.finishAs(t.Context(), h.nextRun(), Failed); notices != 1 {
			t.Errorf("got %d notices, want 1", notices)
		}
	})
}

func TestDeletingAJobEndsARunThatHasOnlyJustBegun(t *testing.T) {
	h := newSteppedHome(t, "every 1m")
	h.Core, h.Delivery = failingCore{}, announcingDelivery{announce: func() error { return nil }}
	r := h.nextRun()
	if _, err := h.delete(t.Context(), r.Job, chat.Action{}); err != nil {
		t.Fatal(err)
	}
	h.finishAs(t.Context(), r, Halted)

	h.writeJob("news", "every 1m")
	h.runsAfter(0)
	h.finishAs(t.Context(), h.nextRun(), Failed) // The job that comes back gets as far as its turn.
}

// slowDelivery waits for Discord before it resolves a target.
type slowDelivery struct{ okDelivery }

func (slowDelivery) Resolve(context.Context, chat.Actor, string) (work.Target, chat.Channel, error) {
	time.Sleep(5 * time.Second)
	return work.HomeAddress, chat.Channel{}, nil
}

func (slowDelivery) CheckStarter(context.Context, chat.Actor, []work.Target) error { return nil }

func TestAShortDelayDoesNotPassWhileDiscordIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newSteppedHome(t, "manual")
		h.Core, h.Delivery, h.clock.read = failingCore{}, slowDelivery{}, time.Now
		call := tool.Call{Key: "call", Actor: chat.Actor{Profile: "ann"}}
		if _, err := h.schedule(t.Context(), call, scheduleArguments{When: "in 2s", Prompt: "Tea."}); err != nil {
			t.Error(err)
		}
	})
}
