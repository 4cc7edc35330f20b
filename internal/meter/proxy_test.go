package meter

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/provider"
	"postern/internal/work"
)

func TestProviderGetsTheRealKeyAndNeverTheAgentKey(t *testing.T) {
	for _, e := range []endpoint{messages, responses, generate} {
		f := newFixture(t, say("{}"), everyKey...)
		assert.NotContains(t, strings.Join(f.environ, " "), realKey)
		r := f.request(e)
		r.URL.RawQuery = "alt=sse&key=" + f.key.Reveal()
		r.Header.Set("X-Other", "key "+f.key.Reveal())
		r.Header.Set("Api-Key", "the child's own")
		f.send(r)

		got := <-f.received
		assert.Equal(t, e.keyHeader, got.Header.Get(e.keyHeader), e.scheme+realKey)
		assert.Equal(t, "Api-Key", got.Header.Get("Api-Key"), "")
		assert.Equal(t, "path is kept", strings.HasPrefix(got.RequestURI, "/base/v1") && strings.HasSuffix(got.RequestURI, e.path+"?alt=sse"), true)
		assert.NotContains(t, fmt.Sprint(got.Header), f.key.Reveal())
	}
}

func TestEachHeaderGetsItsOwnKey(t *testing.T) {
	f := newFixture(t, say("{}"), append([]string{"ANTHROPIC_AUTH_TOKEN=the-token"}, everyKey...)...)
	r := f.request(messages)
	r.Header.Set("Authorization", "Bearer "+f.getenv("ANTHROPIC_AUTH_TOKEN"))
	f.send(r)
	got := <-f.received
	assert.Equal(t, "X-Api-Key", got.Header.Get("X-Api-Key"), realKey)
	assert.Equal(t, "Authorization", got.Header.Get("Authorization"), "Bearer the-token")
}

func TestChildsOwnCredentialsPassThrough(t *testing.T) {
	for _, s := range []struct {
		header, value string
		subscription  bool
	}{{"Authorization", "Bearer sk-ant-oat01-login", true}, {"Authorization", "Bearer sk-or-key", false}, {"X-Api-Key", "sk-ant-api03-key", false}} {
		f := newFixture(t, say(wholeMessage), "ANTHROPIC_BASE_URL=PROVIDER")
		assert.Equal(t, "variables", len(f.environ), 1)
		r := f.request(messages)
		r.Header = http.Header{s.header: {s.value}}
		f.send(r)

		got := <-f.received
		assert.Equal(t, "address", got.RequestURI, "/v1/messages")
		assert.Equal(t, s.header, got.Header.Get(s.header), s.value)
		assert.Equal(t, "subscription", (<-f.ledger.recorded).Subscription, s.subscription)
	}
}

func TestChildNeverGetsTheRealKey(t *testing.T) {
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Seen", r.Header.Get("X-Api-Key"))
		http.Error(w, "wrong key: "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
	}, everyKey...)
	got := f.send(f.request(messages))
	assert.Equal(t, "status", got.status, http.StatusUnauthorized)
	assert.Equal(t, "body", got.body, "wrong key: [ANTHROPIC_API_KEY]\n")
	assert.NotContains(t, fmt.Sprint(got.header), realKey)
}

func TestRedirectIsNotFollowed(t *testing.T) {
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+r.Host+"/moved", http.StatusTemporaryRedirect)
	}, everyKey...)
	got := f.send(f.request(messages))
	assert.Equal(t, "status", got.status, http.StatusPaymentRequired)
	assert.Contains(t, got.body, "set ANTHROPIC_BASE_URL to where it leads")
	assert.Equal(t, "calls forwarded", len(f.received), 1)
}

func TestRequestCannotChooseAnotherHost(t *testing.T) {
	f := newFixture(t, say("{}"), everyKey...)
	r := f.request(messages)
	meter := &url.URL{Scheme: "http", Host: r.URL.Host}
	f.client.Transport = &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyURL(meter)} // So the request has an absolute URI.
	r.URL.Host, r.Host = "127.0.0.1:1", "127.0.0.1:1"
	f.send(r)
	got := <-f.received
	assert.Equal(t, "address", "http://"+got.Host+got.RequestURI, f.provider.URL+"/base/v1/messages")
}

func TestBadRequestIsRefused(t *testing.T) {
	at := func(path string) func(*fixture, *http.Request) {
		return func(_ *fixture, r *http.Request) { r.URL.Opaque = path }
	}
	for name, s := range map[string]struct {
		change func(*fixture, *http.Request)
		want   string
	}{
		"no key":       {func(_ *fixture, r *http.Request) { r.Header.Del("X-Api-Key") }, errNoKey.Error()},
		"wrong key":    {func(f *fixture, r *http.Request) { r.Header.Set("X-Api-Key", f.key.Reveal()+"A") }, errNoKey.Error()},
		"the real key": {func(_ *fixture, r *http.Request) { r.Header.Set("X-Api-Key", realKey) }, errNoKey.Error()},
		"void key":     {func(f *fixture, _ *http.Request) { assert.NoError(f.t, f.keys.Void(f.t.Context(), f.key)) }, errVoidKey.Error()},
		"key without a route": {func(f *fixture, r *http.Request) {
			key, err := f.keys.Issue(f.t.Context(), bob)
			assert.NoError(f.t, err)
			r.Header.Set("X-Api-Key", key.Reveal())
		}, errNoKey.Error()},
		"removed route":    {func(f *fixture, _ *http.Request) { assert.NoError(f.t, f.keys.Bind(f.t.Context(), f.key, "eve")) }, "eve is gone"},
		"another provider": {at("/openai/responses"), "set OPENAI_BASE_URL"},
		"no provider":      {at("/v1/messages"), errNoProvider.Error()},
		"dots":             {at("/anthropic/v1/../../admin"), errNoProvider.Error()},
		"escaped dots":     {at("/anthropic/%2e%2E%2fadmin"), errNoProvider.Error()},
		"twice escaped":    {at("/anthropic/%252e%252e/admin"), errNoProvider.Error()},
		"CONNECT":          {func(_ *fixture, r *http.Request) { r.Method = http.MethodConnect }, errNoProvider.Error()},
		"TRACE":            {func(_ *fixture, r *http.Request) { r.Method = http.MethodTrace }, errNoProvider.Error()},
		"WebSocket":        {func(_ *fixture, r *http.Request) { r.Header.Set("Upgrade", "websocket") }, errNoUpgrade.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, say("{}"), "ANTHROPIC_BASE_URL=PROVIDER/base", "ANTHROPIC_API_KEY="+realKey)
			r := f.request(messages)
			s.change(f, r)
			got := f.send(r)
			assert.Contains(t, got.body, s.want)
			assert.Equal(t, "X-Should-Retry", got.header.Get("X-Should-Retry"), "false")
			assert.Equal(t, "calls forwarded", len(f.received), 0)
			assert.Equal(t, "rows", len(f.rows()), 0)
		})
	}
}

func TestRefusalHasTheProvidersForm(t *testing.T) {
	message := `"message":"Postern: ` + work.ErrHalted.Error() + `"}}` + "\n"
	for e, want := range map[endpoint]string{
		messages:  `{"type":"error","error":{"type":"billing_error",` + message,
		responses: `{"error":{"type":"invalid_request_error",` + message,
		generate:  `{"error":{"code":400,"status":"FAILED_PRECONDITION",` + message,
	} {
		f := newFixture(t, say("{}"), everyKey...)
		f.refuse(work.ErrHalted)
		got := f.send(f.request(e))
		assert.Equal(t, "status", got.status, map[endpoint]int{messages: 402, responses: 400, generate: 400}[e])
		assert.Equal(t, "body", got.body, want)
		assert.Equal(t, "calls forwarded", len(f.received), 0)
	}
}

func TestHaltEndsACallThatWaitsForItsAnswer(t *testing.T) {
	var f *fixture
	f = newFixture(t, func(_ http.ResponseWriter, r *http.Request) { f.refuse(work.ErrHalted); <-r.Context().Done() }, everyKey...)
	got := f.send(f.request(messages))
	assert.Equal(t, "status", got.status, http.StatusPaymentRequired)
	assert.Contains(t, got.body, work.ErrHalted.Error())
	assert.Equal(t, "estimated", (<-f.ledger.recorded).Usage.Estimated, true)
}

func TestSettingsInForceApplyToEachCall(t *testing.T) {
	f := newFixture(t, say("{}"), everyKey...)
	f.configure("ANTHROPIC_BASE_URL=PROVIDER/new?tenant=1", "ANTHROPIC_API_KEY=the-new-key")
	f.send(f.request(messages))
	got := <-f.received
	assert.Equal(t, "address", got.RequestURI, "/new/v1/messages?tenant=1")
	assert.Equal(t, "X-Api-Key", got.Header.Get("X-Api-Key"), "the-new-key")
}

func TestProfilesProxyLeadsToTheProviderOnly(t *testing.T) {
	f := newFixture(t, say("{}"), "ANTHROPIC_BASE_URL=http://model.invalid", "http_proxy=PROVIDER", "NO_PROXY=intranet.invalid")
	assert.Equal(t, "NO_PROXY", f.getenv("NO_PROXY"), "intranet.invalid,127.0.0.1")
	assert.Equal(t, "no_proxy", f.getenv("no_proxy"), f.getenv("NO_PROXY"))
	f.send(f.request(messages))
	assert.Equal(t, "address", (<-f.received).RequestURI, "http://model.invalid/v1/messages")
}

func TestAnthropicsOwnAddressGetsTheVersionThatAClientLeavesOut(t *testing.T) {
	address, err := provider.Anthropic.Address("")
	assert.NoError(t, err)
	for _, path := range []string{"/messages", "/v1/messages"} {
		f := forwarding{request: request{key: "key", path: path}, address: address}
		r := &httputil.ProxyRequest{Out: &http.Request{URL: new(url.URL)}}
		f.rewrite(r)
		assert.Equal(t, "address", r.Out.URL.String(), "https://api.anthropic.com/v1/messages")
	}
}

// A closingBody is a request's body as the server has it: it ends with its last bytes, and is closed once the answer begins.
type closingBody struct{ closed bool }

func (b *closingBody) Close() error { b.closed = true; return nil }

func (b *closingBody) Read(p []byte) (int, error) {
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	return copy(p, "{}"), io.EOF
}

func TestAnEarlyAnswerDoesNotBreakARequestThatCostsNothing(t *testing.T) {
	f, body := forwarding{request: request{key: "key"}, address: new(url.URL)}, new(closingBody)
	r := &httputil.ProxyRequest{Out: &http.Request{URL: new(url.URL), Body: body}}
	f.rewrite(r)
	_, err := io.CopyN(io.Discard, r.Out.Body, 2)
	assert.NoError(t, err)
	assert.NoError(t, body.Close())
	_, err = io.Copy(io.Discard, r.Out.Body) // The transport makes sure that there is no more.
	assert.NoError(t, err)
}
