package openai

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"

	goopenai "github.com/sashabaranov/go-openai"

	"postern/adapters"
	"postern/internal/markdown"
	"postern/internal/secret"
)

const (
	maxErrorBody = 64 << 10
	quoteLength  = 300 // In characters.
)

// failure builds an error that names the server, the cause and the remedy. Of the
// URL it shows only the host, since any other part may hold a credential.
func (a *agent) failure(cause, serverText, remedy string) error {
	// Redact first: the cut could leave half a secret, which Redact would miss.
	if quote := markdown.Clip(secret.Redact(serverText, a.secrets()), quoteLength); quote != "" {
		cause += " (" + quote + ")"
	}
	return fmt.Errorf("the server at %s %s; %s", a.base.Host, cause, remedy)
}

// secrets lists the credentials in a request, which a server might quote.
func (a *agent) secrets() []secret.Value {
	secrets := []secret.Value{a.APIKey, secret.Value(a.base.RawQuery)}
	if user := a.base.User; user != nil {
		password, _ := user.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		secrets = append(secrets, secret.Value(user.Username()), secret.Value(password), secret.Value(basic))
	}
	for _, values := range a.base.Query() {
		for _, value := range values {
			secrets = append(secrets, secret.Value(value))
		}
	}
	for _, value := range a.Headers {
		_, credential, _ := strings.Cut(value.Reveal(), " ") // After a scheme, such as Bearer.
		secrets = append(secrets, value, secret.Value(credential))
	}
	return secrets
}

// connectError explains a request that got no response.
func (a *agent) connectError(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	_, unknownHost := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return a.failure("refused the connection", "", "start it, or correct AGENT_URL")
	case unknownHost:
		return a.failure("could not be found by name", "", "check AGENT_URL and this machine's DNS")
	case untrusted:
		return a.failure("has a certificate that is not trusted", err.Error(), "renew it, or name its authority in SSL_CERT_FILE")
	case errors.Is(err, http.ErrSchemeMismatch):
		return a.failure("does not speak HTTPS", "", "start AGENT_URL with http://")
	case network != nil && network.Timeout():
		return a.failure("timed out on connecting", "", "check that it is running and that AGENT_URL is right")
	}
	return a.failure("did not answer", err.Error(), "check its log and AGENT_URL")
}

// statusError explains a response whose status is not 200.
func (a *agent) statusError(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status is cause enough.
	status := response.StatusCode
	e := newServerError(a.explainStatus(status, errorMessage(body)), status, body)
	e.retryAfter = retryAfter(response.Header)
	if e.isBusy() || e.isOutOfCredit() || status == http.StatusPaymentRequired { // The server's words have numbers and ids of one request.
		e.summary = fmt.Sprint(a.explainStatus(status, ""), e.isOutOfCredit())
	}
	return e
}

func (a *agent) explainStatus(status int, serverText string) error {
	answered := fmt.Sprintf("answered HTTP %d", status)
	switch {
	case status == http.StatusUnauthorized && len(a.Headers) > 0:
		return a.failure("rejected the API key", "", "correct AGENT_API_KEY or AGENT_HEADERS")
	case status == http.StatusUnauthorized && a.APIKey == "":
		return a.failure("wants an API key", "", "set AGENT_API_KEY")
	case status == http.StatusUnauthorized:
		// Its words are left out: servers quote a part of the key, which Redact would miss.
		return a.failure("rejected the API key", "", "correct AGENT_API_KEY")
	case status == http.StatusForbidden:
		return a.failure("denied access", serverText, "check AGENT_API_KEY and what it may use")
	case status == http.StatusPaymentRequired:
		return a.failure("wants payment", serverText, "add credit to the account")
	case status == http.StatusTooManyRequests:
		return a.failure("is at its rate limit or quota", serverText, "try again later, or raise the limit")
	case status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout:
		return a.failure(answered+", a time-out", serverText, "try again, or raise the time-out of its proxy")
	case status >= http.StatusInternalServerError:
		return a.failure(answered, serverText, "try again, or check its log")
	case isUnknownModel(status, serverText):
		return a.unknownModel(serverText)
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status < http.StatusMultipleChoices:
		return a.notOpenAI()
	case status < http.StatusBadRequest:
		return a.failure(answered+", a redirect, which is never followed", "", "set AGENT_URL to the final address")
	}
	return a.failure(answered, serverText, "check AGENT_MODEL and AGENT_API_KEY or, if the prompt is too long, lower DISCORD_HISTORY_BACKFILL_LIMIT")
}

// isUnknownModel tells a missing model from a missing route, which has the same status.
func isUnknownModel(status int, serverText string) bool {
	return status == http.StatusNotFound && strings.Contains(strings.ToLower(serverText), "model") ||
		status == http.StatusBadRequest && noSuchModel.MatchString(serverText)
}

// noSuchModel matches how proxies say it, which use status 400 for all faults of a request.
var noSuchModel = regexp.MustCompile(`(?i)(unknown|invalid|not a valid) model|model \S+ (does not exist|not found)`)

// A notOpenAIError is a response that no model has written.
type notOpenAIError struct{ error }

func (a *agent) notOpenAI() error {
	return notOpenAIError{a.failure("did not answer as an OpenAI-compatible server does", "", "check AGENT_URL, which usually ends in /v1")}
}

// readError explains a response that could not be read to its end.
func (a *agent) readError(err error) error {
	if isOversized(err) {
		return adapters.ErrTooLong
	}
	return connectionError{a.failure("cut off its reply before the end", "", "try again, or check its log and the time-out of any proxy")}
}

// streamError explains an error that came under status 200.
func (a *agent) streamError(data []byte) error {
	return newServerError(a.failure("failed while answering", errorMessage(data), "try again, or check its log"), http.StatusOK, data)
}

// errorMessage finds the message in an error's body: in OpenAI's shape, or in one
// of the flat shapes of other servers. Anything else, such as HTML, gives "".
func errorMessage(body []byte) string {
	body = bytes.Trim(body, "[] \r\n") // Gemini sends a list of one.
	var nested goopenai.ErrorResponse
	if json.Unmarshal(body, &nested) == nil && nested.Error != nil {
		return nested.Error.Message
	}
	var flat struct{ Error, Message, Detail string }
	_ = json.Unmarshal(body, &flat) // Fields of another type stay empty.
	return cmp.Or(flat.Error, flat.Message, flat.Detail)
}
