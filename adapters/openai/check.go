package openai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	goopenai "github.com/sashabaranov/go-openai"

	"postern/adapters"
)

const (
	checkTimeout = 30 * time.Second
	// A list this long is a provider's catalogue, which leaves out aliases and deployments.
	catalogueLength = 50
)

// Check asks for the list of models. If that settles nothing, it asks for one token.
func (a *agent) Check(ctx context.Context) error {
	if a.base == nil {
		return errBadURL
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := a.check(ctx)
	switch cause := context.Cause(ctx); {
	case err == nil || cause == nil:
		return err
	case errors.Is(cause, context.DeadlineExceeded):
		return a.failure("timed out", "", "check its load and its log")
	default:
		return cause
	}
}

func (a *agent) check(ctx context.Context) error {
	listed, complete, err := a.models(ctx)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(listed, func(id string) bool { return sameModel(id, a.Model) }):
		return nil
	case complete && !slices.ContainsFunc(listed, func(id string) bool { return mayServe(id, a.Model) }):
		return a.unknownModel("it lists " + strings.Join(listed, ", "))
	}
	return a.probe(ctx)
}

// models returns the ids that the server lists, and whether the list seems complete.
func (a *agent) models(ctx context.Context) (ids []string, complete bool, err error) {
	response, err := a.send(ctx, http.MethodGet, "models", adapters.Turn{}, nil)
	if err != nil {
		return nil, false, err
	}
	defer response.Body.Close()
	var list struct {
		Data    []struct{ ID string }
		HasMore bool `json:"has_more"`
	}
	// Even a 401 settles nothing: a key may be allowed to complete but not to list.
	readable := response.StatusCode == http.StatusOK && json.NewDecoder(io.LimitReader(response.Body, maxChunk)).Decode(&list) == nil
	for _, model := range list.Data {
		ids = append(ids, model.ID)
	}
	return ids, readable && !list.HasMore && len(ids) > 0 && len(ids) < catalogueLength, nil
}

// sameModel reports whether id is model as a server writes it: Ollama adds
// ":latest", Gemini "models/", and llama.cpp lists the path of a file.
func sameModel(id, model string) bool {
	bare := func(name string) string { return strings.TrimSuffix(strings.TrimPrefix(name, "models/"), ":latest") }
	if isFile(id) {
		file := path.Base(id)
		return model == id || model == file || model+path.Ext(file) == file
	}
	return bare(id) == bare(model)
}

// mayServe reports whether a server that lists id might answer to model too:
// llama.cpp answers to any name, a proxy lists patterns, and many take a short
// name for a dated one, or a variant after a colon.
func mayServe(id, model string) bool {
	return isFile(id) || strings.Contains(id, "*") ||
		strings.Contains(strings.ToLower(id), baseName(model)) || strings.Contains(strings.ToLower(model), baseName(id))
}

func isFile(id string) bool { return strings.EqualFold(path.Ext(id), ".gguf") }

func baseName(name string) string {
	name, _, _ = strings.Cut(path.Base(strings.ToLower(name)), ":")
	return strings.TrimSuffix(name, "-latest")
}

func (a *agent) probe(ctx context.Context) error {
	request := goopenai.ChatCompletionRequest{
		Messages:  []goopenai.ChatCompletionMessage{{Role: goopenai.ChatMessageRoleUser, Content: "Say OK."}},
		MaxTokens: 1, // Most servers know only the old name.
	}
	_, err := a.complete(ctx, adapters.Turn{}, request, adapters.Discard{})
	if rejectsField(err, "max_completion_tokens") {
		request = goopenai.ChatCompletionRequest{Messages: request.Messages, MaxCompletionTokens: 1}
		_, err = a.complete(ctx, adapters.Turn{}, request, adapters.Discard{})
	}
	return err
}

func (a *agent) unknownModel(serverText string) error {
	return a.failure(fmt.Sprintf("does not serve the model %q", a.Model), serverText, "correct AGENT_MODEL")
}
