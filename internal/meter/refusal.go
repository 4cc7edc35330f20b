package meter

import (
	"encoding/json"
	"net/http"
	"strconv"

	"postern/internal/provider"
)

// refusalStatus returns the status that a provider's clients do not retry. Claude Code answers
// a 400 with five more calls, and takes a 403 for a failed login.
func refusalStatus(api *provider.Provider) int {
	if api == provider.Anthropic {
		return http.StatusPaymentRequired
	}
	return http.StatusBadRequest
}

// An errorBody has the fields of each provider's form of an error.
type errorBody struct {
	Type  string `json:"type,omitempty"`
	Error struct {
		Type    string `json:"type,omitempty"`
		Code    int    `json:"code,omitempty"`
		Status  string `json:"status,omitempty"`
		Message string `json:"message"`
	} `json:"error"`
}

// writeError answers as a provider would, so that the agent shows the reason. api may be nil.
func writeError(w http.ResponseWriter, api *provider.Provider, status int, reason error) {
	temporary := status >= http.StatusInternalServerError
	kind, googleKind := "invalid_request_error", "FAILED_PRECONDITION"
	if temporary {
		kind, googleKind = "api_error", "UNAVAILABLE"
	} else if status == http.StatusPaymentRequired {
		kind = "billing_error"
	}
	var body errorBody
	body.Error.Message = "Postern: " + reason.Error()
	switch api {
	case provider.Gemini:
		body.Error.Code, body.Error.Status = status, googleKind
	case provider.Anthropic:
		body.Type, body.Error.Type = "error", kind
	default:
		body.Error.Type = kind
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", strconv.FormatBool(temporary))
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the child has gone.
}
