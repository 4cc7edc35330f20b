//go:build agents

package model

import (
	"encoding/json"
	"net/http"
)

// A messagesRequest is a call of Anthropic's API.
type messagesRequest struct {
	Model    string
	Tools    []namedTool
	Messages []struct{ Content json.RawMessage }
}

type messagesEvent struct {
	Type    string          `json:"type"`
	Index   int             `json:"index"`
	Message messagesMessage `json:"message,omitzero"`
	Block   messagesBlock   `json:"content_block,omitzero"`
	Delta   messagesDelta   `json:"delta,omitzero"`
	Usage   tokenUsage      `json:"usage,omitzero"`
}

type messagesMessage struct {
	ID      string          `json:"id"`
	Type    string          `json:"type"`
	Role    string          `json:"role"`
	Model   string          `json:"model"`
	Content []messagesBlock `json:"content"`
	Usage   tokenUsage      `json:"usage"`
}

type messagesBlock struct {
	Type    string          `json:"type"`
	Text    *string         `json:"text,omitempty"`
	ID      string          `json:"id,omitempty"`
	Name    string          `json:"name,omitempty"`
	Input   json.RawMessage `json:"input,omitempty"`
	Content json.RawMessage `json:"content,omitempty"`
}

type messagesDelta struct {
	Type       string `json:"type,omitempty"`
	Text       string `json:"text,omitempty"`
	JSON       string `json:"partial_json,omitempty"`
	StopReason string `json:"stop_reason,omitempty"`
}

// tokenUsage is the usage of messages and of responses.
type tokenUsage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
	Total  int `json:"total_tokens,omitempty"`
	// A message has what was cached beside its input, and a response as a part of it.
	CacheRead int          `json:"cache_read_input_tokens,omitempty"`
	Details   inputDetails `json:"input_tokens_details,omitzero"`
}

type inputDetails struct {
	Cached int `json:"cached_tokens"`
}

func (r messagesRequest) tools() []string { return names(r.Tools) }

func (r messagesRequest) lastResult() (result json.RawMessage) {
	for _, m := range r.Messages {
		var blocks []messagesBlock
		_ = json.Unmarshal(m.Content, &blocks) // Content that is a string has no blocks.
		for _, b := range blocks {
			if b.Type == "tool_result" {
				result = b.Content
			}
		}
	}
	return result
}

func (r messagesRequest) answer(w http.ResponseWriter, a answer) {
	block, delta, reason := messagesBlock{Type: "text", Text: new("")}, messagesDelta{Type: "text_delta", Text: a.text}, "end_turn"
	if a.tool != "" {
		block = messagesBlock{Type: "tool_use", ID: a.id, Name: a.tool, Input: json.RawMessage("{}")}
		delta, reason = messagesDelta{Type: "input_json_delta", JSON: string(a.input)}, "tool_use"
	}
	start := tokenUsage{Input: InputTokens - a.cached, CacheRead: a.cached}
	end := start
	end.Output = OutputTokens
	for _, e := range []messagesEvent{
		{Type: "message_start", Message: messagesMessage{
			ID: "msg_" + a.id, Type: "message", Role: "assistant", Model: r.Model, Content: []messagesBlock{}, Usage: start,
		}},
		{Type: "content_block_start", Block: block},
		{Type: "content_block_delta", Delta: delta},
		{Type: "content_block_stop"},
		{Type: "message_delta", Delta: messagesDelta{StopReason: reason}, Usage: end},
		{Type: "message_stop"},
	} {
		send(w, e.Type, e)
	}
}
