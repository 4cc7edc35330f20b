package gateway_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/delivery"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/sandbox"
	"postern/internal/work"
)

func (f *fixture) turns(profile string, state record.TurnState) int {
	counts, err := f.Turns(f.t.Context())
	assert.NoError(f.t, err)
	return counts[profile][state]
}

// flood has an outside bot mention Bob n times, each in the channel that in returns.
func (f *fixture) flood(n int, in func(i int) chat.Channel) {
	for i := range n {
		assert.NoError(f.t, f.Receive(f.t.Context(), chat.Message{
			ID: f.nextID(), Channel: in(i), Author: chat.Author{Kind: chat.Bot, ID: 77, Name: "CI"}, Text: fmt.Sprintf("@bob build %d failed", i),
		}))
	}
	f.settle()
}

func inNewThreads(first int) func(i int) chat.Channel {
	return func(i int) chat.Channel {
		return chat.Channel{ID: chat.ID(first + i), Guild: 1, Parent: channels[0].ID}
	}
}

func TestAHeldChainKeepsItsLatestTurns(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=77\nLOOP_MAX_TURNS=1\nDISCORD_HISTORY_BACKFILL_LIMIT=0")
		f.start()
		f.flood(300, func(int) chat.Channel { return channels[0] })
		f.wantPosts("", "latest 5 held turns")
		assert.Equal(t, "held turns", f.turns("bob", record.Held), 5)
		f.say("CONTINUE")
		assert.Contains(t, f.lastPrompt(), "build 295 ", "build 299 ")
		assert.NotContains(t, f.lastPrompt(), "build 294 ")
	})
}

func TestAFloodOfChainsKeepsTheLatest(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=77\nLOOP_MAX_TURNS_PER_HOUR=1")
		f.start()
		f.flood(250, inNewThreads(5000))
		f.wantPosts("", "") // One answer and one notice, in either order.
		assert.Equal(t, "held turns", f.turns("bob", record.Held), 200)
	})
}

func TestContinueWorksUnderASharedNoticeWhoseOwnTurnHasExpired(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=77\nLOOP_MAX_TURNS_PER_HOUR=1")
		f.start()
		f.flood(2, inNewThreads(5000))
		f.flood(200, inNewThreads(6000))
		f.deliver(chat.Message{ID: f.nextID(), Channel: inNewThreads(5000)(1), Author: operator, Text: "CONTINUE"})
		assert.Equal(t, "held turns", f.turns("bob", record.Held), 0)
	})
}

func TestALaterFloodGetsANoticeOfItsOwn(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=77\nLOOP_MAX_TURNS_PER_HOUR=1")
		f.start()
		for _, first := range []int{5000, 6000} {
			f.flood(5, inNewThreads(first))
			f.wantPosts("", "") // One answer and one notice, in either order.
			time.Sleep(2 * time.Hour)
		}
	})
}

func TestHeldEventsAreAllKept(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "LOOP_MAX_TURNS_PER_HOUR=1")
		f.start()
		for range 251 {
			assert.NoError(t, f.Submit(t.Context(), work.Trigger{Profile: "bob", Channel: channels[0], Text: "an issue", By: chat.Author{Kind: chat.Event}}))
		}
		f.settle()
		assert.Equal(t, "held turns", f.turns("bob", record.Held), 250)
		f.say("CONTINUE")
		assert.Equal(t, "held turns after CONTINUE", f.turns("bob", record.Held), 0)
	})
}

func TestAnOrderRetiresTheButtonsOfANoticeThatIsStillBeingSent(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "LOOP_MAX_TURNS_PER_HOUR=1")
		retired := 0
		f.onSend = func(p chat.Post) error {
			if p.RemoveButtons {
				retired++
			} else if len(p.Buttons) > 0 {
				return errors.New("the response was lost")
			}
			return nil
		}
		f.start()
		for range 2 {
			assert.NoError(t, f.Submit(t.Context(), work.Trigger{Profile: "bob", Channel: channels[0], Text: "an issue", By: chat.Author{Kind: chat.Event}}))
			synctest.Wait()
		}
		f.say("CONTINUE")
		f.locked(func() { assert.Equal(t, "notices that lost their buttons", retired, 1) })
	})
}

func TestHeldTurnsExpireWithOneNotice(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=77\nLOOP_MAX_TURNS_PER_HOUR=1")
		f.start()
		f.flood(4, inNewThreads(5000))
		f.wantPosts("", "")
		time.Sleep(8 * 24 * time.Hour)
		f.wantPosts("Dropped 3 held turns of **Bob**")
		assert.Equal(t, "held turns", f.turns("bob", record.Held), 0)
	})
}

func TestABotsWaitingTurnsCrowdOutNoJob(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=77")
		f.startOffline()
		f.flood(5001, func(int) chat.Channel { return channels[0] })
		assert.Equal(t, "waiting turns", f.turns("bob", record.Waiting), 5000)
		assert.NoError(t, f.Submit(t.Context(), work.Trigger{Profile: "bob", Text: "report", By: chat.Author{Kind: chat.Job}, Quiet: true}))
	})
}

func TestChainsOfBotsShareOneNoticeForTheHourlyBudget(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.Discord.AddBot("CI")
	r.Set("bob", "DISCORD_ALLOWED_BOTS="+bot.ID, "LOOP_MAX_TURNS_PER_HOUR=2")
	r.Agents.Answer("stella", harness.Say("@Bob a question"))
	r.Start()
	var threads []string
	post := func(n int) (notices []sandbox.Message) {
		for range n {
			threads = append(threads, r.Discord.StartThread(bot, r.General, fmt.Sprint("build ", len(threads))))
			r.Discord.Post(bot, threads[len(threads)-1], "@Bob it failed")
		}
		r.Settle()
		for _, thread := range threads {
			notices = append(notices, r.By("Postern", thread)...)
		}
		return notices
	}
	post(6)
	r.Restart()
	notices := post(2)
	assert.Equal(t, "notices", len(notices), 1)

	r.Say("@Stella ask Bob") // A person is told of their own chain, which continues by itself.
	r.WantNotice("hourly budget")
	assert.Contains(t, r.Press(r.You, notices[0], "Continue"), "Continuing")
	assert.Equal(t, "Bob's turns", len(r.Agents.Turns("bob")), 8)
	assert.Equal(t, "held turns", r.Count("turns WHERE state = 'held'"), 1)
	assert.Equal(t, "notices after another flood", len(post(3)), 2)
}

func TestAnAgentsPostPastTheBudgetHoldsItsChain(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "LOOP_MAX_TURNS=2", "DISCORD_HOME_CHANNEL=general", "POSTERN_ALERTS=discord:research")
	r.Start().Say("@Bob hello")
	r.Settle()
	var receipts []work.Receipt
	for i := range 4 {
		receipts = append(receipts, harness.Call(r, delivery.Send, delivery.Request{
			Profile: "bob", Turn: r.Agents.Turns("bob")[0].ID, To: []work.Target{work.HomeChannel}, Text: fmt.Sprint("report ", i),
		}).Receipts...)
	}
	assert.Contains(t, receipts[2].Detail, "the breaker holds this", "do not send it again")
	r.WantNotice("Held **Bob**", "LOOP_MAX_TURNS")
	r.Hear("Postern", r.Discord.Channel("research"), "Held Bob")
	assert.Equal(t, "trips", r.Metric(`postern_loop_trips_total{rule="budget"}`), 1)
	assert.Equal(t, "refusals", r.Metric(`postern_posts_total{outcome="refused"}`), 2)
	assert.Equal(t, "posts", len(r.By("Bob", r.General)), 2)

	r.Restart()
	r.Say("CONTINUE")
	r.Settle()
	lines := r.Lines(r.General)
	assert.Equal(t, "posts after CONTINUE", len(r.By("Bob", r.General)), 4)
	assert.Equal(t, "in order", slices.Index(lines, "Bob: report 2") < slices.Index(lines, "Bob: report 3"), true)
}

func TestAnOperatorsPostPastTheHourlyBudgetIsCountedAndAlerted(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "LOOP_MAX_TURNS_PER_HOUR=1", "POSTERN_ALERTS=discord:research")
	r.Start()
	for range 2 {
		harness.Call(r, delivery.Send, delivery.Request{Profile: "bob", To: []work.Target{"discord:general"}, Text: "hello"})
	}
	r.Hear("Postern", r.Discord.Channel("research"), "Refused a post by Bob")
	assert.Equal(t, "trips", r.Metric(`postern_loop_trips_total{rule="hourly"}`), 1)
	assert.Equal(t, "held turns", r.Count("turns WHERE state = 'held'"), 0)
}
