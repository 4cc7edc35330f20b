package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	openai "github.com/sashabaranov/go-openai"

	"postern/internal/chat"
	"postern/internal/toolbox"
)

// CallTool calls a tool as an actor, whose profile needs AGENT_TOOLS. arguments is a JSON object.
// To call one within a turn, use [Turn.CallTool].
func (r *Rig) CallTool(a chat.Actor, name, arguments string) (string, error) {
	r.t.Helper()
	return TryCallAs(r, a, toolbox.CallMethod, toolbox.Request{Name: name, Arguments: json.RawMessage(arguments)})
}

// CallTool has the model call a tool, and returns what the model is told, which starts with
// "Error: " after a refusal. The profile needs AGENT_TOOLS. The turn goes on in Postern's
// next request, which counts as no new turn, and t.Context and t.Body become that request's.
//
//	r.Agents.Answer("bob", func(t harness.Turn) string {
//		return "I read: " + t.CallTool("read_messages", `{"channel": "general"}`)
//	})
//
// If Postern has ended the turn instead, CallTool returns "" at the end of the test.
func (t *Turn) CallTool(name, arguments string) string {
	next := t.agents.awaitRound(t.ID)
	chunk, _ := json.Marshal(openai.ChatCompletionStreamResponse{Choices: []openai.ChatCompletionStreamChoice{{
		Delta:        openai.ChatCompletionStreamChoiceDelta{ToolCalls: []openai.ToolCall{{ID: "call", Function: openai.FunctionCall{Name: name, Arguments: arguments}}}},
		FinishReason: openai.FinishReasonToolCalls,
	}}})
	t.Response.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(t.Response, "data: %s\n\ndata: [DONE]\n\n", chunk)
	_ = http.NewResponseController(t.Response).Flush() // Postern may have hung up.
	select {
	case round := <-next:
		t.Context, t.Body, t.rounds.ResponseWriter = round.Context, round.Body, round.Response
		context.AfterFunc(t.rounds.ctx, round.end)
		return round.New
	case <-t.agents.closed:
		return ""
	}
}

// rounds is the Response of a turn: that of its newest request.
type rounds struct {
	http.ResponseWriter
	ctx context.Context // Ends when the turn's Agent has answered.
}

func (r *rounds) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// A round is a request that brings a tool's result. Its response stays open until end is called.
type round struct {
	Turn
	end func()
}

// awaitRound returns the channel that gets a turn's next request.
func (a *Agents) awaitRound(turn string) <-chan round {
	next := make(chan round)
	a.waiting.Store(turn, next)
	return next
}

// continueTurn hands a request with a tool's result to the Agent that called the tool, and returns when that has answered.
func (a *Agents) continueTurn(turn Turn) {
	if next, ok := a.waiting.LoadAndDelete(turn.ID); ok {
		ended := make(chan struct{})
		select {
		case next.(chan round) <- round{turn, func() { close(ended) }}:
			<-ended // Until then the Agent may write to this request's response.
		case <-a.closed:
		}
	}
}
