package gateway_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestEditsApplyWithoutReconnecting(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Add("dora")
	if err := os.RemoveAll(filepath.Join(r.Home, "profiles", "kimmy")); err != nil {
		t.Fatal(err)
	}
	r.Until("the reload", func() bool {
		return r.Metric(`postern_profile_up{profile="dora"}`) == 1 && r.Metric(`postern_profile_up{profile="kimmy"}`) < 0
	})
	r.Until("routing to follow", func() bool { return strings.Contains(r.Log(), `["bob (openai)","dora (openai)","stella (openai)"]`) })
	r.Wait("Dora's role", func() bool { return r.Discord.Role("Dora") != "" })
	r.Say("@Kimmy hello")
	r.Say("@Dora hello")
	r.WantWoken("dora")
	assert.Equal(t, "dials", r.Discord.Counters().Dials, 1)
}

func TestABrokenEditKeepsTheLastGoodSettings(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Set("bob", "DISCORD_ALLOW_BOTS=mention")
	r.Until("the reload to fail", func() bool { return r.Metric("postern_config_reload_success") == 0 })
	assert.Contains(t, r.Status(), `profiles/bob/.env:2: DISCORD_ALLOW_BOTS is "mention"; use none, mentions or all`)
	r.Say("@Bob hello")
	r.WantWoken("bob")
}

func TestAProfileThatDoesNotLoadIsOffAndSaysSo(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_ALLOW_BOTS=mention")
	r.Start()
	r.Say("@Kimmy hello")
	r.Say("@Bob hello")
	r.WantWoken("kimmy")
	r.WantNotice("bob", "is off", "profiles/bob/.env:2")
	assert.Contains(t, r.Log(), "profiles/bob/.env:2")
	assert.Equal(t, "up", r.Metric(`postern_profile_up{profile="bob"}`), 0)
}

func TestMetricsAreThereAndHoldNoIDs(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("bob", harness.Say("Hello."))
	r.Discord.Redeliver(r.Say("@Bob hi").ID)
	r.Settle()
	r.Sync() // A change is counted just after it is stored.
	for series, want := range map[string]float64{
		`postern_messages_total{author="person"}`:                   1,
		`postern_messages_total{author="profile"}`:                  1,
		`postern_decisions_total{profile="bob",reason="addressed"}`: 1,
		`postern_turns_total{outcome="replied",profile="bob"}`:      1,
		`postern_turn_seconds_count`:                                1,
		`postern_dispatch_seconds_count`:                            1,
		`postern_loop_trips_total{rule="budget"}`:                   0,
		`postern_halted{scope="all"}`:                               0,
		`postern_profile_up{profile="bob"}`:                         1,
		`postern_discord_connected`:                                 1,
		`postern_config_reload_success`:                             1,
	} {
		assert.Equal(t, series, r.Metric(series), want)
	}
	_, page := r.Get("/metrics")
	assert.Contains(t, page, "postern_build_info{")
	assert.Equal(t, "an id in a label", regexp.MustCompile(`="\d{15,}"`).FindString(page), "")
	status, _ := r.Get("/healthz")
	assert.Equal(t, "/healthz", status, http.StatusOK)
}
