package acp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/adapters"
)

const takesHTTP = `{"loadSession":true,"mcpCapabilities":{"http":true}}`

// echoTools are tools of those names, which return their arguments.
type echoTools []string

func (e echoTools) List() (list []adapters.Tool) {
	for _, name := range e {
		list = append(list, adapters.Tool{Name: name, Schema: json.RawMessage(`{"type":"object"}`)})
	}
	return list
}

func (echoTools) Call(_ context.Context, _ string, arguments json.RawMessage) (string, error) {
	return "got " + string(arguments), nil
}

func turnWithTools(text string, names ...string) adapters.Turn {
	turn := turnOf(text)
	turn.Tools = echoTools(names)
	turn.Lease = func(context.Context) (adapters.Lease, error) {
		return adapters.Lease{Tools: turn.Tools, Environ: []string{"POSTERN_AGENT_KEY=its-key"}, Working: func(adapters.Agent) {}, Release: func() {}}, nil
	}
	return turn
}

// server returns the MCP server in the last request of a method.
func (b *bench) server(method string) gjson.Result {
	lines := b.lines("heard", method)
	return gjson.Get(lines[len(lines)-1], "params.mcpServers.0")
}

// callDelegate returns the status and the text of a call at an MCP server.
func callDelegate(server gjson.Result, authorization string) string {
	const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"delegate","arguments":{"n":1}}}`
	request, _ := http.NewRequest(http.MethodPost, server.Get("url").Str, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "no answer"
	}
	defer response.Body.Close()
	var answer json.RawMessage
	_ = json.NewDecoder(response.Body).Decode(&answer) // A refusal is no JSON.
	return fmt.Sprint(response.StatusCode, " ", gjson.GetBytes(answer, "result.content.0.text"))
}

func TestEachProcessHasAPortThatOnlyItCanUse(t *testing.T) {
	b := newBench(t, takesHTTP)
	reply := b.want(turnWithTools("ping", "delegate"), "pong")
	wantText(t, fmt.Sprint(reply.Notes), []string{"has not connected to Postern's tools"})
	first := b.server("session/new")
	firstHeader := first.Get("headers.0.value").Str
	wantText(t, callDelegate(first, firstHeader), []string{`200 got {"n":1}`})
	wantText(t, callDelegate(first, ""), []string{"403"})

	// An agent learns of other tools only in a new process.
	if reply := b.want(turnWithTools("ping", "delegate", "schedule"), "pong"); len(reply.Notes) > 0 {
		t.Errorf("people are told %q", reply.Notes)
	}
	second := b.server("session/load")
	wantText(t, b.lines("heard", "session/load")[0], []string{`"allowedTools":["mcp__postern__delegate","mcp__postern__schedule"]`})
	wantText(t, callDelegate(second, firstHeader), []string{"403"})
	wantText(t, callDelegate(second, second.Get("headers.0.value").Str), []string{"200 got"})
	if got := callDelegate(first, firstHeader); strings.HasPrefix(got, "200") {
		t.Errorf("the port of the ended process answers %q", got)
	}
}

func TestAnAgentWithoutHTTPIsGivenTheCommand(t *testing.T) {
	b := newBench(t)
	b.want(turnWithTools("ping", "delegate"), "pong")
	wantText(t, b.server("session/new").Raw, []string{`"args":["mcp"]`, `{"name":"POSTERN_AGENT_KEY","value":"its-key"}`}, "url")
}

func TestOnlyPosternsOwnToolsPassWithoutAnOperator(t *testing.T) {
	b := newBench(t, takesHTTP)
	b.approve = func(context.Context, adapters.Approval) string { return "no" }
	const meta = `{"gemini-cli":{"mcp":{"server_name":%q,"tool_name":%q}}}`
	for call, want := range map[string]string{
		`"_meta":` + fmt.Sprintf(meta, "postern", "delegate"):                                                    "once",
		`"_meta":` + fmt.Sprintf(meta, "postern", "schedule"):                                                    "no",
		`"_meta":` + fmt.Sprintf(meta, "postern2", "delegate"):                                                   "no",
		`"title":"mcp__postern__delegate","rawInput":{"_meta":` + fmt.Sprintf(meta, "postern", "delegate") + "}": "no",
	} {
		orders := `echo '{"jsonrpc":"2.0","id":"r","method":"session/request_permission","params":{"toolCall":{"toolCallId":"1",` + call + `},"options":[` +
			`{"optionId":"always","name":"A","kind":"allow_always"},{"optionId":"once","name":"O","kind":"allow_once"},{"optionId":"no","name":"N","kind":"reject_once"}]}}'` +
			"\nhear; say \"$(field optionId)\"\n"
		if err := os.WriteFile(b.path("orders"), []byte(orders), 0o600); err != nil {
			t.Fatal(err)
		}
		b.want(turnWithTools("obey", "delegate"), want)
	}
}
