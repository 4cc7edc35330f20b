package council_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/feature/council"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/rpc"
)

// addCritics gives the council so many critics, which object at once.
func (c *councilRig) addCritics(n int) {
	var names []string
	for i := range n {
		names = append(names, fmt.Sprint("critic", i))
		c.Add(names[i], "AGENT_HIDDEN=true")
		c.Agents.Answer(names[i], func(harness.Turn) string { return "No." })
	}
	c.Set("council", "COUNCIL_CRITICS="+strings.Join(names, ","))
}

// commandAs is an agent's `postern deliberate`, for a new question or, with an id, --retry.
func (c *councilRig) commandAs(ctx context.Context, by chat.Actor, id string) (report council.Report, failure string) {
	client := &council.Client{Question: "Cache acme/api?", ID: id, Progress: io.Discard}
	if err := c.As(by, func(to rpc.Caller) (err error) { report, err = client.Run(ctx, to); return err }); err != nil {
		failure = err.Error()
	}
	return report, failure
}

// A deliberation takes a turn of the council, seven answers and up to seven health checks, and wakes Dora.
func TestAnAgentThatAsksAgainAndAgainRunsOutOfBudget(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]struct {
		notice        string
		deliberations int
	}{
		"":                  {"Held **Dora** and **Council** after 30 turns", 2},
		"LOOP_MAX_TURNS=20": {"no member was asked", 1},
	} {
		t.Run(setting, func(t *testing.T) {
			c := newCouncilRig(t)
			c.addCritics(5)
			c.Set("", setting)
			c.Add("dora", "AGENT_HEAR_FAILURES=false") // She would ask again after a refusal too.
			c.Agents.Answer("dora", func(turn harness.Turn) string { return fmt.Sprintf("@Council deliberate on plan %d/99", turn.Number) })
			c.Start().Say("@Dora decide")
			c.Hear("Postern", c.General, want.notice)
			c.WantNotice("LOOP_MAX_TURNS")
			assert.Equal(t, "branches", len(strings.Fields(c.Branches())), want.deliberations)
			assert.Equal(t, "answers", len(c.Agents.Turns(""))-len(c.Agents.Turns("dora")), 7*want.deliberations)
		})
	}
}

func TestAPersonCanAskTheLargestCouncilAndHaveItBuilt(t *testing.T) {
	c := newCouncilRig(t)
	c.addCritics(16)
	c.AddBuilder()
	c.Set("council", "COUNCIL_HANDOFF=auto")
	assert.Contains(t, c.Conclude("Cache acme/api?").Content, "Reviewed: 16 of 16")
	c.WantBuilt("acme/api: The synthesis.")
}

func TestMembersSpendTheirHourlyBudgetsOnce(t *testing.T) {
	c := newCouncilRig(t)
	c.Set("bob", "LOOP_MAX_TURNS_PER_HOUR=1")
	c.Set("sage", "LOOP_MAX_TURNS_PER_HOUR=4") // Two answers, and two health checks.
	hang, began := harness.Hang()
	c.Agents.Answer("sage", hang)
	c.Start().Say("@Council deliberate One?")
	harness.Await(t, "the synthesizer", began)
	c.Stop()
	c.Agents.Answer("sage", func(harness.Turn) string { return "The synthesis." })
	c.Start().Hear("Council", c.Thread(), "Reviewed: 2 of 2")

	report, failure := c.commandAs(t.Context(), c.Actor("stella", c.You), "")
	assert.Equal(t, "the failure", failure, "")
	assert.Contains(t, fmt.Sprint(report.Verdict, report.Failures), "Reviewed: 1 of 2", "Bob has used its hourly budget")

	c.Say("@Council deliberate Three?")
	assert.Contains(t, c.Hear("Postern", c.General, "no member was asked").Content, "Sage has used its hourly budget")
	assert.Equal(t, "cases", len(c.Agents.Turns("stella")), 2)
	assert.Equal(t, "Bob's answers", len(c.Agents.Turns("bob")), 1)
}

func TestAnAgentsCommandHasItsStartersRights(t *testing.T) {
	c := newCouncilRig(t)
	c.AddBuilder()
	c.Add("dora", "DISCORD_ALLOWED_USERS=*")
	forGuest, forYou := c.Start().Actor("dora", c.Guest), c.Actor("dora", c.You)
	build := func(by chat.Actor, id string) string {
		summary, err := harness.TryCallAs(c.Rig, by, council.Build, council.BuildRequest{ID: id, Repo: "acme/api"})
		return fmt.Sprint(summary, err)
	}
	_, failure := c.commandAs(t.Context(), forGuest, "")
	assert.Contains(t, failure, "starter not allowed")
	c.WantWoken()

	report, _ := c.commandAs(t.Context(), forYou, "")
	assert.Contains(t, report.Transcript, "Asked by Dora", "The synthesis.")
	c.Hear("Council", c.General, "Reviewed: 2 of 2")
	_, failure = c.commandAs(t.Context(), c.Actor("bob", c.You), report.ID)
	assert.Contains(t, failure, "only the deliberations that it began")
	assert.Contains(t, build(c.Actor("bob", c.You), report.ID), "only the deliberations that it began")
	assert.Contains(t, build(forGuest, report.ID), "starter not allowed")
	assert.Contains(t, build(forYou, report.ID), "Handed to the pipeline")
	c.WantBuilt("acme/api: The synthesis.")
	assert.Equal(t, "turns in another chain", c.Count("turns WHERE chain != '"+forYou.Chain+"'"), 0)
}

func TestAnAgentsCommandIsHaltedWithItsChannelAndStopsNoOtherTurn(t *testing.T) {
	c := newCouncilRig(t)
	hang, began := harness.Hang()
	c.Agents.Answer("stella", hang)
	bob, failed := c.Start().Actor("bob", c.You), make(chan string)
	go func() {
		_, failure := c.commandAs(t.Context(), bob, "")
		failed <- failure
	}()
	harness.Await(t, "the analyst", began)

	var key string
	db := c.DB()
	defer db.Close()
	assert.NoError(t, db.QueryRow("SELECT state ->> 'command_key' FROM deliberations").Scan(&key))
	stopped, err := harness.TryCallAs(c.Rig, c.Actor("kimmy", c.You), rpc.Method[string, bool]("council.stop"), key)
	assert.NoError(t, err)
	assert.Equal(t, "stopped by another agent", stopped, false)

	c.Say("HALT")
	assert.Contains(t, harness.Await(t, "the command", failed), "#general is halted")
}

func TestAnAgentsCommandInASpentChainIsHeld(t *testing.T) {
	c := newCouncilRig(t)
	c.Set("", "LOOP_MAX_TURNS=5")
	bob := c.Start().Actor("bob", c.You)
	first, _ := c.commandAs(t.Context(), bob, "")
	assert.Equal(t, "reviewed", first.Reviewed, true)
	_, failure := c.commandAs(t.Context(), bob, "")
	assert.Contains(t, failure, "waits until an operator continues it")
	c.Press(c.You, c.Hear("Postern", c.General, "LOOP_MAX_TURNS"), "Continue")
	assert.Equal(t, "syntheses", len(c.Agents.Turns("sage")), 2)
}
