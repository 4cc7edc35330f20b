package harness

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"postern/internal/harness/assert"
)

const providerKey = "sk-ant-the-real-key-of-the-provider"

// ShowGrant is a line of a script. It saves the meter's address and key in the home, for CallModel.
const ShowGrant = `echo "$ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY" >"$POSTERN_HOME/grant~" && mv "$POSTERN_HOME/grant~" "$POSTERN_HOME/grant"`

// Meter turns on a profile's meter, with a provider at which each call costs a dollar.
func (r *Rig) Meter(profile string) {
	r.t.Helper()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		assert.Equal(r.t, "the key that the provider gets", request.Header.Get("X-Api-Key"), providerKey)
		fmt.Fprint(w, `{"type": "message", "model": "paid", "usage": {"input_tokens": 900, "output_tokens": 100}}`)
	}))
	r.t.Cleanup(provider.Close)
	r.Set(profile, "AGENT_METER=true", DollarPrice, "ANTHROPIC_BASE_URL="+provider.URL, "ANTHROPIC_API_KEY="+providerKey)
}

// CallModel calls the model as the script that last ran ShowGrant would, and returns the status.
func (r *Rig) CallModel() int {
	r.t.Helper()
	r.Until("a script to show its grant", func() bool { return r.Exists("grant") })
	address, key, _ := strings.Cut(strings.TrimSpace(r.Read("grant")), " ")
	if key == providerKey {
		r.t.Fatal("the script holds the real key")
	}
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodPost, address+"/v1/messages", strings.NewReader(`{"model": "paid"}`))
	assert.NoError(r.t, err)
	request.Close = true
	request.Header.Set("X-Api-Key", key)
	response, err := http.DefaultClient.Do(request)
	assert.NoError(r.t, err)
	_, err = io.Copy(io.Discard, response.Body) // To hang up sooner would cut the call off.
	assert.NoError(r.t, errors.Join(err, response.Body.Close()))
	return response.StatusCode
}
