package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"postern/adapters"
)

const (
	// maxRounds bounds the completions of one turn that call tools. One more must then answer.
	maxRounds = 10
	// maxCalls bounds the calls in one completion.
	maxCalls = 20

	lastRoundNotice = "\n\n(This turn has no tool calls left. Answer in text now.)"
)

var (
	errRounds = fmt.Errorf("the model was still calling tools after %d rounds; ask for less at once, or name fewer in AGENT_TOOLS", maxRounds)
	errCalls  = fmt.Errorf("the model called more than %d tools at once, and none was run; ask for less at once", maxCalls)
)

// functions describes a turn's tools, if it has any.
func functions(tools adapters.Tools) (list []goopenai.Tool) {
	if tools == nil {
		return nil
	}
	for _, t := range tools.List() {
		list = append(list, goopenai.Tool{
			Type: goopenai.ToolTypeFunction, Function: &goopenai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Schema},
		})
	}
	return list
}

// A toolCall is a call, or the part of one that a chunk brings.
type toolCall struct {
	index               int64
	id, name, arguments string
}

func parseToolCalls(list gjson.Result) (calls []toolCall) {
	for i, c := range list.Array() {
		call := toolCall{index: int64(i), id: c.Get("id").Str, name: c.Get("function.name").Str, arguments: c.Get("function.arguments").String()}
		if index := c.Get("index"); index.Exists() {
			call.index = index.Int()
		}
		calls = append(calls, call)
	}
	return calls
}

// addCalls joins the parts of calls. Some servers give every call the index 0, so a new id also begins a new call.
func (c *completion) addCalls(parts []toolCall) {
	for _, part := range parts {
		at := -1
		for i, call := range c.calls {
			if call.index == part.index && (part.id == "" || part.id == call.id) {
				at = i
			}
		}
		if at < 0 || part.id == "" && part.name != "" && json.Valid([]byte(c.calls[at].arguments)) {
			c.calls = append(c.calls, part)
			continue
		}
		c.calls[at].name = cmp.Or(c.calls[at].name, part.name)
		c.calls[at].arguments += part.arguments
	}
}

// callsTools reports whether a completion waits for the results of its calls. Not
// every server says so in its reason. A call that was cut short is not run.
func (c completion) callsTools() bool {
	return len(c.calls) > 0 && c.reason != goopenai.FinishReasonLength && c.reason != goopenai.FinishReasonContentFilter
}

// useTools runs the calls of c and asks again, until the model answers. It returns that
// answer with the usage of all rounds. What the model wrote beside its calls is the
// answer only if nothing follows, as when it says "I'll ask Bob" and has no more to add.
func (a *agent) useTools(ctx context.Context, turn adapters.Turn, request goopenai.ChatCompletionRequest, c completion, out adapters.Output) (_ completion, err error) {
	for round := 1; err == nil && c.callsTools(); round++ {
		if round > maxRounds {
			return c, errRounds
		}
		request.Messages = slices.Concat(request.Messages, runCalls(ctx, turn.Tools, c, round, out))
		if round == maxRounds {
			request.Messages[len(request.Messages)-1].Content += lastRoundNotice
			request.ToolChoice = "none"
		}
		if err = context.Cause(ctx); err == nil && turn.Proceed != nil {
			err = turn.Proceed(c.usage)
		}
		if err != nil {
			break
		}
		before := c
		c, err = a.complete(ctx, turn, request, out)
		c.usage, c.earlier = before.usage.Plus(c.usage), cmp.Or(before.text, before.earlier)
	}
	return c, err
}

// runCalls returns the model's message, and then one with the result of each of its calls.
func runCalls(ctx context.Context, tools adapters.Tools, c completion, round int, out adapters.Output) []goopenai.ChatCompletionMessage {
	list := []goopenai.ChatCompletionMessage{{Role: goopenai.ChatMessageRoleAssistant, Content: c.text}}
	if c.text != "" {
		out.Draft("\n\n")
	}
	for i, call := range c.calls {
		if ctx.Err() != nil {
			break
		}
		out.Status(call.name)
		result, err := tools.Call(ctx, call.name, json.RawMessage(call.arguments))
		if err != nil {
			result = "Error: " + err.Error()
		}
		if !gjson.Valid(call.arguments) { // Servers parse the arguments of earlier calls, and fail on these.
			call.arguments = "{}"
		}
		id := cmp.Or(call.id, fmt.Sprintf("call%02d%03d", round, i)) // Mistral's templates want nine letters or digits.
		list[0].ToolCalls = append(list[0].ToolCalls, goopenai.ToolCall{
			ID: id, Type: goopenai.ToolTypeFunction, Function: goopenai.FunctionCall{Name: call.name, Arguments: call.arguments},
		})
		list = append(list, goopenai.ChatCompletionMessage{Role: goopenai.ChatMessageRoleTool, ToolCallID: id, Content: cmp.Or(result, "Done.")})
	}
	return list
}

// aboutTools matches how Ollama, llama.cpp, vLLM and OpenRouter say that a model takes no tools.
var aboutTools = regexp.MustCompile(`(?i)(support|unknown|unrecognized|unexpected)\w*\W.{0,40}\btools?\b|\btools?(_choice)?\b.{0,40}(not supported|unsupported|requires|not permitted)`)

// explainTools names the remedy if err is a server's refusal of the tools in a request.
func (a *agent) explainTools(err error) error {
	if e, ok := errors.AsType[*serverError](err); ok {
		if said := errorMessage([]byte(e.body)); aboutTools.MatchString(said) {
			return a.failure("takes no tools with this model", said, "set AGENT_TOOLS=none, or turn on tool calling in the server and use a model that has it")
		}
	}
	return err
}
