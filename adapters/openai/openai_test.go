package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	goopenai "github.com/sashabaranov/go-openai"
	"go.uber.org/goleak"

	"postern/adapters"
	"postern/internal/harness/loopback"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	key  = "sk-0123456789"
	sse  = "text/event-stream"
	js   = "application/json; charset=utf-8"
	hi   = `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":null}]}` + "\n\n"
	done = "data: [DONE]\n\n"
)

func ending(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n" + done
}

func delta(fields string) string { return `data: {"choices":[{"delta":{` + fields + "}}]}\n\n" }

type draftFunc func(string)

func (f draftFunc) Draft(text string) { f(text) }

var hello = adapters.Turn{ID: "t1", New: []adapters.Line{{Author: "Ada", Text: "hello"}}}

func ask(ctx context.Context, address string) (string, error) {
	reply, err := New(Config{URL: address, Model: "ada", APIKey: key}).Answer(ctx, hello, draftFunc(func(string) {}))
	return reply.Text, err
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func respond(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestRequestCarriesTurnModelAndKey(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var body goopenai.ChatCompletionRequest
		err := json.NewDecoder(r.Body).Decode(&body)
		got := fmt.Sprintln(err, r.Method, r.URL, r.Header.Get("X-Postern-Turn"), r.Header.Get("Authorization"), body.Model, body.Stream)
		if want := "<nil> POST /v1/chat/completions?v=2 t1 Bearer " + key + " ada true\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		respond(200, sse, hi+ending("stop"))(w, r)
	})
	if got, err := ask(t.Context(), address+"/v1/?v=2"); got != "hi" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRolesAlternateFromUserToUser(t *testing.T) {
	own := func(text string) adapters.Line { return adapters.Line{Author: "Bob", Own: true, Text: text} }
	eve := func(text string) adapters.Line { return adapters.Line{Author: "Eve", Text: text} }
	for _, tt := range []struct {
		earlier []adapters.Line
		want    []string
	}{
		{nil, []string{"user Ada: hello"}},
		{[]adapters.Line{own("")}, []string{"user Ada: hello"}},
		{[]adapters.Line{own("a"), own("b")}, []string{"user " + placeholderMessage, "assistant a\n\nb", "user Ada: hello"}},
		{
			[]adapters.Line{eve("a"), eve("b"), own("c"), eve("d")},
			[]string{"user Eve: a\nEve: b", "assistant c", "user Eve: d\n\n## New messages\nAda: hello"},
		},
	} {
		var got []string
		for _, m := range messages(adapters.Turn{Instructions: "rules", Earlier: tt.earlier, New: hello.New}) {
			got = append(got, m.Role+" "+m.Content)
		}
		if want := append([]string{"system rules"}, tt.want...); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRepliesAsServersReallySendThem(t *testing.T) {
	for _, tt := range []struct{ name, contentType, body, want string }{
		{"keep-alive comments", sse, strings.Repeat(": ping\n\n", 5000) + hi + ending("stop"), "hi"},
		{"named events", sse, "event: hermes.tool.progress\ndata: searching\n\n" + hi + "event: message\n" + hi + ending("stop"), "hihi"},
		{"usage between chunks", sse, hi + `data: {"choices":[],"usage":{"total_tokens":3},"error":null}` + "\n\n" + ending("stop"), "hi"},
		{"CRLF and no spaces", sse, strings.NewReplacer("\n", "\r\n", ": ", ":").Replace(hi + ending("stop")), "hi"},
		{"no DONE or last line end", sse, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]}`, "hi"},
		{"reasoning", sse, `data: {"choices":[{"delta":{"reasoning_content":"hm"}}]}` + "\n\n" + hi + ending("stop"), "hi"},
		{"refusal", sse, `data: {"choices":[{"delta":{"refusal":"no"}}]}` + "\n\n" + ending("stop"), "no"},
		{"list of parts", sse, delta(`"content":[{"type":"text","text":"h"},{"type":"reference","reference_ids":[1]},"i"]`) + ending("stop"), "hi"},
		{"one part", sse, delta(`"content":{"type":"output_text","text":"hi"}`) + ending("stop"), "hi"},
		{"thinking part", sse, delta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]`) + hi + ending("stop"), "hi"},
		{"reasoning part", sse, delta(`"content":[{"type":"reasoning","text":"hm"}]`) + hi + ending("stop"), "hi"},
		{"fields of other types", sse, delta(`"content":null,"role":1,"reasoning_content":{},"tool_calls":{}`) + hi + ending("STOP"), "hi"},
		{"empty error", sse, `data: {"error":{},"choices":null}` + "\n\n" + `data: {"error":""}` + "\n\n" + hi + ending("stop"), "hi"},
		{"the whole message again", sse, hi + `data: {"choices":[{"delta":{"content":""},"message":{"content":"hi"},"finish_reason":"stop"}]}`, "hi"},
		{"parts, not streamed", js, `{"choices":[{"message":{"content":[{"type":"text","text":"hi"}]},"finish_reason":"stop"}]}`, "hi"},
		{"Mistral's token limit", sse, hi + ending("model_length"), "hi\n\n(Cut short: the model reached its token limit.)"},
		{"no text", sse, ending("stop"), ""},
		{"token limit", sse, hi + ending("length"), "hi\n\n(Cut short: the model reached its token limit.)"},
		{"not streamed", js, "{\n" + `"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`, "hi"},
	} {
		if got, err := ask(t.Context(), serve(t, respond(200, tt.contentType, tt.body))); got != tt.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", tt.name, got, err, tt.want)
		}
	}
}

func TestThoughtThatOpensAReplyIsDroppedHoweverItIsCut(t *testing.T) {
	for content, want := range map[string]string{
		"\n<think>Ask @Bob? </thin no.</think>NO_REPLY": "NO_REPLY",
		"<think>never ends":                             "",
		"<thin":                                         "<thin",
		"<@1> write <think>hm</think>":                  "<@1> write <think>hm</think>",
	} {
		for _, size := range []int{1, 5, len(content)} {
			var stream, drafted string
			for piece := range slices.Chunk([]byte(content), size) {
				stream += strings.Replace(hi, `"hi"`, strconv.Quote(string(piece)), 1)
			}
			agent := New(Config{URL: serve(t, respond(200, sse, stream+ending("stop")))})
			reply, err := agent.Answer(t.Context(), hello, draftFunc(func(text string) { drafted += text }))
			if reply.Text != want || !strings.HasPrefix(want, drafted) || err != nil {
				t.Errorf("%q in pieces of %d: got %q after drafting %q, %v", content, size, reply.Text, drafted, err)
			}
		}
	}
}

func wantFailure(t *testing.T, address, want string) {
	t.Helper()
	_, err := ask(t.Context(), strings.Replace(address, "://", "://admin:hunter2@", 1)+"/v1?token=tok-secret")
	if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 600 {
		t.Fatalf("got %v, want %q", err, want)
	}
	for _, hidden := range []string{key[:7], "hunter2", "tok-secret"} {
		if strings.Contains(err.Error(), hidden) {
			t.Errorf("%v: shows %s", err, hidden)
		}
	}
}

func TestFailuresNameTheCauseAndHoldNoSecret(t *testing.T) {
	for _, tt := range []struct {
		name                    string
		status                  int
		contentType, body, want string
	}{
		{"cut off", 200, sse, hi, "cut off its reply"},
		{"cut off in a line", 200, sse, hi + hi[:20], "cut off its reply"},
		{"DONE with no finish_reason", 200, sse, hi + done, "cut off its reply"},
		{"web page", 200, "text/html", "<html>\n<p>Welcome</p>", "OpenAI-compatible"},
		{"other JSON", 200, js, `{"status":"ok"}`, "OpenAI-compatible"},
		{"error after a comment", 200, sse, ": ping\n\n" + hi + `data: {"error":{"message":"overloaded"}}` + "\n\n", "(overloaded)"},
		{"error as a string", 200, sse, "event: error\n" + `data: {"error":"out of memory"}` + "\n\n", "(out of memory)"},
		{"finished by error", 200, sse, hi + ending("error"), "failed while answering"},
		{"all tokens spent on thought", 200, sse, ending("length"), "token limit before any text"},
		{"endless line", 200, sse, strings.Repeat("x", maxChunk+1), "1 MiB"},
		{"endless document", 200, js, strings.Repeat(" ", maxChunk+1), "1 MiB"},
		{"bad key", 401, js, `{"error":{"message":"Wrong key sk-0123***89"}}`, "correct AGENT_API_KEY"},
		{"secrets repeated", 403, js, `{"detail":"` + key + ` hunter2 tok-secret"}`, "denied access"},
		{"secret at the cut", 500, js, `{"message":"` + strings.Repeat("x", quoteLength-8) + key + strings.Repeat("y", 999) + `"}`, "HTTP 500"},
		{"unknown model", 404, js, `{"error":{"message":"model 'ada' not found"}}`, `does not serve the model "ada"`},
		{"unknown model at a proxy", 400, js, `{"error":{"message":"ada is not a valid model ID"}}`, `does not serve the model "ada"`},
		{"error in a list", 400, js, `[{"error":{"code":400,"message":"API key not valid"}}]` + "\n", "(API key not valid)"},
		{"no credit", 402, js, `{"error":{"message":"Insufficient credits"}}`, "add credit"},
		{"unknown route", 404, "text/plain", "404 page not found", "ends in /v1"},
		{"rate limit", 429, js, `{"error":{"message":"slow down"}}`, "rate limit or quota (slow down)"},
		{"long prompt", 400, js, `{"error":{"message":"context exceeded"}}`, "HTTP 400 (context exceeded)"},
		{"proxy's page", 502, "text/html", "<h1>Bad Gateway</h1>", "HTTP 502; try again"},
	} {
		t.Run(tt.name, func(t *testing.T) { wantFailure(t, serve(t, respond(tt.status, tt.contentType, tt.body)), tt.want) })
	}
}

func TestConnectionFailuresNameTheCause(t *testing.T) {
	wantFailure(t, "http://"+loopback.Reserve(t), "refused the connection")

	selfSigned := httptest.NewTLSServer(nil)
	defer selfSigned.Close()
	wantFailure(t, selfSigned.URL, "not trusted")

	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantFailure(t, hangsUp, "did not answer")
	wantFailure(t, strings.Replace(hangsUp, "http", "https", 1), "does not speak HTTPS")
	wantFailure(t, "http://bad host", "AGENT_URL is not a URL")

	a := &agent{base: &url.URL{Host: "model"}}
	for want, cause := range map[string]error{"timed out": os.ErrDeadlineExceeded, "by name": &net.DNSError{}} {
		if err := a.connectError(&net.OpError{Op: "dial", Err: cause}); !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	wantFailure(t, serve(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP), "redirect")
}

func TestDraftsComeEarlyAndAnOpenStreamHoldsNoFinishedReply(t *testing.T) {
	drafted := make(chan struct{})
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, hi)
		w.(http.Flusher).Flush()
		<-drafted
		_, _ = io.WriteString(w, ending("stop"))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	reply, err := New(Config{URL: address}).Answer(t.Context(), hello, draftFunc(func(string) { close(drafted) }))
	if reply.Text != "hi" || err != nil {
		t.Errorf("got %q, %v", reply.Text, err)
	}
}

func TestConnectionOutlastsTheTurn(t *testing.T) {
	address := serve(t, respond(200, sse, hi+ending("stop")+strings.Repeat(": more\n", 5000)))
	reused := false
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = c.Reused }})
	// More than two turns, since a busy machine may miss the time for draining.
	for range 10 {
		if _, err := ask(ctx, address); err != nil {
			t.Fatal(err)
		}
		if reused {
			return
		}
	}
	t.Error("every turn made a new connection")
}

func (draftFunc) Status(string) {}

func (draftFunc) Approve(context.Context, adapters.Approval) string { return "" }
