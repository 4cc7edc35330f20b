//go:build agents

package model

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/sashabaranov/go-openai"
)

// A chatRequest is a call of OpenAI's chat completions.
type chatRequest struct {
	Model    string
	Tools    []struct{ Function namedTool }
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
}

func (r chatRequest) tools() (list []string) {
	for _, tool := range r.Tools {
		list = append(list, tool.Function.Name)
	}
	return list
}

func (r chatRequest) lastResult() (result json.RawMessage) {
	for _, m := range r.Messages {
		if m.Role == openai.ChatMessageRoleTool {
			result = m.Content
		}
	}
	return result
}

func (r chatRequest) answer(w http.ResponseWriter, a answer) {
	choice := openai.ChatCompletionStreamChoice{
		Delta: openai.ChatCompletionStreamChoiceDelta{Role: openai.ChatMessageRoleAssistant, Content: a.text}, FinishReason: openai.FinishReasonStop,
	}
	if a.tool != "" {
		choice.FinishReason = openai.FinishReasonToolCalls
		choice.Delta.ToolCalls = []openai.ToolCall{{
			Index: new(0), ID: a.id, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: a.tool, Arguments: string(a.input)},
		}}
	}
	send(w, "", openai.ChatCompletionStreamResponse{
		ID: a.id, Object: "chat.completion.chunk", Model: r.Model, Choices: []openai.ChatCompletionStreamChoice{choice},
		Usage: &openai.Usage{
			PromptTokens: InputTokens, CompletionTokens: OutputTokens, TotalTokens: InputTokens + OutputTokens,
			PromptTokensDetails: &openai.PromptTokensDetails{CachedTokens: a.cached},
		},
	})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
