package route

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"postern/adapters"
	"postern/breaker"
)

// checkNow runs one health check of Bob's route.
func (f *fixture) checkNow() {
	candidates := f.acquire("bob")
	defer release(candidates)
	must(f.t, f.check(f.t.Context(), candidates[0].route))
}

func (f *fixture) openCircuit(cause string) {
	f.t.Helper()
	for range breaker.CircuitFailures {
		_, err := f.turn(f.t.Context(), "bob")
		wantError(f.t, err, cause)
	}
}

func TestTheNextCheckClearsAServersOutageOnceItIsOver(t *testing.T) {
	for status, cause := range map[int]string{0: "did not answer", 502: "HTTP 502", 429: "rate limit", 402: "wants payment"} {
		t.Run(cause, func(t *testing.T) {
			var over atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch {
				case r.Method == http.MethodGet:
					_, _ = io.WriteString(w, `{"data":[{"id":"bob"}]}`)
				case over.Load():
					_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"O"},"finish_reason":"length"}]}`)
				case status == 0:
					panic(http.ErrAbortHandler)
				default:
					w.WriteHeader(status)
				}
			}))
			defer server.Close()
			f := newFixture(t, nil)
			f.Table.open = f.openAgent
			f.edit("bob AGENT_URL=" + server.URL)
			f.openCircuit(cause)
			if status != 0 {
				f.checkNow()
				f.wantHealth("bob", cause)
			}
			over.Store(true)
			f.checkNow()
			f.wantHealth("bob", "")
		})
	}
}

func TestTheNextCheckSeesThatAProgramIsBackButNotThatItIsLoggedIn(t *testing.T) {
	for _, adapter := range []string{"exec", "acp"} {
		f := newFixture(t, nil, "bob AGENT_COMMAND=./cli AGENT_ADAPTER="+adapter)
		f.openCircuit("cli")
		f.save("profiles/bob/cli", "#!/bin/sh\necho 'Please log in.' >&2; exit 1\n")
		must(t, os.Chmod(filepath.Join(f.home, "profiles/bob/cli"), 0o700))
		f.checkNow()
		f.wantHealth("bob", "")

		f.openCircuit("Please log in.")
		f.checkNow()
		f.wantHealth("bob", "Please log in.")
	}
}

func TestAProbeWantsTheWordThatItAskedFor(t *testing.T) {
	f := newFixture(t, nil, "bob")
	for text, want := range map[string]bool{
		"OK": true, "**Ok!**": true, "Okay.": true, "O.K.": true, "Sure: OK ✅": true, "_OK_": true,
		"<think>No error\nhere.</think>OK": true, "No error to report, so:\nOK": true,
		"HTTP 402: Insufficient credits": false, "Invalid token": false, "<think>Say OK.</think>Please log in.": false,
		"Error: 200 OK, but no choices": false, "Not OK": false, "NO_REPLY": false,
	} {
		f.does("bob", replies(adapters.Reply{Text: text}))
		wantEqual(t, fmt.Sprintf("%q passes", text), f.Probe(t.Context(), f.profile("bob")) == nil, want)
	}
	f.does("bob", replies(adapters.Reply{Text: "HTTP 402: Insufficient credits"}))
	wantError(t, f.Probe(t.Context(), f.profile("bob")), "Insufficient credits")
}

func TestACouncilsProbeTakesAnAgentsOwnWordsButNoError(t *testing.T) {
	for text, want := range map[string]bool{"OK": true, "Bien sûr !": true, "HTTP 402: Insufficient credits": false, "NO_REPLY": false} {
		f := newFixture(t, nil, "bob")
		f.does("bob", replies(adapters.Reply{Text: text}))
		wantEqual(t, fmt.Sprintf("%q passes", text), f.ProbeWithFallbacks(t.Context(), f.profile("bob")) == nil, want)
	}
}
