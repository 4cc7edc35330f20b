package test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestEditsApplyWithoutReconnecting(t *testing.T) {
	r := newRig(t).Start()
	r.Add("dora")
	if err := os.RemoveAll(filepath.Join(r.Home, "profiles", "kimmy")); err != nil {
		t.Fatal(err)
	}
	r.Until("the reload", func() bool {
		return r.Metric(`postern_profile_up{profile="dora"}`) == 1 && r.Metric(`postern_profile_up{profile="kimmy"}`) < 0
	})
	r.Wait("Dora's role", func() bool { return r.Discord.Role("Dora") != "" })
	r.Say("@Kimmy hello")
	r.Say("@Dora hello")
	r.WantWoken("dora")
	assert.Equal(t, "dials", r.Discord.Counters().Dials, 1)
}

func TestABrokenEditKeepsTheLastGoodSettings(t *testing.T) {
	r := newRig(t).Start()
	r.Set("bob", "DISCORD_ALLOW_BOTS=mention")
	r.Until("the reload to fail", func() bool { return r.Metric("postern_config_reload_success") == 0 })
	assert.Contains(t, r.Postern("status"), `profiles/bob/.env:2: DISCORD_ALLOW_BOTS is "mention"; use none, mentions or all`)
	r.Say("@Bob hello")
	r.WantWoken("bob")
}

func TestAProfileThatDoesNotLoadIsOffAndSaysSo(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "DISCORD_ALLOW_BOTS=mention")
	r.Start()
	r.Say("@Kimmy hello")
	r.Say("@Bob hello")
	r.WantWoken("kimmy")
	r.WantNotice("bob", "is off", "profiles/bob/.env:2")
	assert.Contains(t, r.Log(), "profiles/bob/.env:2")
	assert.Equal(t, "up", r.Metric(`postern_profile_up{profile="bob"}`), 0)
}

func TestSecretsGoOnlyWhereTheyBelong(t *testing.T) {
	r := newRig(t)
	r.Set("", "AGENT_API_KEY=root-api-key", "EMAIL_PASSWORD=root-mail-password", "EMAIL_ADDRESS=team@example.com")
	r.Set("kimmy", "AGENT_URL="+r.Agents.URL()+"/")
	r.Script("bob", "env >env.txt; echo $EMAIL_PASSWORD >&2; exit 1")
	r.Agents.Answer("stella", func(t rig.Turn) string {
		http.Error(t.Response, "bad key: "+t.Header.Get("Authorization"), http.StatusUnauthorized)
		return rig.Handled
	})
	r.Start().Say("@Stella @Bob @Kimmy go")
	r.Settle()

	assert.Equal(t, "Stella's key", r.Agents.Turns("stella")[0].Header.Get("Authorization"), "Bearer root-api-key")
	assert.Equal(t, "Kimmy's key", r.Agents.Turns("kimmy")[0].Header.Get("Authorization"), "")
	assert.Contains(t, r.Read("profiles/bob/env.txt"), "EMAIL_PASSWORD=root-mail-password", "POSTERN_TURN=")
	assert.NotContains(t, r.Read("profiles/bob/env.txt"), r.Discord.Token(), "root-api-key")

	_, metrics := r.Get("/metrics")
	public := r.Log() + metrics + strings.Join(r.Lines(r.General), "\n") + r.Postern("status") + r.Postern("env", "stella")
	assert.Equal(t, "notices", len(r.By("Postern", r.General)), 2)
	assert.NotContains(t, public, "root-api-key", "root-mail-password", r.Discord.Token(), r.Discord.Webhooks(r.Discord.Channel("markers"))[0].Token)
}

func TestMetricsAreThereAndHoldNoIDs(t *testing.T) {
	r := newRig(t).Start()
	r.Agents.Answer("bob", rig.Say("Hello."))
	r.Discord.Redeliver(r.Say("@Bob hi").ID)
	r.Settle()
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
