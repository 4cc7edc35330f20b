package gateway_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

const stallSoon = "AGENT_STALL_AFTER=300ms"

func awaitNotice(r *harness.Rig, text string) (found sandbox.Message) {
	r.Wait("a notice with "+text, func() bool {
		for _, found = range r.Discord.Messages(r.General) {
			if strings.Contains(found.Content, text) {
				return true
			}
		}
		return false
	})
	return found
}

func awaitNoStall(r *harness.Rig) {
	r.Wait("the stall's notice to go", func() bool { return !strings.Contains(strings.Join(r.Lines(r.General), "\n"), "⏳") })
}

func TestAStalledTurnSaysSoUntilItMoves(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", stallSoon, "AGENT_STREAM=false")
	pieces := r.Dictate("bob")
	r.Start().Say("@Bob hello")
	first := awaitNotice(r, "**Bob** has shown no progress for 300ms")
	pieces <- "Well, hello."
	r.Wait("a second stall", func() bool {
		messages := r.Discord.Messages(r.General)
		return len(messages) == 2 && messages[1].ID != first.ID
	})
	close(pieces)
	awaitNoStall(r)
	r.WantLines(r.General, "you: @Bob hello", "Bob: Well, hello.")
}

func TestStopEndsOnlyTheStalledTurn(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", stallSoon)
	hang, began := harness.Hang()
	r.Agents.Answer("bob", hang)
	kimmy := r.Dictate("kimmy")
	r.Start().Say("@Bob @Kimmy hello")
	turn := harness.Await(t, "Bob's turn", began)
	notice := awaitNotice(r, "no progress")
	_, err := r.Discord.Press(t.Context(), r.You, notice.ID, "Stop") // Rig.Press would wait for Kimmy.
	assert.NoError(t, err)
	harness.Await(t, "its end", turn.Context.Done())
	awaitNoStall(r)
	kimmy <- "Still here."
	close(kimmy)
	r.WantNotice("Stopped **Bob**")
	r.Hear("Kimmy", r.General, "Still here.")
}

func TestAStalledCommandAndALongToolAreNamed(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", stallSoon, "AGENT_ADAPTER=exec", "AGENT_COMMAND=sleep 600")
	r.AddACP("kimmy", stallSoon)
	r.Start().Say("@Bob @Kimmy please work")
	awaitNotice(r, "**Bob** has shown no progress")
	awaitNotice(r, "**Kimmy** has been on one step for 300ms: Reading notes")
	r.Say("HALT")
	awaitNoStall(r)
}

func TestAStalledJobSaysSo(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", stallSoon)
	r.WriteJob("schedule: every 1h", "deliver: discord:general")
	hang, _ := harness.Hang()
	r.Agents.Answer("stella", hang)
	harness.Call(r.Start(), jobs.AskList, struct{}{}) // The job has loaded.
	r.Stop()
	r.RewindJobs(61 * time.Minute)
	r.Start()
	r.Press(r.You, awaitNotice(r, "A job of **Stella** has shown no progress"), "Stop")
	awaitNoStall(r)
}

func TestARestartLeavesNoStallBehind(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", stallSoon)
	r.Set("", "POSTERN_DRAIN=off")
	r.Start().Busy("bob", r.General)
	awaitNotice(r, "no progress")
	r.Stop()
	r.Set("bob", "AGENT_STALL_AFTER=off")
	r.Start()
	awaitNoStall(r)
}

func TestARequestForPermissionOverHTTPGetsANotice(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		turn.Stream("", "")
		fmt.Fprint(turn.Response, "event: approval.request\ndata: {\"command\":\"rm -r build\",\"description\":\"recursive delete\"}\n\n")
		return "I was not allowed to."
	})
	r.Start().Say("@Bob tidy up")
	r.Hear("Bob", r.General, "not allowed")
	r.WantNotice("**Bob** asks for permission: recursive delete", "rm -r build", "cannot be answered from Discord")
}

func TestAgentsThatFailForOneCauseShareANotice(t *testing.T) {
	r := harness.NewParallel(t)
	for _, profile := range []string{"stella", "bob", "kimmy"} {
		r.Agents.Answer(profile, func(turn harness.Turn) string {
			http.Error(turn.Response, `{"error":{"message":"Too many requests (`+turn.ID+`)"}}`, http.StatusTooManyRequests)
			return harness.Handled
		})
	}
	r.Start().Say("@Stella @Bob @Kimmy hello")
	r.WantNotice("**Stella**", "**Bob**", "**Kimmy**", "rate limit", "Too many requests")

	r.Agents.Answer("kimmy", harness.Refuse(http.StatusUnauthorized))
	r.Say("@Stella @Bob @Kimmy hello again")
	r.Settle()
	lines := strings.Join(r.Lines(r.General), "\n")
	assert.Equal(t, "notices", strings.Count(lines, "could not answer"), 3)
	assert.Contains(t, lines, "⚠️ **Kimmy** could not answer")
}

func TestATurnWaitsOutAShortRateLimit(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		if turn.Number > 0 {
			return "Hello."
		}
		turn.Response.Header().Set("Retry-After", "0")
		return harness.Refuse(http.StatusTooManyRequests)(turn)
	})
	r.Start().Say("@Bob hello")
	r.WantLines(r.General, "you: @Bob hello", "Bob: Hello.")
}
