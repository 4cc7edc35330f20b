package hermes

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/feature/setup"
	"postern/internal/harness/assert"
	"postern/profiles"
)

// importFiles imports a Hermes home that has these files, into a home that has those whose names begin with "postern/".
// It returns the report or the error, and the settings that Hermes's default profile has got, one KEY=value to a line.
func importFiles(t *testing.T, files map[string]string) (said, settings string) {
	t.Helper()
	dir := t.TempDir()
	all := map[string]string{".env": "DISCORD_BOT_TOKEN=token"}
	maps.Copy(all, files)
	for name, text := range all {
		if !strings.HasPrefix(name, "postern/") {
			name = "hermes/" + name
		}
		assert.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		assert.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	home, err := setup.Open(filepath.Join(dir, "postern"), nil)
	assert.NoError(t, err)
	found, err := Read(filepath.Join(dir, "hermes"), home, func(string) error { return nil })
	if err != nil {
		return "stopped: " + err.Error(), ""
	}
	report, err := found.Apply(false, func(string) error { return nil })
	assert.NoError(t, err)
	set, err := profiles.Load(home.Dir, nil, nil)
	assert.NoError(t, err)
	scope := set.Get("hermes").Settings
	for _, name := range scope.Names() {
		settings += name + "=" + scope.Lookup(name).Text + "\n"
	}
	return report.String(), settings
}

func TestRestrictionsAreCarriedOverFromEverySection(t *testing.T) {
	const lists = `{"allowed_channels": [11], "ignored_channels": "12", "allow_from": ["13"], "allowed_guilds": [14], "history_backfill": false, "reactions": true}`
	for name, texts := range map[string][]string{
		"config.yaml": {
			"discord: X", "discord: {extra: X}", "platforms: {discord: X}", "platforms: {discord: {extra: X}}",
			"gateway: {platforms: {discord: X}}", "gateway: {platforms: {discord: {extra: X}}}", "gateway: {discord: X}",
			"base: &base X\ndiscord:\n  <<: *base", "discord: X\nplatforms: {discord: X}",
		},
		"gateway.json": {`{"platforms": {"discord": {"extra": X}}}`},
	} {
		for _, text := range texts {
			t.Run(text, func(t *testing.T) {
				said, settings := importFiles(t, map[string]string{name: strings.ReplaceAll(text, "X", lists)})
				assert.Contains(t, settings, "DISCORD_ALLOWED_CHANNELS=11\n", "DISCORD_IGNORED_CHANNELS=12\n", "DISCORD_ALLOWED_USERS=13\n",
					"POSTERN_GUILDS=14\n", "DISCORD_HISTORY_BACKFILL_LIMIT=0\n")
				assert.Contains(t, said, "hermes: reactions, which Postern does not have")
			})
		}
	}
}

func TestWhatWouldWidenAccessStopsTheImport(t *testing.T) {
	const ownProfile = "postern/profiles/mine/.env"
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{"config.yaml": "platform_toolsets: {discord: [web]}"}, "set platform_toolsets.acp to [web]"},
		{map[string]string{"config.yaml": "platform_toolsets: {discord: []}"}, "set platform_toolsets.acp to []"},
		{map[string]string{"config.yaml": "platform_toolsets: {discord: [web], acp: [web, file]}"}, "set platform_toolsets.acp to [web]"},
		{map[string]string{"config.yaml": "platforms: {discord: {enabled_toolsets: [web, todo]}}"}, "set platform_toolsets.acp to [web, todo]"},
		{map[string]string{"config.yaml": "discord: {blocked_users: [5]}"}, "Postern has no blocked_users"},
		{map[string]string{"config.yaml": "discord: {dm_policy: disabled}"}, "Postern has no dm_policy"},
		{map[string]string{".env": "DISCORD_IGNORED_USERS=5"}, ".env:1: Postern has no DISCORD_IGNORED_USERS"},
		{map[string]string{"config.yaml": "discord: {allow_from: [1]}\nplatforms: {discord: {allow_from: [2]}}"}, "config.yaml:2: allow_from differs"},
		{map[string]string{"config.yaml": "platforms: {discord: [allow_from]}"}, "must hold lines of key: value"},
		{map[string]string{"config.yaml": "discord: {allowed_guilds: [My Server]}"}, "POSTERN_GUILDS"},
		{map[string]string{"config.yaml": "discord: {allowed_guilds: [1]}", "postern/.env": "POSTERN_GUILDS=1,2"}, "to ids among 1"},
		{map[string]string{"config.yaml": "discord: {allowed_guilds: [1]}", ownProfile: "AGENT_ADAPTER=exec"}, "to ids among 1"},
		{map[string]string{"config.yaml": "discord: {allowed_guilds: [1]}", "profiles/b/config.yaml": "discord: {allowed_guilds: [2]}"}, "another --home"},
	} {
		said, _ := importFiles(t, c.files)
		assert.Contains(t, said, "stopped: ", c.want)
	}
}

func TestWhatIsSafeIsCarriedOverOrNamed(t *testing.T) {
	for _, c := range []struct {
		files         map[string]string
		said, setting string
	}{
		{map[string]string{"config.yaml": "platform_toolsets: {discord: [hermes-discord], cli: [web]}"}, "Profiles:", ""},
		{map[string]string{"config.yaml": "platform_toolsets: {discord: [web, todo], acp: [web, no_mcp]}"}, "new enough", ""},
		{map[string]string{"config.yaml": "platform_toolsets: {discord: [web, terminal]}"}, "may have more tools", ""},
		{map[string]string{"config.yaml": "discord: {history_backfill: true, history_backfill_limit: 20}"}, "", "DISCORD_HISTORY_BACKFILL_LIMIT=20"},
		{map[string]string{"config.yaml": "discord: {allowed_guilds: [1, 2]}", "profiles/b/config.yaml": "discord: {allowed_guilds: [2, 3]}"}, "", "POSTERN_GUILDS=2"},
		{map[string]string{"config.yaml": "discord: {allow_from: 7}", "pairing/discord-approved.json": `{"8": {"user_name": "ada"}}`}, "", "DISCORD_ALLOWED_USERS=7,8"},
		{map[string]string{"platforms/pairing/discord-approved.json": `{"8": {}}`}, "", "DISCORD_ALLOWED_USERS=8"},
		{map[string]string{"pairing/discord-approved.json": `{"8":`}, "discord-approved.json, which cannot be read", ""},
		{map[string]string{"postern/.env": "DISCORD_ALLOWED_USERS=*"}, "", "DISCORD_ALLOWED_USERS="},
		{map[string]string{"postern/.env": "DISCORD_ALLOWED_ROLES=5"}, "", "DISCORD_ALLOWED_ROLES="},
		{map[string]string{"postern/.env": "DISCORD_ALLOWED_BOTS=*"}, "", "DISCORD_ALLOWED_BOTS="},
		{map[string]string{"cron/jobs.json": `[{"name": "news", "prompt": "Read.", "deliver": "discord", "enabled_toolsets": ["web"], "schedule": {"kind": "interval", "minutes": 5}}]`},
			"its enabled_toolsets (web), so it would run with all of the profile's tools", ""},
	} {
		said, settings := importFiles(t, c.files)
		assert.Contains(t, said, "Profiles:", c.said)
		assert.Contains(t, settings, c.setting+"\n")
	}
}
