package gateway_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// paid returns a rig in which each of Bob's turns costs a dollar.
func paid(t *testing.T, bob ...string) *harness.Rig {
	r := harness.NewParallel(t)
	r.Set("", harness.DollarPrice)
	r.Set("bob", bob...)
	r.Agents.Answer("bob", harness.Using(1000, func(harness.Turn) string { return "Done." }))
	return r
}

func ask(r *harness.Rig, times int, text string) {
	for range times {
		r.Say(text)
		r.Settle()
	}
}

func noticesWith(r *harness.Rig, text string) []sandbox.Message {
	r.Settle()
	return slices.DeleteFunc(r.By("Postern", r.General), func(m sandbox.Message) bool { return !strings.Contains(m.Content, text) })
}

func TestADailyLimitWarnsOnceThenHoldsUntilContinued(t *testing.T) {
	for _, c := range []struct{ profile, setting, rule, figures, more string }{
		{"bob", "AGENT_MAX_COST_PER_DAY=$5", "daily_cost", "Bob has used $5.00 today, and its limit is $5.00", "$5.00 more today"},
		{"", "POSTERN_MAX_COST_PER_DAY=5", "total_cost", "all agents together have used $5.00 today, and their limit is $5.00", "$5.00 more today"},
		{"bob", "AGENT_MAX_TOKENS_PER_DAY=5k", "daily_tokens", "Bob has used 5,000 tokens today, and its limit is 5,000 tokens", "5,000 tokens more today"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			r := paid(t)
			r.Set(c.profile, c.setting)
			key, _, _ := strings.Cut(c.setting, "=")
			ask(r.Start(), 3, "@Bob work")
			assert.Equal(t, "notices at 60%", len(noticesWith(r, "")), 0)
			ask(r, 1, "@Bob work")
			r.WantNotice("80%", key)

			r.Restart() // The count and the warning are both stored.
			ask(r, 2, "@Bob work")
			assert.Equal(t, "turns", len(r.Agents.Turns("bob")), 5)
			assert.Equal(t, "warnings", len(noticesWith(r, "💸")), 1)
			held := r.Hear("Postern", r.General, "Held")
			assert.Contains(t, held.Content, c.figures, key, c.more)
			assert.Equal(t, "trips", r.Metric(`postern_loop_trips_total{rule="`+c.rule+`"}`), 1)

			r.Restart()
			assert.Contains(t, r.Press(r.Guest, held, "Continue"), "No agent here takes orders")
			assert.Contains(t, r.Press(r.You, held, "Continue"), "Continuing")
			assert.Equal(t, "turns after Continue", len(r.Agents.Turns("bob")), 6)

			r.Restart() // So is the renewal.
			ask(r, 5, "@Bob work")
			assert.Equal(t, "turns in two allowances", len(r.Agents.Turns("bob")), 10)
			assert.Equal(t, "warnings", len(noticesWith(r, "💸")), 2)
			assert.Equal(t, "trips", len(noticesWith(r, "Held")), 2)
		})
	}
}

func TestAChainIsHeldAtItsCostAndANewMessageStartsAfresh(t *testing.T) {
	r := paid(t)
	r.Set("", "LOOP_MAX_COST=2.50")
	r.Agents.Answer("stella", harness.Using(1000, harness.Work("@Bob", 100)))
	r.Agents.Answer("bob", harness.Using(1000, harness.Work("@Stella", 100)))
	r.Start().Say("@Stella migrate")
	r.WantWoken("stella", "bob", "stella")
	assert.Contains(t, r.Hear("Postern", r.General, "Held").Content, "**Bob**", "this chain has used $3.00, and its limit is $2.50", "LOOP_MAX_COST")

	r.Say("CONTINUE")
	r.WantWoken("stella", "bob", "stella", "bob", "stella", "bob")
	r.Hear("Postern", r.General, "this chain has used $6.00, and its limit is $5.50")

	r.Say("@Stella migrate more")
	r.Settle()
	assert.Equal(t, "turns", len(r.Agents.Woken()), 9)
}

func TestOneContinueRenewsALimitOnceForAllThatItHolds(t *testing.T) {
	r := paid(t, "AGENT_MAX_COST_PER_DAY=3")
	ask(r.Start(), 5, "@Bob work")
	held := noticesWith(r, "Held")
	assert.Equal(t, "notices to a person", len(held), 2)
	r.Press(r.You, held[0], "Continue")
	assert.Equal(t, "held turns", r.Count("turns WHERE state = 'held'"), 0)
	r.Until("the other notice to lose its buttons", func() bool { return len(r.Discord.Message(held[1].ID).Buttons) == 0 })
	assert.Equal(t, "renewals from $3", r.Count("allowances WHERE base = 3000000"), 1)
}

func TestABotsChainsShareOneNoticeOfADailyLimit(t *testing.T) {
	r := paid(t, "AGENT_MAX_COST_PER_DAY=1", "DISCORD_ALLOWED_BOTS=*")
	ask(r.Start(), 1, "@Bob work")
	for _, name := range []string{"ci", "monitor", "feed"} {
		r.Discord.Post(r.Discord.AddWebhook(r.General, name), r.General, "@Bob look at this")
		r.Settle()
	}
	assert.Equal(t, "held turns", r.Count("turns WHERE state = 'held'"), 3)
	assert.Equal(t, "notices", len(noticesWith(r, "Held")), 1)
}

func TestAFreeFallbackWorksOnWhenTheMoneyHasRunOut(t *testing.T) {
	r := paid(t, "AGENT_FALLBACK=local")
	r.Set("", "POSTERN_MAX_COST_PER_DAY=1")
	r.Add("local", "AGENT_HIDDEN=true", "AGENT_PRICE=free")
	r.Agents.Answer("local", harness.Using(1000, harness.Say("For nothing.")))
	ask(r.Start(), 2, "@Bob work")
	r.WantWoken("bob", "local")
	assert.Equal(t, "rows", r.Count("ledger WHERE profile = 'bob' AND route = 'local' AND cost = 0 AND source = 'setting'"), 1)
}

func TestContinueRenewsTheLimitOfTheFallbackThatMetIt(t *testing.T) {
	r := paid(t, "AGENT_MAX_COST_PER_DAY=1")
	r.Set("stella", "AGENT_FALLBACK=bob")
	r.Agents.Answer("stella", harness.Refuse(500))
	ask(r.Start(), 2, "@Stella work")
	held := r.Hear("Postern", r.General, "Held")
	assert.Contains(t, held.Content, "**Stella**", "Bob has used $1.00")
	r.Press(r.You, held, "Continue")
	assert.Equal(t, "replies", len(r.By("Stella", r.General)), 2)
}

func TestAHaltEndsATurnThatALimitHolds(t *testing.T) {
	r := paid(t, "AGENT_MAX_COST_PER_DAY=1")
	ask(r.Start(), 2, "@Bob work")
	held := r.Hear("Postern", r.General, "Held")
	ask(r, 1, "HALT")
	ask(r, 1, "RESUME")
	assert.Contains(t, r.Press(r.You, held, "Continue"), "No turn was waiting")
	r.WantWoken("bob")
}

func TestATripsNoticeHasTheChainsCost(t *testing.T) {
	r := paid(t)
	r.Set("", "LOOP_MAX_TURNS=2")
	r.Agents.Answer("stella", harness.Using(250, harness.Work("@Bob", 100)))
	r.Agents.Answer("bob", harness.Using(1000, harness.Work("@Stella", 100)))
	r.Start().Say("@Stella migrate")
	r.WantNotice("LOOP_MAX_TURNS", "The chain's cost so far: $1.50.")
	assert.Equal(t, "Bob's dollars", r.Metric(`postern_cost_usd_total{profile="bob"}`), 1)
}

func TestTheLedgerNamesEachKindOfWork(t *testing.T) {
	r := paid(t)
	r.Set("", "LOOP_REFEREE=kimmy", "LOOP_MAX_TURNS=9")
	r.Agents.Answer("kimmy", harness.Using(10, harness.Say("PROGRESS")))
	r.Agents.Answer("stella", harness.Using(10, harness.Work("@Bob", 100)))
	r.Agents.Answer("bob", harness.Using(10, harness.Work("@Stella", 100)))
	origin := r.Start().Say("@Stella migrate")
	r.Hear("Postern", r.General, "Held")
	inChain := "ledger WHERE chain = '" + origin.ID + "' AND cost = 10000 AND "
	r.Until("the referee's row", func() bool { return r.Count(inChain+"kind = 'referee' AND profile = 'kimmy'") == 1 })
	assert.Equal(t, "rows of turns", r.Count(inChain+"kind = 'turn' AND model = profile AND route = profile"), 10)
}

func TestContinueAnswersEveryHeldMessageInOrder(t *testing.T) {
	r := paid(t, "AGENT_MAX_COST_PER_DAY=1", "DISCORD_ALLOWED_BOTS=*")
	ask(r.Start(), 1, "@Bob work")
	r.Agents.Answer("bob", harness.Using(1, harness.Say(slices.Repeat([]string{"[SILENT]"}, 5)...)))
	names := []string{"one", "two", "three", "four", "five"}
	for _, name := range names {
		r.Discord.Post(r.Discord.AddWebhook(r.General, name), r.General, "@Bob look at "+name)
		r.Settle()
	}
	ask(r, 1, "CONTINUE")
	turns := r.Agents.Turns("bob")[1:]
	assert.Equal(t, "turns", len(turns), len(names))
	for i, turn := range turns {
		asked := regexp.MustCompile(`, to you.*look at (\w+)`).FindStringSubmatch(turn.Prompt)
		assert.Equal(t, "the message answered", asked != nil && asked[1] == names[i], true)
	}
}

func TestBotsChainsGetANewNoticeOnceTheSharedOneIsSpent(t *testing.T) {
	r := paid(t, "AGENT_MAX_COST_PER_DAY=1", "DISCORD_ALLOWED_BOTS=*")
	ask(r.Start(), 2, "@Bob work")
	r.Press(r.You, r.Hear("Postern", r.General, "Held"), "Halt")
	ask(r, 1, "RESUME")
	r.Discord.Post(r.Discord.AddWebhook(r.General, "ci"), r.General, "@Bob look at this")
	assert.Equal(t, "notices", len(noticesWith(r, "Held")), 2)
}

// Each agent hands on to both others, so up to three turns are in flight.
func TestAChainPassesItsLimitByNoMoreThanTheTurnsInFlight(t *testing.T) {
	for _, limit := range []int{1, 4, 7} {
		t.Run(strconv.Itoa(limit), func(t *testing.T) {
			r := paid(t)
			r.Set("", "LOOP_MAX_COST="+strconv.Itoa(limit), "LOOP_MAX_TURNS=100")
			others := map[string]string{"stella": "@Bob @Kimmy", "bob": "@Stella @Kimmy", "kimmy": "@Stella @Bob"}
			for profile, to := range others {
				r.Agents.Answer(profile, harness.Using(1000, harness.Work(to, 100)))
			}
			r.Start()
			before := 0
			for _, text := range []string{"@Stella migrate", "CONTINUE"} {
				ask(r, 1, text)
				turns := len(r.Agents.Woken())
				if spent := turns - before; spent < limit || spent >= limit+len(others) {
					t.Errorf("after %q the chain spent $%d, with a limit of $%d", text, spent, limit)
				}
				assert.Equal(t, "dollars in the ledger", r.Count("ledger WHERE cost = 1000000"), turns)
				before = turns
				r.Restart()
			}
		})
	}
}
