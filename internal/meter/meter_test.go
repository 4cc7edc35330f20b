package meter

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/work"
)

func TestWatcherHearsOfItsOwnBillableCalls(t *testing.T) {
	f := newFixture(t, say("{}"), everyKey...)
	heard := make(chan error, 8)
	saw := func(refusal error) { heard <- refusal }
	stop := f.Watch(bob, "bob", saw)
	f.Watch(bob, "fallback", saw)
	f.Watch(chat.Actor{Profile: "bob", Chain: "chain", Turn: "another"}, "bob", saw)

	count := f.request(messages)
	count.URL.Path += "/count_tokens"
	f.send(count)
	f.send(f.request(messages))
	f.refuse(work.ErrHalted)
	f.send(f.request(messages))
	stop()
	f.send(f.request(messages))

	assert.Equal(t, "calls heard of", len(heard), 2)
	assert.NoError(t, <-heard)
	assert.Equal(t, "refusal", <-heard, work.ErrHalted)
}

func TestPortIsTakenAgainAfterARestart(t *testing.T) {
	f := newFixture(t, say("{}"), everyKey...)
	f.Close()
	_, err := f.Grant(t.Context(), f.key, f.set.Load().Get("bob"))
	assert.Equal(t, "refused as closed", errors.Is(err, errClosed), true)

	f.Meter = New(f.config)
	_, err = f.server.start()
	assert.NoError(t, err)
	assert.Equal(t, "status", f.send(f.request(messages)).status, http.StatusOK)
	assert.Equal(t, "warnings", len(f.Warnings()), 0)
}

func TestPortThatIsTakenIsReplacedWithAWarning(t *testing.T) {
	f := newFixture(t, say("{}"), everyKey...)
	second := New(f.config)
	defer second.Close()
	environ, err := second.Grant(t.Context(), f.key, f.set.Load().Get("bob"))
	assert.NoError(t, err)
	assert.NotContains(t, strings.Join(environ, " "), f.getenv("ANTHROPIC_BASE_URL"))
	assert.Contains(t, strings.Join(second.Warnings(), " "), "the meter has moved to another port")

	f.environ = environ
	assert.Equal(t, "status", f.send(f.request(messages)).status, http.StatusOK)
	remembered, err := os.ReadFile(f.config.PortFile)
	assert.NoError(t, err)
	assert.Contains(t, f.getenv("ANTHROPIC_BASE_URL"), ":"+strings.TrimSpace(string(remembered))+"/")
}

func TestCodexIsLedToTheMeterAndKeepsItsOtherSettings(t *testing.T) {
	f := newFixture(t, say("{}"), "OPENAI_API_KEY="+realKey, `CODEX_CONFIG={"model":"gpt","model_provider":"own"}`)
	assert.Equal(t, "CODEX_CONFIG", f.getenv("CODEX_CONFIG"), `{"model":"gpt","model_provider":"postern","model_providers":{"postern":{"name":"Postern",`+
		`"base_url":"`+f.getenv("OPENAI_BASE_URL")+`","env_key":"OPENAI_API_KEY","requires_openai_auth":false}}}`)

	f = newFixture(t, say("{}"))
	assert.NotContains(t, strings.Join(f.environ, " "), "CODEX", "OPENAI") // So a ChatGPT login works as before.
}
