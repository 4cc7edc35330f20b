package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestModelCallInFlightIsCountedAfterAKill(t *testing.T) {
	t.Parallel()
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `data: {"type":"message_start","message":{"usage":{"input_tokens":1000}}}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(model.Close)
	r := rig.New(t)
	r.Write("profiles/bob/agent.sh", "test -e granted && echo Done. && exit; echo $ANTHROPIC_BASE_URL >new && mv new granted && exec sleep 600")
	r.Set("bob", "AGENT_ADAPTER=exec", "AGENT_COMMAND=sh agent.sh", "AGENT_METER=true", "ANTHROPIC_BASE_URL="+model.URL)
	r.Start().Say("@Bob work")
	r.Until("the agent's address", func() bool { return r.Exists("profiles/bob/granted") })
	call := func() (*http.Response, error) {
		address := strings.TrimSpace(r.Read("profiles/bob/granted")) + "/v1/messages"
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader("{}"))
		assert.NoError(t, err)
		return http.DefaultClient.Do(request)
	}
	inFlight, err := call()
	assert.NoError(t, err)
	defer inFlight.Body.Close()
	const estimates = "ledger WHERE estimated AND fresh = 1000 AND profile = 'bob'"
	r.Until("the estimate", func() bool { return r.Count(estimates) == 1 })

	r.Kill()
	r.Start().Hear("Bob", r.General, "Done.")
	assert.Equal(t, "estimates", r.Count(estimates), 1)
	late, err := call() // The port is the same, and the key has ended with its gateway.
	assert.NoError(t, err)
	defer late.Body.Close()
	assert.Equal(t, "status", late.StatusCode, http.StatusPaymentRequired)
}
