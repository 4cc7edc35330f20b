//go:build agents

package model

import (
	"encoding/json"
	"net/http"
)

// A responsesRequest is a call of OpenAI's responses API.
type responsesRequest struct {
	Tools []namedTool
	Input []struct {
		Type   string
		Output json.RawMessage
	}
}

type responsesEvent struct {
	Type     string            `json:"type"`
	Response responsesResponse `json:"response,omitzero"`
	Item     responsesItem     `json:"item,omitzero"`
	ItemID   string            `json:"item_id,omitempty"`
	Delta    string            `json:"delta,omitempty"`
}

type responsesResponse struct {
	ID    string     `json:"id"`
	Usage tokenUsage `json:"usage,omitzero"`
}

type responsesItem struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Role      string          `json:"role,omitempty"`
	Content   []responsesText `json:"content,omitzero"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
}

type responsesText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (r responsesRequest) tools() []string { return names(r.Tools) }

func (r responsesRequest) lastResult() (result json.RawMessage) {
	for _, item := range r.Input {
		if item.Type == "function_call_output" {
			result = item.Output
		}
	}
	return result
}

func (responsesRequest) answer(w http.ResponseWriter, a answer) {
	emit := func(e responsesEvent) { send(w, e.Type, e) }
	emit(responsesEvent{Type: "response.created", Response: responsesResponse{ID: "resp_" + a.id}})
	item := responsesItem{Type: "function_call", ID: "fc_" + a.id, CallID: a.id, Name: a.tool, Arguments: string(a.input)}
	if a.tool == "" {
		item = responsesItem{Type: "message", ID: "msg_" + a.id, Role: "assistant", Content: []responsesText{}}
		emit(responsesEvent{Type: "response.output_item.added", Item: item})
		emit(responsesEvent{Type: "response.output_text.delta", ItemID: item.ID, Delta: a.text})
		item.Content = []responsesText{{Type: "output_text", Text: a.text}}
	}
	emit(responsesEvent{Type: "response.output_item.done", Item: item})
	emit(responsesEvent{Type: "response.completed", Response: responsesResponse{
		ID: "resp_" + a.id, Usage: tokenUsage{Input: InputTokens, Output: OutputTokens, Total: InputTokens + OutputTokens},
	}})
}
