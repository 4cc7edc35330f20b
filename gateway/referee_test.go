package gateway_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func verdicts(r *harness.Rig, kinds ...string) (n int) {
	for _, kind := range kinds {
		n += int(max(0, r.Metric(`postern_referee_verdicts_total{verdict="`+kind+`"}`)))
	}
	return n
}

// A relay is a chain of Stella and Bob that waits, after each call of the
// referee, until the test lets it go on.
type relay struct {
	*harness.Rig
	allowed atomic.Int64 // The calls that the chain may go past.
}

func newRelay(t *testing.T, settings ...string) *relay {
	r := &relay{Rig: harness.NewParallel(t)}
	r.Set("", settings...)
	var turns atomic.Int64
	for profile, to := range map[string]string{"stella": "@Bob", "bob": "@Stella"} {
		r.Agents.Answer(profile, func(turn harness.Turn) string {
			if strings.Contains(turn.New, "PROGRESS or") {
				return "LOOP: " + profile + " sees no change."
			}
			r.Until("the test to go on", func() bool { return turns.Load() < 8+4*r.allowed.Load() || turn.Context.Err() != nil })
			if turn.Context.Err() == nil {
				turns.Add(1)
			}
			return harness.Work(to, 100)(turn)
		})
	}
	return r
}

// pass waits for the referee's nth call to end, and lets the chain go on.
func (r *relay) pass(n int) {
	r.Until(fmt.Sprint("verdict ", n), func() bool { return verdicts(r.Rig, "loop", "progress", "failed", "skipped") == n })
	r.allowed.Add(1)
}

func TestTheRefereeHoldsOnTwoLoopVerdictsInARow(t *testing.T) {
	t.Parallel()
	const loop, progress = "LOOP: They only shuffle tables.", "PROGRESS: Rows are being copied."
	for name, c := range map[string]struct {
		answers []string
		notice  string
	}{
		"two in a row":              {[]string{progress, loop, loop}, "They only shuffle tables"},
		"progress resets the count": {[]string{loop, progress, loop}, "LOOP_MAX_TURNS"},
		"a failure leaves it":       {[]string{loop, "Bananas.", loop}, "They only shuffle tables"},
		"a failure is no verdict":   {[]string{"Bananas.", loop, "Bananas."}, "LOOP_MAX_TURNS"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelay(t, "LOOP_REFEREE=kimmy", "LOOP_MAX_TURNS=18")
			r.Write("profiles/kimmy/SOUL.md", "Polling counts as work.")
			r.Agents.Answer("kimmy", harness.Say(c.answers...))
			r.Start().Say("@Stella migrate every table")
			for n := range c.answers {
				r.pass(n + 1)
			}
			r.WantNotice(c.notice)
			assert.Contains(t, r.Agents.Turns("kimmy")[0].Prompt, "Polling counts as work.", "migrate every table", "rows copied")
			assert.Equal(t, "posts of the referee", len(r.By("Kimmy", r.General)), 0)
		})
	}
}

func TestTheFirstLoopVerdictSurvivesARestart(t *testing.T) {
	r := newRelay(t, "LOOP_REFEREE=auto", "POSTERN_DRAIN=0s")
	r.Start().Say("@Stella migrate every table")
	r.Until("the first verdict", func() bool { return verdicts(r.Rig, "loop") == 1 })
	r.Restart()
	r.allowed.Add(1)
	r.pass(1)
	assert.Contains(t, r.Hear("Postern", r.General, "Held").Content, "after 12 turns", "stella sees no change")
}

func TestAnAutoRefereeIsAMemberThatCanJudge(t *testing.T) {
	t.Parallel()
	// As an exec agent Stella notes the referee's prompt, and hands on like the others.
	const stella = `prompt=$(cat); case $prompt in *"PROGRESS or"*) echo "$prompt" >judged; echo "LOOP: No.";; *) echo "@Bob next";; esac`
	for name, c := range map[string]struct {
		setUp func(r *harness.Rig)
		judge string
	}{
		"an openai member first": {func(r *harness.Rig) { r.Script("stella", stella) }, "bob"},
		"or else another agent": {func(r *harness.Rig) {
			r.Script("stella", stella)
			r.Set("bob", "AGENT_ADAPTER=script")
		}, "stella"},
		"never a script": {func(r *harness.Rig) {
			r.Set("stella", "AGENT_ADAPTER=script")
			r.Set("bob", "AGENT_ADAPTER=script")
		}, ""},
		"a profile called auto": {func(r *harness.Rig) { r.Add("auto") }, "auto"},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("", "LOOP_REFEREE=auto", "LOOP_STALE_TURNS=0", "LOOP_MAX_TURNS=9")
			for profile, to := range map[string]string{"stella": "@Bob", "bob": "@Stella"} {
				r.Write("profiles/"+profile+"/script.txt", to+" next")
				r.Agents.Answer(profile, harness.Work(to, 100))
			}
			c.setUp(r)
			r.Start().Say("@Stella migrate every table")
			r.WantNotice("LOOP_MAX_TURNS")
			if c.judge == "" {
				assert.Equal(t, "calls", verdicts(r, "loop", "progress", "failed", "skipped"), 0)
				assert.NotContains(t, r.Log(), "referee", "LOOP_REFEREE")
				return
			}
			r.Until("a call", func() bool { return verdicts(r, "loop", "failed") == 1 })
			prompts := map[string]string{"stella": r.Read("profiles/stella/judged")}
			for _, turn := range r.Agents.Turns("") {
				if strings.Contains(turn.New, "PROGRESS or") {
					prompts[turn.Profile] = turn.Prompt
				}
			}
			assert.Contains(t, prompts[c.judge], "migrate every table")
			assert.NotContains(t, prompts[c.judge], "To attach files")
		})
	}
}

func TestAnAutoRefereePassesOverAHaltedMember(t *testing.T) {
	r := newRelay(t, "LOOP_REFEREE=auto")
	r.Agents.Answer("kimmy", harness.Say("@Stella migrate every table", "PROGRESS: Fine."))
	r.allowed.Store(-2) // Stella's first turn waits.
	r.Start().Say("@Kimmy have the tables migrated")
	r.Until("Stella's turn", func() bool { return len(r.Agents.Turns("stella")) == 1 })
	r.Halt("kimmy")
	r.allowed.Store(0)
	r.Until("a verdict", func() bool { return verdicts(r.Rig, "loop") == 1 })
	assert.Equal(t, "Kimmy's turns", len(r.Agents.Turns("kimmy")), 1)
	r.Halt("")
}

func TestARefereeWithASmallContextGetsPartOfEveryTurn(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "LOOP_REFEREE=kimmy")
	r.Set("kimmy", "AGENT_CONTEXT_TOKENS=2048")
	r.Agents.Answer("kimmy", harness.Say("PROGRESS: it moves."))
	for profile, to := range map[string]string{"stella": "@Bob", "bob": "@Stella"} {
		r.Agents.Answer(profile, func(turn harness.Turn) string {
			reply := harness.Work(to, 5)(turn)
			for i := 0; reply != "NO_REPLY" && i < 60; i++ {
				reply += fmt.Sprintf(" %s%d moved %d.", profile, turn.Number*100+i, i)
			}
			return reply
		})
	}
	r.Start().Say("@Stella migrate")
	r.Until("the verdict", func() bool { return verdicts(r, "progress") == 1 })
	assert.Contains(t, r.Agents.Turns("kimmy")[0].Prompt, "migrate", "bytes are left out here", "Answer in one line")
}
