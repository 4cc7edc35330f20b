package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"postern/adapters"
	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/work"
)

// failStore makes every commit fail as on a full disk, until mend is called.
func (f *fixture) failStore() (mend func()) {
	f.locked(func() { f.onCommit = func(record.Change) error { return errors.New("disk is full") } })
	return func() {
		f.locked(func() { f.onCommit = nil })
		f.settle()
	}
}

func TestEveryHaltHoldsHoweverManyAreWaitingToBeStored(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		const halts = 300
		f.start()
		mend := f.failStore()
		for i := range halts {
			_, err := f.Halt(t.Context(), record.Halt{Scope: record.Scope{Kind: record.OneChannel, Channel: chat.ID(1000 + i)}})
			assert.Contains(t, fmt.Sprint(err), "the halt holds", "disk is full")
		}
		assert.Equal(t, "halts in force", len(f.Halts()), halts)
		mend()
		assert.Equal(t, "stored halts", f.storedHalts(), halts)
	})
}

func TestAHaltHoldsAtEveryMomentOfARename(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "AGENT_NAME=Bob\n")
		f.start()
		f.say("HALT @Bob")
		before := f.load()
		assert.NoError(t, os.Rename(filepath.Join(f.home, "profiles", "bob"), filepath.Join(f.home, "profiles", "robert")))

		var back bool
		var refusals []error
		f.locked(func() {
			f.onCommit = func(c record.Change) error {
				if back {
					ctx, leave := f.GuardAs(t.Context(), chat.Actor{Profile: "bob", Channel: channels[0], Starter: operator})
					refusals = append(refusals, context.Cause(ctx))
					leave(nil)
				} else if back = len(c.Resumed) > 0; back { // The halt is leaving bob just as the profile returns there.
					f.Reload(before)
				}
				return nil
			}
		})
		f.Reload(f.load())
		f.settle()
		if len(refusals) == 0 || slices.ContainsFunc(refusals, func(err error) bool { return !errors.Is(err, work.ErrHalted) }) {
			t.Errorf("Bob's work met %v, want the halt each time", refusals)
		}
		assert.Equal(t, "stored halts", f.storedHalts(), 1)
	})
}

func TestAHaltEndsAnApprovalWhileTheStoreFails(t *testing.T) {
	for _, when := range []string{"before", "after"} {
		t.Run("the store fails "+when+" the request", func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				ask, ended := make(chan struct{}), make(chan string, 1)
				f.onAnswer = func(ctx context.Context, _ string, out adapters.Output) (string, error) {
					<-ask
					ended <- out.Approve(ctx, adapters.Approval{Title: "rm -rf", Choices: []adapters.Choice{{ID: "yes", Label: "Yes"}}})
					return "late", nil
				}
				f.start()
				f.say("@ann hello")
				if when == "after" {
					ask <- struct{}{}
					f.settle()
				}
				defer f.failStore()()
				f.say("this keeps the loop waiting for the store")
				close(ask)
				f.settle()
				f.say("HALT")
				if len(ended) == 0 || <-ended != "" {
					t.Error("want the request denied at once")
				}
			})
		})
	}
}

func TestHaltsAndResumesApplyInOrderWhateverTheClockSays(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, skew := range []time.Duration{0, 30 * time.Second, year, -30 * time.Second, -year} {
		t.Run(skew.String(), func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				command := func(do func(context.Context, ...record.Halt) (string, error), scope record.Scope) {
					_, err := do(t.Context(), record.Halt{Scope: scope, Label: "it", At: chat.IDAt(time.Now())})
					assert.NoError(t, err)
				}
				everything := record.Scope{Kind: record.Everything}
				f.skew = skew
				f.startOffline()
				command(f.Halt, everything)
				f.start()
				f.say("RESUME all")
				f.wantPosts("Resumed it")

				f.say("HALT all")
				command(f.Resume, everything)
				assert.Equal(t, "halts after a command's resume", len(f.Halts()), 0)

				overtaken := chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: "RESUME all"}
				f.PreemptHalt(overtaken)
				command(f.Halt, record.Scope{Kind: record.OneChannel, Channel: channels[0].ID})
				f.deliver(overtaken)
				f.say("@ann a person may still ask")
				f.wantPosts("Halted everything", "Resumed everything", "Still halted", "ann: done")
			})
		})
	}
}

func TestAJobUnderAFastClockHidesNoLaterMessage(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.skew = time.Hour
		f.start()
		assert.NoError(t, f.Submit(t.Context(), work.Trigger{Key: "job", Profile: "ann", Channel: channels[0], By: chat.Author{Kind: chat.Job}, Text: "report"}))
		f.settle()
		f.say("news")
		f.say("@ann hello")
		assert.Contains(t, f.lastPrompt(), "new: news")
	})
}

func TestTurnsThatAClockDatedNextYearSpendNoBudgetNow(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", "LOOP_MAX_TURNS_PER_HOUR=1\n")
		f.start()
		post := func(key string) error {
			_, err := f.Post(t.Context(), work.PostRequest{Key: key, Profile: "ann", Channel: channels[0], Text: key})
			f.settle()
			return err
		}
		assert.NoError(t, post("first"))
		assert.Contains(t, fmt.Sprint(post("second")), "hourly budget")
		f.exec("UPDATE turns SET started = started + 365 * 86400000")
		assert.NoError(t, post("third"))
	})
}

func TestALinkThatAClockDatedNextYearKeepsNoChainRunning(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.onAnswer = func(context.Context, string, adapters.Output) (string, error) {
			return "<@123456789012345678> over to you", nil
		}
		f.start()
		f.say("@ann hello")
		f.exec("UPDATE links SET at = at + 365 * 86400000")
		f.say("stop")
		f.wantPosts("over to you")
	})
}

func TestAChannelsHaltRefusesTheCallsThatItOvertakes(t *testing.T) {
	for name, guard := range map[string]func(*fixture, chat.Actor) (context.Context, context.CancelCauseFunc){
		"of a tool": func(f *fixture, a chat.Actor) (context.Context, context.CancelCauseFunc) {
			return f.GuardTool(f.t.Context(), a)
		},
		"of a model": func(f *fixture, a chat.Actor) (context.Context, context.CancelCauseFunc) {
			return f.GuardCall(f.t.Context(), a, a.Profile)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				refusal := make(chan error, 1)
				f.play(team{"ann": {func(ctx context.Context) (string, error) {
					f.locked(func() { f.readLag = time.Minute })
					call, leave := guard(f, work.ActorOf(ctx))
					defer leave(nil)
					refusal <- context.Cause(call)
					return "late", nil
				}}})
				f.say("@ann hello")
				f.say("HALT")
				assert.Equal(t, "refused as halted", errors.Is(<-refusal, work.ErrHalted), true)
			})
		})
	}
}

// slowKeys take a minute to issue a key.
type slowKeys struct{ gateway.Keys }

func (slowKeys) Issue(context.Context, chat.Actor) (secret.Value, error) {
	time.Sleep(time.Minute)
	return secret.NoAgentKey, nil
}

func (slowKeys) Void(context.Context, secret.Value) error                { return nil }
func (slowKeys) KillStrays(context.Context, func(chat.Actor) bool) error { return nil }

func TestATurnThatIsStoppedWhileItTakesALeaseGetsNone(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.keys = slowKeys{}
		f.start()
		f.say("@ann hello")
		f.say("stop")
		f.wait(time.Minute)
		assert.Equal(t, "processes begun", f.turnsBegun(), 0)
	})
}
