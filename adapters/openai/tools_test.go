package openai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/adapters"
)

// A toolBench is the tools of a turn, and its server, which gives the answers in order and then repeats the last.
type toolBench struct {
	answers  []string
	requests []string
	calls    []string
	proceed  func(adapters.Usage) error
}

func (*toolBench) List() []adapters.Tool {
	return []adapters.Tool{{Name: "post", Description: "Posts.", Schema: json.RawMessage(`{"type":"object"}`)}}
}

func (b *toolBench) Call(_ context.Context, name string, arguments json.RawMessage) (string, error) {
	if b.calls = append(b.calls, name+string(arguments)); !json.Valid(arguments) {
		return "", errors.New("no JSON")
	}
	return "Posted.", nil
}

func (b *toolBench) answer(t *testing.T) (adapters.Reply, error) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		b.requests = append(b.requests, string(body))
		answer, kind := b.answers[min(len(b.requests), len(b.answers))-1], sse
		if answer[0] == '{' {
			kind = js
		}
		respond(http.StatusOK, kind, answer)(w, r)
	})
	turn := hello
	turn.Tools, turn.Proceed = b, b.proceed
	return New(Config{URL: address}).Answer(t.Context(), turn, adapters.Discard{})
}

func callPart(fields string) string { return delta(`"tool_calls":[{` + fields + `}]`) }

const tenAndOne = `data: {"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":1}}` + "\n\n"

var callsPost = callPart(`"index":0,"id":"a","function":{"name":"post","arguments":"{}"}`) + tenAndOne + ending("tool_calls")

func TestCallsInEveryServersShape(t *testing.T) {
	for shape, answer := range map[string]string{
		"in pieces": callPart(`"index":0,"id":"a","function":{"name":"post","arguments":"{\"n\""}`) + callPart(`"index":1,"id":"b","function":{"name":"post"}`) +
			callPart(`"index":0,"function":{"arguments":":1}"}`) + callPart(`"index":1,"function":{"arguments":"{\"n\":2}"}`) + ending("tool_calls"),
		"one index, and the reason stop": callPart(`"index":0,"id":"a","function":{"name":"post","arguments":"{\"n\":1}"}`) +
			callPart(`"index":0,"id":"b","function":{"name":"post","arguments":"{\"n\":2}"}`) + ending("stop"),
		"no index, no id, and objects": callPart(`"function":{"name":"post","arguments":{"n":1}}`) + callPart(`"function":{"name":"post","arguments":{"n":2}}`) + ending("stop"),
		"not streamed": `{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[` +
			`{"id":"a","function":{"name":"post","arguments":"{\"n\":1}"}},{"id":"b","function":{"name":"post","arguments":"{\"n\":2}"}}]}}]}`,
	} {
		b := &toolBench{answers: []string{answer, hi + ending("stop")}}
		if reply, err := b.answer(t); reply.Text != "hi" || err != nil || !slices.Equal(b.calls, []string{`post{"n":1}`, `post{"n":2}`}) {
			t.Fatalf("%s: got %q, %v after the calls %q", shape, reply.Text, err, b.calls)
		}
		sent := gjson.Get(b.requests[1], "messages")
		ids, answered := sent.Get("1.tool_calls.#.id"), sent.Get(`#(role=="tool")#.tool_call_id`)
		if ids.Raw != answered.Raw || ids.Get("0").Str == ids.Get("1").Str || sent.Get("3.content").Str != "Posted." {
			t.Errorf("%s: the second request has %s", shape, sent)
		}
	}
}

func TestBrokenArgumentsAreAnsweredAndNotSentBack(t *testing.T) {
	b := &toolBench{answers: []string{delta(`"content":"I will post."`) + callPart(`"id":"a","function":{"name":"post","arguments":"{\"n"}`) + ending("tool_calls"), ending("stop")}}
	reply, err := b.answer(t)
	got := gjson.Get(b.requests[1], "[messages.1.tool_calls.0.function.arguments,messages.2.content]").Raw
	if got != `["{}","Error: no JSON"]` || reply.Text != "I will post." || err != nil {
		t.Errorf("got %q, %v after sending %s", reply.Text, err, got)
	}
}

func TestRoundsAreBoundedAndAllCounted(t *testing.T) {
	b := &toolBench{answers: []string{callsPost}}
	reply, err := b.answer(t)
	if !errors.Is(err, errRounds) || len(b.calls) != maxRounds || reply.Usage.Tokens() != 11*(maxRounds+1) {
		t.Errorf("got %v after %d calls and %d tokens", err, len(b.calls), reply.Usage.Tokens())
	}
	if choice := gjson.Get(b.requests[maxRounds], "tool_choice").Str; choice != "none" {
		t.Errorf("the last request has the tool_choice %q", choice)
	}
}

func TestALimitStopsTheRounds(t *testing.T) {
	errLimit := errors.New("at the limit")
	b := &toolBench{answers: []string{callsPost}, proceed: func(sofar adapters.Usage) error {
		if sofar.Tokens() >= 22 {
			return errLimit
		}
		return nil
	}}
	if reply, err := b.answer(t); !errors.Is(err, errLimit) || len(b.requests) != 2 || reply.Usage.Tokens() != 22 {
		t.Errorf("got %v after %d requests and %d tokens", err, len(b.requests), reply.Usage.Tokens())
	}
}

func TestCallsThatAreCutShortOrTooManyAreNotRun(t *testing.T) {
	var many strings.Builder
	for i := range maxCalls + 1 {
		many.WriteString(callPart(fmt.Sprintf(`"index":%d,"function":{"name":"post","arguments":"{}"}`, i)))
	}
	for want, answer := range map[string]string{
		"token limit":   callPart(`"id":"a","function":{"name":"post","arguments":"{}"}`) + ending("length"),
		"tools at once": many.String() + ending("tool_calls"),
	} {
		b := &toolBench{answers: []string{answer}}
		if _, err := b.answer(t); !strings.Contains(fmt.Sprint(err), want) || len(b.calls) > 0 {
			t.Errorf("got %v after the calls %q, want %q", err, b.calls, want)
		}
	}
}

func TestAServerWithoutToolsGivesTheRemedy(t *testing.T) {
	for said, isAboutTools := range map[string]bool{
		"registry.ollama.ai/library/gemma3:latest does not support tools":                        true,
		"tools param requires --jinja flag":                                                      true,
		`"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`: true,
		"No endpoints found that support tool use.":                                              true,
		"Unrecognized request argument supplied: tools":                                          true,
		"max_tokens is too large":                                                                false,
	} {
		turn := hello
		turn.Tools = new(toolBench)
		address := serve(t, respond(http.StatusBadRequest, js, fmt.Sprintf(`{"error":{"message":%q}}`, said)))
		if _, err := New(Config{URL: address}).Answer(t.Context(), turn, adapters.Discard{}); strings.Contains(fmt.Sprint(err), "AGENT_TOOLS=none") != isAboutTools {
			t.Errorf("%s: got %v", said, err)
		}
	}
}
