package openai

import (
	"cmp"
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

	"postern/adapters"
)

const (
	checkTimeout = 30 * time.Second
	// A list this long is a provider's catalogue, which leaves out aliases and deployments.
	catalogueLength = 50
)

// Check asks for the list of models. If that settles nothing, it probes.
func (a *agent) Check(ctx context.Context) error {
	if a.base == nil {
		return errBadURL
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	pieces := a.load.pieces.Load()
	list, err := a.models(ctx)
	if err == nil {
		err = a.checkModel(ctx, list)
	}
	_, timedOut := errors.AsType[timeoutError](err)
	timedOut = timedOut || errors.Is(ctx.Err(), context.DeadlineExceeded)
	switch {
	case err == nil:
		return nil
	case timedOut && a.load.pieces.Load() != pieces: // It is writing for a turn.
		return nil
	case list.answered() && a.load.turns.Load() > 0 && (timedOut || isBusy(err)): // The probe waits behind a turn.
		a.verdict.forget()
		return nil
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return a.timedOut()
	}
	return cmp.Or(context.Cause(ctx), err)
}

// Recovered implements driver.Rechecker.
func (a *agent) Recovered(ctx context.Context, cause error) bool {
	if _, unreachable := errors.AsType[connectionError](cause); unreachable {
		return true
	}
	// A list of models says nothing about completions. What is wrong with one request, a probe cannot see.
	if e, ok := errors.AsType[*serverError](cause); !ok || e.isBadRequest() {
		return false
	}
	if _, err := a.verdict.get(); err == nil { // That success may be older than the cause.
		a.verdict.forget()
	}
	return a.probe(ctx) == nil
}

func (a *agent) checkModel(ctx context.Context, list modelList) error {
	switch {
	case list.hasModel:
		return nil
	case list.complete && !slices.ContainsFunc(list.ids, func(id string) bool { return mayServe(id, a.Model) }):
		return a.unknownModel("it lists " + strings.Join(list.ids, ", "))
	}
	return a.probe(ctx)
}

// A modelList is the server's answer to /models.
type modelList struct {
	listState
	ids      []string
	complete bool
}

type listState struct {
	status   int // Zero if no answer came.
	hasModel bool
}

// answered reports whether the server itself has answered, and not a proxy that has lost it.
func (l listState) answered() bool { return l.status != 0 && l.status < http.StatusInternalServerError }

func (a *agent) models(ctx context.Context) (list modelList, _ error) {
	defer func() { a.verdict.noteList(list.listState) }()
	response, err := a.send(ctx, http.MethodGet, "models", adapters.Turn{}, nil)
	if err != nil {
		return list, err
	}
	defer response.Body.Close()
	var body struct {
		Data    []struct{ ID string }
		HasMore bool `json:"has_more"`
	}
	// Even a 401 settles nothing: a key may be allowed to complete but not to list.
	readable := response.StatusCode == http.StatusOK && json.NewDecoder(io.LimitReader(response.Body, maxChunk)).Decode(&body) == nil
	if ctx.Err() != nil {
		return list, context.Cause(ctx)
	}
	for _, model := range body.Data {
		list.ids = append(list.ids, model.ID)
		list.hasModel = list.hasModel || sameModel(model.ID, a.Model)
	}
	list.status = response.StatusCode
	list.complete = readable && !body.HasMore && len(list.ids) > 0 && len(list.ids) < catalogueLength
	return list, nil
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

// A timeoutError is a check that the server was too slow for.
type timeoutError struct{ error }

func (a *agent) timedOut() error {
	return timeoutError{a.failure("timed out", "", "check its load and its log")}
}

func (a *agent) unknownModel(serverText string) error {
	return a.failure(fmt.Sprintf("does not serve the model %q", a.Model), serverText, "correct AGENT_MODEL")
}
