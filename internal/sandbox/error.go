package sandbox

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf16"
)

// apiError is an error in Discord's JSON format.
type apiError struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
	Errors  any    `json:"errors,omitempty"`
}

func (r *apiError) Error() string {
	if r.Errors != nil {
		return fmt.Sprintf("%s (%d): %s", r.Message, r.Code, encode(r.Errors))
	}
	return fmt.Sprintf("%s (%d)", r.Message, r.Code)
}

func newAPIError(status, code int, message string) *apiError {
	return &apiError{status: status, Code: code, Message: message}
}

var (
	errEmptyMessage    = newAPIError(http.StatusBadRequest, 50006, "Cannot send an empty message")
	errNotText         = newAPIError(http.StatusBadRequest, 50008, "Cannot send messages in a non-text channel")
	errSystemMessage   = newAPIError(http.StatusBadRequest, 50021, "Cannot execute action on a system message")
	errChannelType     = newAPIError(http.StatusBadRequest, 50024, "Cannot execute action on this channel type")
	errCannotDM        = newAPIError(http.StatusBadRequest, 50007, "Cannot send messages to this user")
	errArchived        = newAPIError(http.StatusBadRequest, 50083, "Thread is archived")
	errBadJSON         = newAPIError(http.StatusBadRequest, 50109, "The request body contains invalid JSON.")
	errUnknownEmoji    = newAPIError(http.StatusBadRequest, 10014, "Unknown Emoji")
	errTooManyRoles    = newAPIError(http.StatusBadRequest, 30005, "Maximum number of guild roles reached (250)")
	errTooManyWebhooks = newAPIError(http.StatusBadRequest, 30007, "Maximum number of webhooks reached (15)")
	errTooManyEmoji    = newAPIError(http.StatusBadRequest, 30010, "Maximum number of reactions reached (20)")
	errAcknowledged    = newAPIError(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	errReplyNoHistory  = newAPIError(http.StatusBadRequest, 160002, "Cannot reply without permission to read message history")
	errEntryPoint      = newAPIError(http.StatusBadRequest, 50240, "You cannot remove this app's Entry Point command in a bulk update operation")
	errHasThread       = newAPIError(http.StatusBadRequest, 160004, "A thread has already been created for this message")
	errForumNeedsPost  = newAPIError(http.StatusBadRequest, 220001, "Webhooks posted to forum channels must have a thread_name or thread_id")
	errThreadNameAndID = newAPIError(http.StatusBadRequest, 220002, "Webhooks posted to forum channels cannot have both a thread_name and thread_id")
	errNotForum        = newAPIError(http.StatusBadRequest, 220003, "Webhooks can only create threads in forum channels")

	errUnauthorized = newAPIError(http.StatusUnauthorized, 0, "401: Unauthorized")
	errWebhookToken = newAPIError(http.StatusUnauthorized, 50027, "Invalid Webhook Token")

	errPeopleOnly   = newAPIError(http.StatusForbidden, 20001, "Bots cannot use this endpoint")
	errBotsOnly     = newAPIError(http.StatusForbidden, 20002, "Only bots can use this endpoint")
	errBlocked      = newAPIError(http.StatusForbidden, 40333, "internal network error")
	errNoAccess     = newAPIError(http.StatusForbidden, 50001, "Missing Access")
	errNotAuthor    = newAPIError(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	errNoPermission = newAPIError(http.StatusForbidden, 50013, "Missing Permissions")
	errLocked       = newAPIError(http.StatusForbidden, 160005, "Thread is locked")

	errNoRoute            = newAPIError(http.StatusNotFound, 0, "404: Not Found")
	errUnknownChannel     = newAPIError(http.StatusNotFound, 10003, "Unknown Channel")
	errUnknownGuild       = newAPIError(http.StatusNotFound, 10004, "Unknown Guild")
	errUnknownMember      = newAPIError(http.StatusNotFound, 10007, "Unknown Member")
	errUnknownMessage     = newAPIError(http.StatusNotFound, 10008, "Unknown Message")
	errUnknownRole        = newAPIError(http.StatusNotFound, 10011, "Unknown Role")
	errUnknownUser        = newAPIError(http.StatusNotFound, 10013, "Unknown User")
	errUnknownWebhook     = newAPIError(http.StatusNotFound, 10015, "Unknown Webhook")
	errUnknownInteraction = newAPIError(http.StatusNotFound, 10062, "Unknown interaction")
	errUnknownCommand     = newAPIError(http.StatusNotFound, 10063, "Unknown application command")

	errTooLarge = newAPIError(http.StatusRequestEntityTooLarge, 40005, "Request entity too large")
)

// invalid is error 50035 for the field at a dotted path, such as "embeds.0.title".
func invalid(field, code, message string) error {
	var tree any = map[string][]map[string]string{"_errors": {{"code": code, "message": message}}}
	for _, name := range slices.Backward(strings.Split(field, ".")) {
		if name != "" {
			tree = map[string]any{name: tree}
		}
	}
	return &apiError{status: http.StatusBadRequest, Code: 50035, Message: "Invalid Form Body", Errors: tree}
}

func required(field string) error {
	return invalid(field, "BASE_TYPE_REQUIRED", "This field is required")
}

func notAChoice(field string, choices any) error {
	return invalid(field, "BASE_TYPE_CHOICES", fmt.Sprintf("Value must be one of %v.", choices))
}

// checkCount refuses a text or a list whose length n is out of range.
func checkCount(field string, n, minimum, maximum int) error {
	switch {
	case n >= minimum && n <= maximum:
		return nil
	case minimum == 0:
		return invalid(field, "BASE_TYPE_MAX_LENGTH", fmt.Sprintf("Must be %d or fewer in length.", maximum))
	default:
		return invalid(field, "BASE_TYPE_BAD_LENGTH", fmt.Sprintf("Must be between %d and %d in length.", minimum, maximum))
	}
}

func checkText(field, text string, minimum, maximum int) error {
	return checkCount(field, length(text), minimum, maximum)
}

// length counts UTF-16 units, the strictest reading of Discord's "characters".
func length(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// check panics if a test has misused the Server; see the package comment.
func check(err error) {
	if err != nil {
		panic(fmt.Errorf("sandbox: %w", err))
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
