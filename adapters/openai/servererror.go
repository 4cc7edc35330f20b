package openai

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A serverError is a failure with the server's response, which may show that a
// simpler request would work.
type serverError struct {
	error
	status int
	body   string // In lower case. It may hold secrets.
	// retryAfter is the wait that the server asks for, or zero.
	retryAfter time.Duration
	summary    string // The error's text without the server's words, if those add nothing to the cause.
}

// A connectionError is a request that got no response, or lost it halfway.
type connectionError struct{ error }

func newServerError(err error, status int, body []byte) *serverError {
	return &serverError{error: err, status: status, body: strings.ToLower(string(body))}
}

// Summary implements work.Summarizer.
func (e *serverError) Summary() string { return cmp.Or(e.summary, e.Error()) }

// statusOverloaded is Anthropic's.
const statusOverloaded = 529

// isBusy reports whether the server has no room at present. A quota that is used up has the same status, and does not pass.
func (e *serverError) isBusy() bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, statusOverloaded}, e.status) && !e.isOutOfCredit()
}

func (e *serverError) isOutOfCredit() bool {
	return e.mentions("insufficient_quota", "exceeded your current quota", "exceeded_current_quota", "insufficient balance", "insufficient credit", "credit balance", "budget_exceeded")
}

func isBusy(err error) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && e.isBusy()
}

func (e *serverError) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(e.body, word) })
}

func (e *serverError) isBadRequest() bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity,
	}, e.status)
}

// rejectsField reports whether err is the refusal of a request that names one of the fields.
func rejectsField(err error, fields ...string) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && e.isBadRequest() && e.mentions(fields...)
}

// mayBeAboutImages reports whether to try again without images. Any bad request
// counts, since servers word it freely. Another failure must mention images,
// because the agent may have done work before it.
func mayBeAboutImages(err error) bool {
	e, ok := errors.AsType[*serverError](err)
	return ok && (e.isBadRequest() || e.mentions("image", "multimodal", "multi-modal"))
}
