package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/adapters"
	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/work"
)

const pipelineEnv = "AGENT_ADAPTER=pipeline\nPIPELINE_COMMAND=true\nPIPELINE_REPOS=example/site\n"

func TestADamagedRowFailsItsOwnWorkAndNoOther(t *testing.T) {
	for damage, want := range map[string]string{
		"UPDATE chains SET breaker = x'09'":      "its chain has ended",
		"UPDATE chains SET breaker = x'020102'":  "its chain has ended",
		"UPDATE chains SET starter = '{'":        "its chain has ended",
		"UPDATE chains SET state = 'unheard of'": "its chain has ended",
		"DELETE FROM chains":                     "read its chain",
		"UPDATE turns SET woken_by = '['":        "is damaged",
		"UPDATE messages SET extras = '{'":       "ann: done", // The text is whole.
	} {
		t.Run(damage, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.startOffline()
				f.say("@ann hello")
				f.stop()
				f.exec(damage)
				f.start()
				f.wantPosts(want)
				if damage != "DELETE FROM chains" {
					f.wantAlert(work.StoreDamaged)
				}
				f.start()
				f.say("@ann again")
				f.say("HALT all")
				f.wantPosts("ann: done", "Halted everything")
				assert.Equal(t, "stored halts", f.storedHalts(), 1)
			})
		})
	}
}

func TestAHaltIsStoredAlthoughAChainThatItEndsIsDamaged(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.startOffline()
		f.say("@ann hello")
		f.exec("UPDATE chains SET members = 'x'")
		f.say("HALT all")
		assert.Equal(t, "stored halts", f.storedHalts(), 1)
		f.start()
		f.wantPosts("its chain has ended", "Halted everything")
	})
}

func TestADamagedReplyFailsItsTurnAndFreesItsChannel(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.onAnswer = func(ctx context.Context, _ string, _ adapters.Output) (string, error) {
			err := f.SetLive(ctx, false) // So the reply stays in the outbox.
			time.Sleep(time.Second)
			return strings.Repeat("Two parts. ", 200), err
		}
		f.start()
		f.say("@ann hello")
		f.stop()
		f.exec("UPDATE outbox SET post = '{' WHERE rowid = (SELECT max(rowid) FROM outbox)")
		f.onAnswer = nil
		f.start()
		f.say("@ann again")
		f.wantPosts("its reply was damaged", "ann: done")
	})
}

func TestAMessageThatTheStoreRejectsTakesNoOtherWithIt(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.onCommit = func(c record.Change) error {
			if slices.ContainsFunc(c.Received, func(m record.Message) bool { return m.Text == "poison" || m.Text == "@ann poison" }) {
				return record.ErrRejected
			}
			return nil
		}
		f.start()
		for _, text := range []string{"before", "poison", "after"} {
			assert.NoError(t, f.Receive(t.Context(), chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: text}))
		}
		f.say("@ann poison")
		f.say("@ann hello")
		f.wantPosts("could not be stored", "ann: done")
		assert.Equal(t, "the prompt", f.lastPrompt(), "new: before\nnew: after\nnew: @ann hello\n")
	})
}

func TestWithACorruptDatabasePeopleAreToldAndAHaltHolds(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.start()
		f.locked(func() { f.onCommit = func(record.Change) error { return record.ErrCorrupt } })
		f.say("@ann hello")
		f.wantPosts("the database is corrupt")
		f.wantAlert(work.StoreDamaged)

		_, err := f.Halt(t.Context(), record.Halt{Scope: record.Scope{Kind: record.Everything}})
		assert.Contains(t, fmt.Sprint(err), "the halt holds", "corrupt")
		f.locked(func() { f.onCommit = nil })
		f.say("@ann hello")
		f.wantPosts()
	})
}

func TestAPanicFailsItsOwnWorkAndIsCounted(t *testing.T) {
	for name, row := range map[string]struct {
		inject func(f *fixture)
		want   string
	}{
		"an agent": {want: "could not answer: Postern hit a bug", inject: func(f *fixture) {
			f.onAnswer = func(_ context.Context, profile string, _ adapters.Output) (string, error) {
				return []string{"done"}[slices.Index([]string{"bob"}, profile)], nil
			}
		}},
		"a worker": {want: "could not answer: Postern hit a bug", inject: func(f *fixture) { f.profile("ann", pipelineEnv) }}, // The worker is nil.
		"a send": {want: "may or may not have been posted", inject: func(f *fixture) {
			f.onSend = func(p chat.Post) error {
				if p.As.Profile == "ann" {
					panic("send")
				}
				return nil
			}
		}},
		"a step": {want: "could not answer: Postern hit a bug", inject: func(f *fixture) {
			f.onCommit = func(c record.Change) error {
				if slices.ContainsFunc(c.Turns, func(t record.Turn) bool { return t.Profile == "ann" && t.State == record.Posting }) {
					panic("commit")
				}
				return nil
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				row.inject(f)
				f.start()
				f.say("@ann hello")
				f.say("@ann again")
				f.say("@bob hello")
				f.wantPosts(row.want, row.want, "bob: done")
				assert.Equal(t, "panics counted", f.panicsCounted(), 2)
			})
		})
	}
}

func TestAPanicInACommandIsItsAnswer(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.start(gateway.Action{Command: chat.Command{Name: "broken"}}) // Its Run is nil.
		assert.Contains(t, f.Act(t.Context(), chat.Action{Name: "broken", By: operator, Channel: channels[0]}).Text, "Postern hit a bug")
		assert.Equal(t, "panics counted", f.panicsCounted(), 1)
	})
}

func TestAMessageThatMakesTheStorePanicBlocksNoOther(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.onCommit = func(c record.Change) error {
			if slices.ContainsFunc(c.Received, func(m record.Message) bool { return m.Text == "poison" }) {
				panic("commit")
			}
			return nil
		}
		f.start()
		f.say("poison")
		f.say("@ann hello")
		f.wantPosts("ann: done")
	})
}

func TestANoticeThatCannotBeStoredIsStillPostedOnlyOnce(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		sends := 0
		f.onSend = func(chat.Post) error {
			if sends++; sends > 3 {
				return nil
			}
			return errors.New("the response was lost")
		}
		f.start()
		f.locked(func() { f.onCommit = func(record.Change) error { return record.ErrCorrupt } })
		f.say("@ann hello")
		f.wantPosts("the database is corrupt")
		f.locked(func() { assert.Equal(t, "alerts", len(f.alerts), 1) })
	})
}

func TestAnEditToHaltHoldsWithACorruptDatabase(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.start()
		f.locked(func() { f.onCommit = func(record.Change) error { return record.ErrCorrupt } })
		f.deliver(chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: "HALT all", Edited: true})
		f.wantPosts("The halt holds")
		assert.Equal(t, "halts in force", len(f.Halts()), 1)
	})
}

func TestAPanicInAReactionLosesNoLaterReaction(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.onReact = func() { panic("react") }
		f.start()
		f.say("HALT all")
		f.say("@ann hello")
		f.say("@ann again")
		assert.Equal(t, "reactions tried", f.panicsCounted(), 2)
	})
}

func TestABudgetThatCannotBeReadFailsTheTurnAndNotTheReplyThatWokeIt(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.countErr = record.ErrCorrupt
		f.onAnswer = func(context.Context, string, adapters.Output) (string, error) { return "@bob go on", nil }
		f.start()
		f.say("@ann hello")
		f.wantPosts("ann: @bob go on", "**Bob** could not answer: the database is corrupt", "**Ann** could not answer") // Nor can she be told.
	})
}
