package route_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// nobodyListens is an address that refuses connections.
const nobodyListens = "http://127.0.0.1:1/v1"

// addSpare gives Bob a hidden fallback.
func addSpare(r *harness.Rig, lines ...string) {
	r.Add("spare", append(lines, "AGENT_HIDDEN=true")...)
	r.Agents.Answer("spare", harness.Say("from the spare", "from the spare again"))
	r.Set("bob", "AGENT_FALLBACK=spare")
}

func untilUp(r *harness.Rig, profile string, up float64) {
	r.Until(fmt.Sprintf("%s's health to be %v", profile, up), func() bool {
		return r.Metric(`postern_profile_up{profile="`+profile+`"}`) == up
	})
}

func TestAFallbackAnswersWithItsOwnModelAndKeyUnderTheProfilesName(t *testing.T) {
	r := harness.NewParallel(t)
	addSpare(r, "AGENT_API_KEY=the-spares-key")
	r.Set("bob", "AGENT_API_KEY=bobs-own-key", "AGENT_HEADERS=X-Team: blue-team")
	r.Write("profiles/bob/SOUL.md", "You keep the books.")
	r.Write("profiles/spare/SOUL.md", "You are a spare.")
	r.Agents.Answer("bob", harness.Refuse(http.StatusTooManyRequests))
	r.Start().Say("@Bob hello")

	r.WantWoken("bob", "spare")
	r.WantLines(r.General, "you: @Bob hello", "Bob: from the spare")
	turn := r.Agents.Turns("spare")[0]
	assert.Equal(t, "the key", turn.Header.Get("Authorization"), "Bearer the-spares-key")
	assert.Equal(t, "Bob's header", turn.Header.Get("X-Team"), "")
	assert.Contains(t, turn.Prompt, "You keep the books.")
	assert.NotContains(t, turn.Prompt, "You are a spare.")
	assert.Equal(t, "fallbacks", r.Metric(`postern_fallbacks_total{profile="bob",route="spare"}`), 1)

	r.Say("@spare hello")
	r.WantWoken("bob", "spare")
}

func TestATurnThatHasBegunToAnswerDoesNotFallBack(t *testing.T) {
	r := harness.NewParallel(t)
	addSpare(r)
	r.Agents.Answer("bob", func(t harness.Turn) string {
		t.Stream("I have deleted the", "")
		return harness.Handled
	})
	r.Start().Say("@Bob tidy up")
	r.WantWoken("bob")
	r.WantNotice("Bob", "cut off")
}

func TestOneNoticeNamesTheCauseForEachRoute(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_URL="+nobodyListens, "AGENT_FALLBACK=gone")
	r.Add("gone", "AGENT_MODEL=withdrawn", "AGENT_FALLBACK=locked")
	r.Add("locked", "AGENT_API_KEY=a-stale-key", "AGENT_FALLBACK=busy")
	r.Agents.Answer("locked", harness.Refuse(http.StatusUnauthorized))
	r.Add("busy", "AGENT_FALLBACK=slow")
	r.Agents.Answer("busy", harness.Refuse(http.StatusTooManyRequests))
	r.Add("slow", "AGENT_TIMEOUT=1s")
	hang, _ := harness.Hang()
	r.Agents.Answer("slow", hang)
	r.Start().Say("@Bob hello")
	r.WantNotice("Bob", "refused the connection", "does not serve the model", "rejected the API key", "rate limit", "out after 1s")
}

func TestAServerThatNoLongerServesTheModelIsDown(t *testing.T) {
	r := harness.NewParallel(t)
	addSpare(r)
	r.Agents.Answer("bob", nil)
	r.Start()
	untilUp(r, "bob", 0)
	assert.Contains(t, r.Status(), `does not serve the model "bob"`, "its fallback spare is up")
	r.Say("@Bob hello")
	r.WantWoken("spare")

	r.Agents.Answer("bob", harness.Say("back"))
	untilUp(r, "bob", 1)
	r.Say("@Bob and now?")
	r.WantWoken("spare", "bob")
}

func TestACommandThatIsGoneIsDown(t *testing.T) {
	r := harness.NewParallel(t)
	r.Write("profiles/bob/agent", "#!/bin/sh\necho hello\n")
	r.Set("bob", "AGENT_ADAPTER=exec", "AGENT_COMMAND=./agent")
	r.Start()
	if err := os.Remove(filepath.Join(r.Home, "profiles", "bob", "agent")); err != nil {
		t.Fatal(err)
	}
	r.Add("dora") // A reload brings the next check forward.
	untilUp(r, "bob", 0)
	assert.Contains(t, r.Status(), "down: ", "agent")
}

func TestHeadersAndAStableSessionIDReachTheServer(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_HEADERS=X-Team: blue-team", "AGENT_SESSION_HEADER=X-Session")
	elsewhere := r.Discord.AddChannel(r.Discord.Guild(), "elsewhere")
	r.Start().Say("@Bob one")
	r.WantWoken("bob")
	r.Stop()
	r.Start().Say("@Bob two")
	r.WantWoken("bob", "bob")
	r.Discord.Post(r.You, elsewhere, "@Bob three")
	r.WantWoken("bob", "bob", "bob")

	turns := r.Agents.Turns("bob")
	assert.Equal(t, "X-Team", turns[0].Header.Get("X-Team"), "blue-team")
	first := turns[0].Header.Get("X-Session")
	assert.Equal(t, "the id after a restart", turns[1].Header.Get("X-Session"), first)
	if other := turns[2].Header.Get("X-Session"); first == "" || other == "" || other == first {
		t.Errorf("two channels have the ids %q and %q", first, other)
	}
}

func TestAHaltedProfileIsNobodysFallback(t *testing.T) {
	r := harness.NewParallel(t)
	hang, began := harness.Hang()
	r.Set("bob", "AGENT_FALLBACK=kimmy")
	r.Agents.Answer("bob", harness.Refuse(http.StatusTooManyRequests))
	r.Agents.Answer("kimmy", hang)
	r.Start().Say("@Bob hello")
	turn := harness.Await(t, "the fallback's turn", began)
	r.Halt("kimmy")
	harness.Await(t, "its end", turn.Context.Done())
	r.WantNotice("Its fallback kimmy: its profile is halted")
	r.Say("@Bob hello again")
	r.WantWoken("bob", "kimmy", "bob")
}
