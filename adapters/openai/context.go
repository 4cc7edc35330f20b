package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"postern/adapters"
)

// These match the body of an error, in lower case. No status or code for the
// refusal is common to all servers, and some send it under status 200 or 500.
var (
	saysTooLong = anyOf(
		`exceed\w*[ _][a-z_' ]{0,40}context`,                 // llama.cpp, Ollama, OpenAI.
		`context[ _](length|size|window)[a-z_ ]{0,20}exceed`, // OpenAI, LM Studio.
		`max(imum)?[ _](context|model|prompt)[ _]len`,        // OpenAI, OpenRouter, vLLM, xAI, Mistral.
		`(greater|longer|larger) than [a-z' ]{0,20}context`,  // LM Studio.
		`context length (of|is) only`,                        // LM Studio, vLLM.
		`(prompt|input) (is )?too long`,                      // Anthropic, Bedrock.
		`input token count.{0,20} exceeds`,                   // Gemini.
		`reduce the length of the (messages|prompt|input)`,
	)
	statedLimit = anyOf(
		`n_ctx\W+(\d+)`,
		`(?:context|model|prompt) (?:length|size|window) (?:is |of |\()(?:only )?(\d+)`,
		`tokens > (\d+) maximum`,
		`tokens allowed \(?(\d+)`,
	)
	statedTokens = anyOf(
		`(?:n_prompt_tokens|n_keep)\W+(\d+)`,
		`(?:resulted in|requested(?: about)?|request has|contains|keep the first|too long:) ([1-9]\d*) (?:input )?tokens`,
		`(?:token count|prompt|input length) \((?:length )?(\d+)`,
	)
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// exceedsContext reports whether the server says that the prompt has too many tokens for its model.
func exceedsContext(err error) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && e.status != http.StatusTooManyRequests && saysTooLong.MatchString(e.body)
}

// explainSize returns the refusal of a prompt for its size as an *adapters.TooLargeError, and any other error as it is.
func (a *agent) explainSize(err error) error {
	e, ok := errors.AsType[*serverError](err)
	if !ok || e.status != http.StatusRequestEntityTooLarge && !exceedsContext(err) {
		return err
	}
	body := strings.ReplaceAll(e.body, `\u003e`, ">")
	refusal := &adapters.TooLargeError{Limit: firstNumber(statedLimit, body), Tokens: firstNumber(statedTokens, body)}
	cause := "refused the prompt as too long"
	if refusal.Limit > 0 {
		cause += fmt.Sprintf(" for its context of %d tokens", refusal.Limit)
	}
	refusal.Err = fmt.Errorf("the server at %s %s", a.base.Host, cause)
	return refusal
}

// firstNumber returns the number that a pattern captures, or 0.
func firstNumber(pattern *regexp.Regexp, text string) int64 {
	groups := pattern.FindStringSubmatch(text)
	if groups == nil {
		return 0
	}
	n, err := strconv.ParseInt(cmp.Or(groups[1:]...), 10, 32)
	if err != nil {
		return 0
	}
	return n
}

// ContextSize asks the server how many tokens its model takes, and returns 0 if it does not
// say. cuts is set for Ollama, which shortens a longer prompt in place of refusing it.
func (a *agent) ContextSize(ctx context.Context) (tokens int64, cuts bool) {
	if a.base == nil {
		return 0, false
	}
	listed := a.fetch(ctx, http.MethodGet, "models", nil).Get("data").Array()
	for _, model := range listed {
		if id := model.Get("id").Str; sameModel(id, a.Model) || len(listed) == 1 && isFile(id) {
			// As llama.cpp, vLLM and OpenRouter name it.
			tokens = cmp.Or(tokens, model.Get("meta.n_ctx").Int(), model.Get("max_model_len").Int(), model.Get("context_length").Int())
		}
	}
	if tokens > 0 {
		return tokens, false
	}
	return a.ollamaContext(ctx)
}

var numCtx = regexp.MustCompile(`(?m)^num_ctx\s+(\d+)`)

// ollamaContext returns the context that the model is loaded with, or else the one that its Modelfile sets.
func (a *agent) ollamaContext(ctx context.Context) (tokens int64, isOllama bool) {
	loaded := a.fetch(ctx, http.MethodGet, "../api/ps", nil).Get("models")
	if !loaded.IsArray() {
		return 0, false
	}
	for _, model := range loaded.Array() {
		if n := model.Get("context_length").Int(); n > 0 && sameModel(model.Get("name").Str, a.Model) {
			return n, true
		}
	}
	request, _ := json.Marshal(map[string]string{"model": a.Model}) // Strings always encode.
	return firstNumber(numCtx, a.fetch(ctx, http.MethodPost, "../api/show", request).Get("parameters").Str), true
}

// fetch returns the server's answer, which is empty after any failure.
func (a *agent) fetch(ctx context.Context, method, path string, body []byte) gjson.Result {
	response, err := a.send(ctx, method, path, adapters.Turn{}, body)
	if err != nil {
		return gjson.Result{}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxChunk))
	if err != nil || response.StatusCode != http.StatusOK || !gjson.ValidBytes(data) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(data)
}
