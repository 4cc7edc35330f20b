package openai

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"postern/adapters"
	"postern/internal/harness/loopback"
)

func check(ctx context.Context, address, model string) error {
	return New(Config{URL: address, Model: model, APIKey: key, SessionHeader: "X-Session"}).(adapters.Checker).Check(ctx)
}

func listing(id string) http.HandlerFunc { return respond(200, js, `{"data":[{"id":"`+id+`"}]}`) }

func TestCheckTrustsAClearListAndOtherwiseAsksForOneToken(t *testing.T) {
	oneToken := respond(200, sse, ending("length"))
	missing := respond(404, js, `{"error":{"message":"no such model"}}`)
	absent := respond(404, "text/plain", "404 page not found")
	for _, tt := range []struct {
		name, model      string
		list, completion http.HandlerFunc // A nil completion must not be asked for.
		want             string
	}{
		{"listed", "llama3", listing("llama3"), nil, "<nil>"},
		{"Ollama", "llama3", listing("llama3:latest"), nil, "<nil>"},
		{"Gemini", "gemini-pro", listing("models/gemini-pro"), nil, "<nil>"},
		{"llama.cpp", "qwen", listing("/srv/qwen.gguf"), nil, "<nil>"},
		{"no longer served", "llama3", listing("qwen"), nil, `does not serve the model "llama3" (it lists qwen)`},
		{"another size", "llama3:70b", listing("llama3:8b"), missing, "does not serve the model"},
		{"alias", "sonnet-latest", listing("sonnet-20260101"), oneToken, "<nil>"},
		{"any name for a file", "local", listing("/srv/qwen.gguf"), oneToken, "<nil>"},
		{"pattern", "llama3", listing("groq/*"), oneToken, "<nil>"},
		{"first page", "llama3", respond(200, js, `{"data":[{"id":"qwen"}],"has_more":true}`), oneToken, "<nil>"},
		{"catalogue", "mine", respond(200, js, `{"data":[`+strings.Repeat(`{"id":"q"},`, catalogueLength)+`{"id":"q"}]}`), oneToken, "<nil>"},
		{"empty list", "llama3", respond(200, js, `{"data":null}`), missing, "does not serve the model"},
		{"no list", "llama3", absent, oneToken, "<nil>"},
		{"key that may not list", "llama3", respond(401, js, ""), oneToken, "<nil>"},
		{"bad key", "llama3", respond(401, js, ""), respond(401, js, ""), "rejected the API key"},
		{"rate limit", "llama3", absent, respond(429, js, ""), "rate limit"},
		{"200 for everything", "llama3", respond(200, js, `{"status":"ok"}`), respond(200, js, `{"status":"ok"}`), "OpenAI-compatible"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var completed atomic.Bool
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header["X-Postern-Turn"] != nil || r.Header["X-Session"] != nil || r.Header.Get("Authorization") != "Bearer "+key {
					t.Errorf("a probe has the headers %v", r.Header)
				}
				if r.Method+r.URL.Path == "GET/v1/models" {
					tt.list(w, r)
					return
				}
				completed.Store(true)
				if body, _ := io.ReadAll(r.Body); tt.completion == nil || !strings.Contains(string(body), `"max_tokens":1,`) {
					t.Errorf("asked for %s", body)
					return
				}
				tt.completion(w, r)
			})
			err := check(t.Context(), address+"/v1", tt.model)
			if !strings.Contains(fmt.Sprint(err), tt.want) || completed.Load() != (tt.completion != nil) {
				t.Errorf("got %v, want %q; asked for a token: %t", err, tt.want, completed.Load())
			}
		})
	}
}

func TestProbeUsesTheLimitThatTheServerAsksFor(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"max_completion_tokens":1`) {
			respond(200, sse, ending("length"))(w, r)
			return
		}
		respond(400, js, `{"error":{"message":"Use 'max_completion_tokens' instead."}}`)(w, r)
	})
	if err := check(t.Context(), address, "o3"); err != nil {
		t.Error(err)
	}
}

func TestCheckNamesAServerThatIsGoneOrSilent(t *testing.T) {
	if err := check(t.Context(), "http://"+loopback.Reserve(t), "m"); !strings.Contains(fmt.Sprint(err), "refused the connection") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	if err := check(ctx, silent, "m"); !strings.Contains(fmt.Sprint(err), "timed out") {
		t.Errorf("got %v", err)
	}
}
