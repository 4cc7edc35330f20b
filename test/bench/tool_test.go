//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// toolPause keeps the calls, which make up to two requests each, within Discord's 50 requests a second.
const toolPause = 50 * time.Millisecond

var fiveMillis = target{"under 5 ms", func(ms float64) bool { return ms < 5 }}

// authorization is a transport that sends the header of an agent's port.
type authorization string

func (a authorization) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", string(a))
	return http.DefaultTransport.RoundTrip(r)
}

// BenchmarkTools prints the tools' table of docs/performance.md. It calls them as an ACP agent does, in a turn that stays open.
func BenchmarkTools(b *testing.B) {
	useBinary(b)
	var inDiscord atomic.Int64 // How long the sandbox has worked on the current call's requests, in nanoseconds.
	s := newSubject(b, 3, func(o *sandbox.Options) {
		o.Observe = func(e sandbox.Exchange) {
			if e.Method == http.MethodGet || bytes.Contains(e.Body, []byte("Noted.")) { // No call waits for its line in small print.
				inDiscord.Add(int64(time.Since(e.Time)))
			}
		}
	})
	for range 20 {
		s.Discord.Post(s.You, s.Discord.Channel("research"), chatter)
	}
	s.AddACP("bob", `AGENT_COMMAND=sh agent.sh '{"mcpCapabilities":{"http":true}}'`, "AGENT_TOOLS=all")
	s.Set("", "LOOP_MAX_TURNS=1000", "LOOP_MAX_TURNS_PER_HOUR=1000", "LOOP_STALE_TURNS=0")
	s.Order("bob", "exec sleep 3600")
	s.Start().Say("@Bob obey")
	b.Cleanup(func() { s.Postern("halt") })
	s.Until("the prompt", func() bool { return strings.Contains(s.Read("profiles/bob/heard"), "session/prompt") })
	server := gjson.Get(s.Read("profiles/bob/heard"), `..#(method=="session/new").params.mcpServers.0`)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(b.Context(), &mcp.StreamableClientTransport{
		Endpoint: server.Get("url").Str, HTTPClient: &http.Client{Transport: authorization(server.Get("headers.0.value").Str)},
	}, nil)
	assert.NoError(b, err)
	defer session.Close()

	fmt.Printf("\n| Call | Whole call, median | Without Discord, median | p99 | Target | Result |\n|---|---|---|---|---|---|\n")
	for _, call := range []struct{ tool, arguments, note string }{
		{"list_schedules", `{}`, ""},
		{"read_messages", `{}`, ", to list the channels"},
		{"read_messages", `{"channel": "research"}`, ", 20 messages"},
		{"post_message", `{"to": "general", "text": "Noted."}`, ""},
	} {
		var whole, times []time.Duration
		for range 2 * latencyRound {
			time.Sleep(toolPause)
			inDiscord.Store(0)
			began := time.Now()
			result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: call.tool, Arguments: json.RawMessage(call.arguments)})
			took := time.Since(began)
			whole, times = append(whole, took), append(times, took-time.Duration(inDiscord.Load()))
			if assert.NoError(b, err); result.IsError {
				b.Fatalf("%s: %s", call.tool, result.Content[0].(*mcp.TextContent).Text)
			}
		}
		median := millis(times, 50)
		fmt.Printf("| `%s`%s | %.2f ms | %.2f ms | %.2f ms | %s | %s |\n",
			call.tool, call.note, millis(whole, 50), median, millis(times, 99), fiveMillis.text, fiveMillis.verdict(median))
	}
}
