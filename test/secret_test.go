package test

import (
	"net/http"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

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
