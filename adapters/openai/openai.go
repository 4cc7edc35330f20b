// Package openai is the adapter for servers that speak OpenAI's chat
// completions API, such as Ollama, llama.cpp, vLLM and Hermes Agent.
//
// It takes its wire types from go-openai, but not the client, whose stream
// reader has no bound on a line and loses an error that follows a keep-alive
// comment, and which refuses a model named "ada" without asking the server.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	goopenai "github.com/sashabaranov/go-openai"

	"postern/adapters"
	"postern/internal/secret"
)

const (
	connectTimeout = 5 * time.Second
	// drainTimeout is the longest that a finished reply waits for the server
	// to end its response, which is what lets the connection be used again.
	drainTimeout = 100 * time.Millisecond
)

// client is shared, so that connections outlast turns and reloads. Only
// connecting is timed: a slow model may be silent for as long as its turn lasts.
var client = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		DisableCompression:  true,
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
	},
	// A redirect would take the key and the conversation to a place that the
	// operator did not name.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Config says which server and model to ask.
type Config struct {
	URL    string // What comes before /chat/completions; it usually ends in /v1.
	Model  string
	APIKey secret.Value // If empty, none is sent.
	// Headers go with every request, in place of any of the same name.
	Headers map[string]secret.Value
	// SessionHeader, if set, names a header that carries Turn.Conversation.
	SessionHeader string
}

// New returns an agent that asks the server for one completion in each turn, and for
// another after each that calls tools. It is an adapters.Checker.
func New(config Config) adapters.Agent {
	a := &agent{Config: config}
	if base, err := url.Parse(config.URL); err == nil && base.Host != "" {
		a.base, a.load = base, loadOf(base.Host)
	}
	return a
}

type agent struct {
	Config
	base *url.URL // Nil if the URL is malformed.
	// noUsage is set once the server has refused to be asked for usage.
	noUsage atomic.Bool
	load    *load
	verdict verdict
}

var errBadURL = errors.New("AGENT_URL is not a URL; write it like http://127.0.0.1:11434/v1")

func (a *agent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	if a.base == nil {
		return adapters.Reply{}, errBadURL
	}
	a.load.turns.Add(1)
	defer a.load.turns.Add(-1)
	request := goopenai.ChatCompletionRequest{Messages: messages(turn), Tools: functions(turn.Tools)}
	c, err := a.complete(ctx, turn, request, out)
	var notes []string
	if c.text == "" && slices.ContainsFunc(request.Messages, hasImages) && mayBeAboutImages(err) && !exceedsContext(err) {
		request.Messages = withoutImages(request.Messages)
		notes = []string{"The model refused the images, so it was given only their links."}
		first := c.usage
		c, err = a.complete(ctx, turn, request, out)
		c.usage = first.Plus(c.usage)
	}
	switch {
	case turn.Tools == nil:
	case err != nil:
		err = a.explainTools(err)
	default:
		c, err = a.useTools(ctx, turn, request, c, out)
	}
	if err == nil {
		a.verdict.set(nil)
		c.text, err = c.reply()
	} else if ctx.Err() == nil {
		a.verdict.forget()
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return adapters.Reply{Usage: c.usage}, a.explainSize(err)
	}
	return adapters.Reply{Text: c.text, Notes: notes, Usage: c.usage}, nil
}

// complete asks for a streamed completion, with its usage if the server allows.
func (a *agent) complete(ctx context.Context, turn adapters.Turn, request goopenai.ChatCompletionRequest, out adapters.Output) (completion, error) {
	request.Model, request.Stream = a.Model, true
	post := func() (completion, error) { return a.post(ctx, turn, request, out) }
	if !a.noUsage.Load() {
		request.StreamOptions = &goopenai.StreamOptions{IncludeUsage: true}
		c, err := retryWhileBusy(ctx, post)
		if !rejectsField(err, "stream_options", "include_usage") {
			return c, err
		}
	}
	request.StreamOptions = nil
	c, err := retryWhileBusy(ctx, post)
	if err == nil { // Only a success proves it, since some servers quote the whole request in any error.
		a.noUsage.Store(true)
	}
	return c, err
}

func (a *agent) post(ctx context.Context, turn adapters.Turn, request goopenai.ChatCompletionRequest, out adapters.Output) (completion, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	body, err := json.Marshal(request)
	if err != nil {
		return completion{}, fmt.Errorf("encode the request: %w", err)
	}
	var used tally
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(w httptrace.WroteRequestInfo) { sent.Store(w.Err == nil) }}
	response, err := a.send(httptrace.WithClientTrace(ctx, trace), http.MethodPost, "chat/completions", turn, body)
	if err != nil && sent.Load() { // The model may be at work, since some servers send no headers before its first word.
		return completion{usage: used.usage(request, err)}, err
	} else if err != nil {
		return completion{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return completion{}, a.statusError(response)
	}

	r := &reader{agent: a, out: out, progress: turn.Progress, tally: &used}
	c, err := r.read(ctx, response, cancel)
	c.usage = used.usage(request, err)
	if err == nil {
		defer time.AfterFunc(drainTimeout, cancel).Stop()
		_, _ = io.Copy(io.Discard, response.Body) // Failing costs only the connection.
	}
	return c, err
}

// send makes a request for a turn, or a probe if the turn is empty.
func (a *agent) send(ctx context.Context, method, path string, turn adapters.Turn, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, a.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, a.connectError(err)
	}
	request.Header = a.header(turn)
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := client.Do(request)
	if err != nil {
		return nil, connectionError{a.connectError(err)}
	}
	return response, nil
}

func (a *agent) header(turn adapters.Turn) http.Header {
	header := http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"text/event-stream, application/json"},
		"User-Agent":   {"postern"},
	}
	if a.APIKey != "" {
		header.Set("Authorization", "Bearer "+a.APIKey.Reveal())
	}
	for name, value := range a.Headers {
		header.Set(name, value.Reveal())
	}
	if turn.ID != "" {
		header.Set("X-Postern-Turn", turn.ID)
	}
	if a.SessionHeader != "" && turn.Conversation != "" {
		header.Set(a.SessionHeader, turn.Conversation)
	}
	return header
}
