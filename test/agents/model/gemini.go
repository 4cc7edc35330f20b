//go:build agents

package model

import (
	"encoding/json"
	"net/http"
)

// A geminiRequest is a call of Gemini's streamGenerateContent.
type geminiRequest struct {
	Tools    []struct{ FunctionDeclarations []namedTool }
	Contents []geminiContent
}

type geminiResponse struct {
	Candidates []geminiCandidate `json:"candidates"`
	Usage      geminiUsage       `json:"usageMetadata"`
}

type geminiCandidate struct {
	Content      geminiContent `json:"content"`
	FinishReason string        `json:"finishReason"`
}

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text   string          `json:"text,omitempty"`
	Call   *geminiFunction `json:"functionCall,omitempty"`
	Result *geminiFunction `json:"functionResponse,omitempty"`
}

type geminiFunction struct {
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Response json.RawMessage `json:"response,omitempty"`
}

type geminiUsage struct {
	Input  int `json:"promptTokenCount"`
	Cached int `json:"cachedContentTokenCount,omitempty"`
	Output int `json:"candidatesTokenCount"`
	Total  int `json:"totalTokenCount"`
}

func (r geminiRequest) tools() (list []string) {
	for _, group := range r.Tools {
		list = append(list, names(group.FunctionDeclarations)...)
	}
	return list
}

func (r geminiRequest) lastResult() (result json.RawMessage) {
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if part.Result != nil {
				result = part.Result.Response
			}
		}
	}
	return result
}

func (geminiRequest) answer(w http.ResponseWriter, a answer) {
	part := geminiPart{Text: a.text}
	if a.tool != "" {
		part.Call = &geminiFunction{Name: a.tool, Args: a.input}
	}
	send(w, "", geminiResponse{
		Candidates: []geminiCandidate{{Content: geminiContent{Role: "model", Parts: []geminiPart{part}}, FinishReason: "STOP"}},
		Usage:      geminiUsage{Input: InputTokens, Cached: a.cached, Output: OutputTokens, Total: InputTokens + OutputTokens},
	})
}
