//go:build agents

// Package model is a model API on loopback that follows a script, for real
// agents to call. It speaks Anthropic's messages, OpenAI's responses and chat
// completions, and Gemini's generateContent, each in a file of its own.
package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// The usage that every answer reports.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

// A Step is the answer to one call: text, or a call of a tool.
type Step struct {
	Text  string
	Tool  string // The tool's name, as the agent offers it.
	Input any    // The tool's arguments, to be written as JSON.
	// Handler, if set, answers in the model's place. The call does not count as served.
	Handler http.Handler
}

// Say answers with text, which ends the agent's turn.
func Say(text string) Step { return Step{Text: text} }

// Use has the agent use a tool. The agent's next call holds the result.
func Use(tool string, input any) Step { return Step{Tool: tool, Input: input} }

// A Call is one request to the model.
type Call struct {
	Tools  []string // The names of the tools that the agent offered.
	Result string   // The last result of a tool in the conversation, as JSON.
	Body   string
	Header http.Header
}

// isAside reports whether the call is no part of the conversation, such as one for a title.
func (c Call) isAside() bool { return len(c.Tools) == 0 }

// A request is the decoded body of a call, in one API's format.
type request interface {
	tools() []string
	lastResult() json.RawMessage
	answer(w http.ResponseWriter, a answer)
}

// An answer is a step that is ready to send.
type answer struct {
	id         string
	text, tool string
	input      json.RawMessage
	cached     int // How many of InputTokens came from a cache.
	handler    http.Handler
}

// A Server answers each call of a conversation with the next step of its script.
// A call for which there is no step fails the test.
type Server struct {
	URL string
	// Cached is how many of each answer's InputTokens came from a cache. Set it before the first call.
	Cached int

	t      testing.TB
	mu     sync.Mutex
	script []Step
	calls  []Call
	served int
}

// Start starts a server that lasts as long as the test.
func Start(t testing.TB) *Server {
	s, mux := &Server{t: t}, http.NewServeMux()
	mux.Handle("POST /v1/messages", handle[messagesRequest](s))
	mux.Handle("POST /v1/responses", handle[responsesRequest](s))
	mux.Handle("POST /v1/chat/completions", handle[chatRequest](s))
	mux.Handle("POST /v1beta/models/{method}", handle[geminiRequest](s))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Script adds steps to the script.
func (s *Server) Script(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, steps...)
}

// Rescript replaces the steps that are left.
func (s *Server) Rescript(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = steps
}

// Served returns how many calls were answered with tokens, asides included.
func (s *Server) Served() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served
}

// Calls returns the conversation's calls so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), Call.isAside)
}

func handle[R request](s *Server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The agent has hung up.
		}
		var a answer
		var in R
		if err = json.Unmarshal(body, &in); err == nil {
			a, err = s.next(Call{Tools: in.tools(), Result: string(in.lastResult()), Body: string(body), Header: r.Header})
		}
		if err != nil {
			s.t.Errorf("the model, at %s: %v", r.URL.Path, err)
			http.Error(w, err.Error(), http.StatusBadRequest) // No agent retries after this status.
			return
		}
		if a.handler != nil {
			a.handler.ServeHTTP(w, r)
			return
		}
		in.answer(w, a)
	}
}

// next records a call, and takes its answer from the script.
func (s *Server) next(c Call) (a answer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, c)
	a.id, a.cached = fmt.Sprintf("call_%d", len(s.calls)), s.Cached
	switch {
	case c.isAside():
		a.text = "An aside."
		s.served++
		return a, nil
	case len(s.script) == 0:
		return a, fmt.Errorf("a call after the end of the script; the last result of a tool is %s", c.Result)
	}
	step := s.script[0]
	s.script = s.script[1:]
	if step.Tool != "" && !slices.Contains(c.Tools, step.Tool) {
		return a, fmt.Errorf("the script uses the tool %s, but the agent offers %v", step.Tool, c.Tools)
	}
	if a.text, a.tool, a.handler = step.Text, step.Tool, step.Handler; a.handler == nil {
		s.served++
	}
	a.input, err = json.Marshal(step.Input)
	return a, err
}

// send writes one server-sent event. Its name may be empty.
func send(w http.ResponseWriter, name string, event any) {
	data, err := json.Marshal(event)
	if err != nil {
		panic(err)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
}

// A namedTool is a tool's declaration, in every API but chat completions.
type namedTool struct{ Name string }

func names(tools []namedTool) (list []string) {
	for _, tool := range tools {
		list = append(list, tool.Name)
	}
	return list
}
