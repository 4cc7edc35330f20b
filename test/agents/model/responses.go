//go:build agents

package model

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// A responsesRequest is a call of OpenAI's responses API.
type responsesRequest struct {
	Tools []responsesTool
	Input []struct {
		Type   string
		Output json.RawMessage
		Tools  []responsesTool // What a ToolSearch has found.
	}
}

// A responsesTool is a function, a namespace of functions, or a tool that has only a type.
type responsesTool struct {
	Type, Name string
	Tools      []namedTool
}

// ToolSearch is the tool by which Codex finds those of MCP servers. They are then named NAMESPACE.NAME.
const ToolSearch = "tool_search"

type responsesEvent struct {
	Type     string            `json:"type"`
	Response responsesResponse `json:"response,omitzero"`
	Item     responsesItem     `json:"item,omitzero"`
	Index    int               `json:"output_index"`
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
	Status    string          `json:"status,omitempty"`
	Role      string          `json:"role,omitempty"`
	Content   []responsesText `json:"content,omitzero"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Namespace string          `json:"namespace,omitempty"`
	Execution string          `json:"execution,omitempty"`
	Arguments any             `json:"arguments,omitempty"` // A string, but an object for a ToolSearch.
}

type responsesText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (r responsesRequest) tools() (list []string) {
	offered := r.Tools
	for _, item := range r.Input {
		if item.Type == "tool_search_output" {
			offered = slices.Concat(offered, item.Tools)
		}
	}
	for _, tool := range offered {
		list = append(list, cmp.Or(tool.Name, tool.Type))
		for _, member := range tool.Tools {
			list = append(list, tool.Name+"."+member.Name)
		}
	}
	return list
}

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
	if namespace, name, ok := strings.Cut(a.tool, "."); ok {
		item.Namespace, item.Name = namespace, name
	} else if a.tool == ToolSearch {
		item = responsesItem{Type: "tool_search_call", ID: "ts_" + a.id, CallID: a.id, Execution: "client", Arguments: a.input}
	}
	if a.tool != "" {
		emit(responsesEvent{Type: "response.output_item.added", Item: item})
	} else {
		item = responsesItem{Type: "message", ID: "msg_" + a.id, Role: "assistant", Content: []responsesText{}}
		emit(responsesEvent{Type: "response.output_item.added", Item: item})
		emit(responsesEvent{Type: "response.output_text.delta", ItemID: item.ID, Delta: a.text})
		item.Content = []responsesText{{Type: "output_text", Text: a.text}}
	}
	item.Status = "completed"
	emit(responsesEvent{Type: "response.output_item.done", Item: item})
	emit(responsesEvent{Type: "response.completed", Response: responsesResponse{
		ID: "resp_" + a.id, Usage: tokenUsage{Input: InputTokens, Output: OutputTokens, Total: InputTokens + OutputTokens, Details: inputDetails{a.cached}},
	}})
}
