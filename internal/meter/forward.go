package meter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"

	"postern/internal/provider"
)

// maxErrorBody is how much of a provider's error is passed on.
const maxErrorBody = 1 << 20

var errRedirect = errors.New("the provider redirects, and the meter forwards to one address only")

// A forwarding is one admitted request, on its way to the provider and back.
type forwarding struct {
	request
	account account
	address *url.URL
	call    *call // Nil if the request costs nothing.
}

func (f *forwarding) serve(w http.ResponseWriter, r *http.Request, transport http.RoundTripper, log *slog.Logger) {
	proxy := httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, Rewrite: f.rewrite, ModifyResponse: f.inspect, ErrorHandler: f.fail,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug), // It tells of broken streams, which the agent reports itself.
	}
	proxy.ServeHTTP(w, r)
}

// rewrite addresses the request to the provider.
func (f *forwarding) rewrite(r *httputil.ProxyRequest) {
	r.Out.URL.Path, r.Out.URL.RawPath = f.path, ""
	if f.address.String() == provider.Anthropic.DefaultAddress && strings.HasPrefix(f.path, "/messages") {
		r.Out.URL.Path = "/v1" + f.path // OpenCode takes the version to be part of the address.
	}
	f.account.authorize(r.Out, f.key)
	r.SetURL(f.address)
	if user := f.address.User; user != nil && r.Out.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.Out.SetBasicAuth(user.Username(), password)
	}
	r.Out.Header.Del("Accept-Encoding") // The transport then asks for one that it undoes itself.
	if f.call != nil {
		f.call.setSubscription(isLogin(r.Out.Header))
	}
	switch {
	case r.Out.Body == nil:
	case f.call != nil:
		r.Out.Body = f.call.prompt
	default: // Its size is of no use, but its end must outlast the server's close too.
		r.Out.Body = &prompt{ReadCloser: r.Out.Body}
	}
}

// inspect has a success read as it passes, and keeps the real key out of everything else.
func (f *forwarding) inspect(answer *http.Response) error {
	for _, values := range answer.Header {
		for i := range values {
			values[i] = f.account.mask(values[i])
		}
	}
	if answer.StatusCode < http.StatusMultipleChoices {
		if f.call != nil {
			answer.Body = f.call.measure(answer.Body)
		}
		return nil
	}
	if f.call != nil {
		f.call.reject()
	}
	if answer.StatusCode < http.StatusBadRequest && answer.Header.Get("Location") != "" {
		return fmt.Errorf("%w; set %s to where it leads", errRedirect, f.api.AddressVariable)
	}
	return f.maskBody(answer)
}

func (f *forwarding) maskBody(answer *http.Response) error {
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxErrorBody))
	text := f.account.mask(string(body))
	answer.Body, answer.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	answer.Header.Set("Content-Length", strconv.Itoa(len(text)))
	return err
}

// fail answers a request to which the provider has given no answer that can be passed on.
func (f *forwarding) fail(w http.ResponseWriter, r *http.Request, err error) {
	switch stopped := context.Cause(r.Context()); {
	case stopped != nil:
		writeError(w, f.api, refusalStatus(f.api), stopped)
	case errors.Is(err, errRedirect):
		writeError(w, f.api, refusalStatus(f.api), err)
	default:
		writeError(w, f.api, http.StatusBadGateway, fmt.Errorf("no answer from %s: %s", f.address.Host, f.account.mask(err.Error())))
	}
}
