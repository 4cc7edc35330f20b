package openai

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"postern/adapters"
)

func TestARefusalForSizeIsRecognisedWithItsNumbers(t *testing.T) {
	message := func(text string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, text) }
	for name, c := range map[string]struct {
		status        int
		body          string
		limit, tokens int64
	}{
		"llama.cpp": {400, `{"error":{"code":400,"message":"request (21048 tokens) exceeds the available context size (4096 tokens), try increasing it",` +
			`"type":"exceed_context_size_error","n_prompt_tokens":21048,"n_ctx":4096}}`, 4096, 21048},
		"an older llama.cpp": {500, message("the request exceeds the available context size. try increasing the context size or enable context shift"), 0, 0},
		"Ollama":             {400, `{"error":"the input length exceeds the context length"}`, 0, 0},
		"vLLM":               {400, message("This model's maximum context length is 4096 tokens. However, your request has 5000 input tokens."), 4096, 5000},
		"vLLM's engine":      {400, `{"message":"The decoder prompt (length 5951) is longer than the maximum model length of 4096."}`, 4096, 5951},
		"LM Studio": {400, `{"error":"Trying to keep the first 10136 tokens when context the overflows. ` +
			`However, the model is loaded with context length of only 7866 tokens, which is not enough."}`, 7866, 10136},
		"LM Studio's n_keep":  {400, message("The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 10247 >= n_ctx: 4096)."), 4096, 10247},
		"LM Studio under 200": {200, message("Context size has been exceeded."), 0, 0},
		"OpenAI":              {400, message("This model's maximum context length is 8192 tokens. However, your messages resulted in 8545 tokens."), 8192, 8545},
		"OpenAI's window":     {400, message("Your input exceeds the context window of this model."), 0, 0},
		"OpenAI's code":       {400, `{"error":{"message":"Too much.","code":"context_length_exceeded"}}`, 0, 0},
		"Anthropic":           {400, `{"error":{"message":"prompt is too long: 213462 tokens \u003e 200000 maximum"}}`, 200000, 213462},
		"Gemini":              {400, "[" + message("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).") + "]", 1048575, 1196265},
		"OpenRouter":          {400, message("This endpoint's maximum context length is 32768 tokens. However, you requested about 40100 tokens (40100 of text input)."), 32768, 40100},
		"a proxy":             {413, "<html>413 Request Entity Too Large</html>", 0, 0},
	} {
		_, err := ask(t.Context(), serve(t, respond(c.status, js, c.body)))
		if got, ok := errors.AsType[*adapters.TooLargeError](err); !ok || got.Limit != c.limit || got.Tokens != c.tokens {
			t.Errorf("%s: got %#v, want a refusal of %d tokens for %d", name, err, c.tokens, c.limit)
		}
	}
	for text, status := range map[string]int{
		"context deadline exceeded":                      500,
		"Unknown parameter: temperature":                 400,
		"Rate limit: reduce the length of the messages.": 429,
	} {
		_, err := ask(t.Context(), serve(t, respond(status, js, message(text))))
		if _, ok := errors.AsType[*adapters.TooLargeError](err); ok || err == nil {
			t.Errorf("%q gave %v, want another failure", text, err)
		}
	}
}

func TestContextSizeIsAskedOfTheServer(t *testing.T) {
	for name, c := range map[string]struct {
		answers map[string]string
		tokens  int64
		cuts    bool
	}{
		"llama.cpp":      {map[string]string{"/v1/models": `{"data":[{"id":"m.gguf","meta":{"n_ctx":4096,"n_ctx_train":8192}}]}`}, 4096, false},
		"vLLM":           {map[string]string{"/v1/models": `{"data":[{"id":"other","max_model_len":1},{"id":"ada","max_model_len":8192}]}`}, 8192, false},
		"Ollama":         {map[string]string{"/api/ps": `{"models":[{"name":"ada:latest","context_length":4096}]}`}, 4096, true},
		"its Modelfile":  {map[string]string{"/api/ps": `{"models":[]}`, "/api/show": `{"parameters":"stop \"x\"\nnum_ctx    16384"}`}, 16384, true},
		"nothing loaded": {map[string]string{"/api/ps": `{"models":[]}`}, 0, true},
		"another server": {nil, 0, false},
	} {
		address := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, c.answers[r.URL.Path]) })
		if tokens, cuts := New(Config{URL: address + "/v1", Model: "ada"}).(*agent).ContextSize(t.Context()); tokens != c.tokens || cuts != c.cuts {
			t.Errorf("%s: got %d and %t, want %d and %t", name, tokens, cuts, c.tokens, c.cuts)
		}
	}
}
