package botport

import (
	"errors"
	"net/http"

	"postern/internal/chat"
	"postern/internal/discord"
)

// An apiError is a refusal in Discord's shape.
type apiError struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *apiError) Error() string { return e.Message }

// Discord's error codes.
const (
	codeNoAccess     = 50001
	codeNoPermission = 50013
)

var (
	errUnknownGuild   = &apiError{404, 10004, "Unknown Guild"}
	errUnknownMessage = &apiError{404, 10008, "Unknown Message"}
	errTooLarge       = &apiError{413, 40005, "Postern carries 10 files of 10 MiB in all with one message; send less"}
	errNotOwn         = &apiError{403, 50005, "Postern lets a bot edit and delete only its own messages"}
	errEmpty          = &apiError{400, 50006, "Cannot send an empty message"}
)

func invalid(why string) error   { return &apiError{400, 50035, "Invalid Form Body: " + why} }
func forbidden(why string) error { return &apiError{403, codeNoPermission, why} }

// asAPIError never answers 401 or 429 for a refusal: discord.js forgets its
// token after one, and only delays a post after the other.
func (p *Port) asAPIError(err error) *apiError {
	if known, ok := errors.AsType[*apiError](err); ok {
		return known
	}
	e := &apiError{status: http.StatusBadGateway, Message: p.Settings().Redactor().Redact(err.Error())}
	_, final := errors.AsType[*chat.Refusal](err)
	switch status, code, refused := discord.Refused(err); {
	case refused && status != http.StatusUnauthorized:
		e.status, e.Code = status, code
	case final:
		e.status, e.Code = http.StatusForbidden, codeNoPermission
	case errors.Is(err, chat.ErrGone):
		return errUnknownMessage
	}
	return e
}
