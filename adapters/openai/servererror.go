package openai

import (
	"errors"
	"net/http"
	"slices"
	"strings"
)

// A serverError is a failure with the server's response, which may show that a
// simpler request would work.
type serverError struct {
	error
	status int
	body   string // In lower case. It may hold secrets.
}

func newServerError(err error, status int, body []byte) error {
	return &serverError{err, status, strings.ToLower(string(body))}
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
