package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	openai "github.com/sashabaranov/go-openai"
)

// Agents is an OpenAI-compatible server with one model for each profile. A profile
// stays silent until Answer gives it an Agent.
type Agents struct {
	server  *httptest.Server
	closed  chan struct{} // Closed at the end of the test.
	waiting sync.Map      // Has a chan round for each turn that waits for a tool's result.

	mu     sync.Mutex
	models map[string]Agent
	turns  []Turn
}

// An Agent returns the reply to a turn.
type Agent func(Turn) string

// A Turn is one request for a reply.
type Turn struct {
	ID      string
	Profile string
	Number  int    // Counts the profile's turns from 0.
	Prompt  string // All of the request's messages.
	New     string // The last of the messages.
	Body    []byte // The request as it was sent.
	Header  http.Header
	// Context ends when Postern hangs up.
	Context context.Context
	// Response is for an Agent that answers by hand, and then returns Handled.
	Response http.ResponseWriter

	agents *Agents
	rounds *rounds
}

// Handled is the reply of an Agent that has written the response itself.
const Handled = "\x00"

// Say returns an Agent that gives the replies in order, and then stays silent.
func Say(replies ...string) Agent {
	return func(t Turn) string {
		if t.Number < len(replies) {
			return replies[t.Number]
		}
		return "NO_REPLY"
	}
}

// Hang returns an Agent that works until Postern hangs up, and then replies
// too late. It sends each turn on the channel as the turn begins.
func Hang() (Agent, <-chan Turn) {
	began := make(chan Turn, 100)
	return func(t Turn) string {
		began <- t
		<-t.Context.Done()
		return "late output"
	}, began
}

func newAgents(t testing.TB) *Agents {
	a := &Agents{models: make(map[string]Agent), closed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", a.complete)
	mux.HandleFunc("GET /v1/models", a.list)
	a.server = httptest.NewServer(mux)
	t.Cleanup(func() {
		close(a.closed)
		a.server.CloseClientConnections()
		a.server.Close()
	})
	return a
}

// URL is the value for AGENT_URL.
func (a *Agents) URL() string { return a.server.URL + "/v1" }

// Answer sets what answers for a profile from now on. With nil, its model is not served.
func (a *Agents) Answer(profile string, agent Agent) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.models[profile] = agent; agent == nil {
		delete(a.models, profile)
	}
}

// Turns returns the turns begun so far: a profile's or, for "", everyone's.
func (a *Agents) Turns(profile string) []Turn {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.turns), func(t Turn) bool { return profile != "" && t.Profile != profile })
}

// Woken returns the profile of each turn begun so far, in order.
func (a *Agents) Woken() (profiles []string) {
	for _, t := range a.Turns("") {
		profiles = append(profiles, t.Profile)
	}
	return profiles
}

func (a *Agents) list(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var list openai.ModelsList
	for id := range a.models {
		list.Models = append(list.Models, openai.Model{ID: id})
	}
	_ = json.NewEncoder(w).Encode(list)
}

func (a *Agents) complete(w http.ResponseWriter, r *http.Request) {
	var request openai.ChatCompletionRequest
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	turn := Turn{ID: r.Header.Get("X-Postern-Turn"), Profile: request.Model, Body: body, Header: r.Header, Context: r.Context(), Response: w}
	for _, m := range request.Messages {
		turn.New = m.Content
		for _, part := range m.MultiContent {
			if turn.New += part.Text; part.ImageURL != nil {
				turn.New += "\n" + part.ImageURL.URL
			}
		}
		turn.Prompt += turn.New + "\n"
	}
	if n := len(request.Messages); n > 0 && request.Messages[n-1].Role == openai.ChatMessageRoleTool {
		a.continueTurn(turn)
		return
	}
	answering, answered := context.WithCancel(context.Background())
	defer answered()
	turn.agents, turn.rounds = a, &rounds{w, answering}
	turn.Response = turn.rounds
	agent := a.begin(&turn)
	if agent == nil {
		http.Error(w, `{"error": {"message": "model not found", "code": "model_not_found"}}`, http.StatusNotFound)
	} else if reply := agent(turn); reply != Handled {
		turn.Stream(reply, openai.FinishReasonStop)
		fmt.Fprint(turn.Response, "data: [DONE]\n\n")
	}
}

// begin records a turn, and returns its agent. A probe has no ID and is no turn.
func (a *Agents) begin(turn *Turn) Agent {
	a.mu.Lock()
	defer a.mu.Unlock()
	agent := a.models[turn.Profile]
	if turn.ID == "" && agent != nil {
		return Say("ok")
	}
	for _, t := range a.turns {
		if t.Profile == turn.Profile {
			turn.Number++
		}
	}
	if turn.ID != "" {
		a.turns = append(a.turns, *turn)
	}
	return agent
}

// Stream sends a piece of the reply at once. Only the last has a reason to finish.
func (t Turn) Stream(text string, finish openai.FinishReason) {
	chunk, _ := json.Marshal(openai.ChatCompletionStreamResponse{Choices: []openai.ChatCompletionStreamChoice{
		{Delta: openai.ChatCompletionStreamChoiceDelta{Content: text}, FinishReason: finish},
	}})
	t.Response.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(t.Response, "data: %s\n\n", chunk)
	_ = http.NewResponseController(t.Response).Flush() // Postern may have hung up.
}

// Busy makes a profile work until it is stopped, and returns its turn once that runs.
func (r *Rig) Busy(profile, channel string) Turn {
	r.t.Helper()
	hang, began := Hang()
	r.Agents.Answer(profile, hang)
	r.Discord.Post(r.You, channel, "@"+profile+" work hard")
	turn := Await(r.t, "the turn to begin", began)
	r.Agents.Answer(profile, Say())
	return turn
}

// Refuse returns an Agent that answers every turn with an HTTP status.
func Refuse(status int) Agent {
	return func(t Turn) string {
		http.Error(t.Response, `{"error": {"message": "no"}}`, status)
		return Handled
	}
}

// Work returns an Agent that passes on something new in every turn, for so many turns.
func Work(to string, turns int) Agent {
	return func(t Turn) string {
		if t.Number >= turns {
			return "NO_REPLY"
		}
		n := t.Number*7 + len(t.Profile)
		return fmt.Sprintf("%s I migrated table orders_%s%d: %d rows copied and %d rejected. Take the next one.", to, t.Profile, n, 1000+n*37, n)
	}
}

// Dictate makes a profile stream each piece that is sent on the channel, and finish when it is closed.
func (r *Rig) Dictate(profile string) chan<- string {
	pieces := make(chan string, 10)
	r.Agents.Answer(profile, func(turn Turn) string {
		for {
			select {
			case piece, ok := <-pieces:
				if !ok {
					return ""
				}
				turn.Stream(piece, "")
			case <-turn.Context.Done():
				return "late output"
			}
		}
	})
	return pieces
}
