package meter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"

	"postern/internal/record"
	"postern/internal/work"
)

// maxDiscarded is how much of a refused request is read. A client that cannot
// finish sending takes that for a fault of the network, and tries again.
const maxDiscarded = 64 << 20

var (
	errNoProvider = errors.New("the meter forwards only what is sent to the address in a provider's variable, such as ANTHROPIC_BASE_URL")
	errNoUpgrade  = errors.New("the meter cannot count what a WebSocket carries; use HTTP")
	errNoKey      = errors.New("this call has no agent key that may use the meter; send the key that the provider's variable holds")
	errVoidKey    = errors.New("this agent key is void, since its conversation, run or job has ended")
)

// A proxy admits the calls that reach the meter's port, and has them forwarded.
type proxy struct {
	Config
	watchers  *watchers
	transport *http.Transport

	mu       sync.Mutex // Orders each addition to inFlight before the wait for it.
	closed   bool
	inFlight sync.WaitGroup // The handlers, and the storing of their charges.
}

func newProxy(c Config, ws *watchers) *proxy {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16 // Agents work side by side, and a new connection costs a handshake.
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		return httpProxyOf(r.Context().Value(accountKey{}).(account).environ).ProxyFunc()(r.URL)
	}
	return &proxy{Config: c, watchers: ws, transport: transport}
}

// accountKey leads from a request's context to its account.
type accountKey struct{}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.enter() {
		panic(http.ErrAbortHandler)
	}
	defer p.inFlight.Done()
	q := parseRequest(r)
	if status, err := p.serve(w, r, q); err != nil {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscarded)
		writeError(w, q.api, status, err)
	}
}

// serve forwards a request, or returns why not.
func (p *proxy) serve(w http.ResponseWriter, r *http.Request, q request) (status int, _ error) {
	refused := refusalStatus(q.api)
	switch {
	case q.api == nil, q.leavesAddress(), r.Method == http.MethodConnect, r.Method == http.MethodTrace: // A trace would echo the real key.
		return refused, errNoProvider
	case r.Header.Get("Upgrade") != "":
		return http.StatusUpgradeRequired, errNoUpgrade // On this status Codex turns to HTTP at once.
	}
	holder, err := record.OrZero(p.Keys.Holder(r.Context(), q.key))
	route := p.Settings().Get(holder.Route)
	switch {
	case err != nil:
		return http.StatusServiceUnavailable, fmt.Errorf("look up the agent key: %w", err)
	case holder.Route == "":
		return refused, errNoKey
	case !holder.Works:
		return refused, errVoidKey
	case route == nil:
		return refused, fmt.Errorf("the profile %s is gone", holder.Route)
	}
	account := accountOf(route, q.api)
	address, err := account.address()
	if err != nil || !account.inUse() {
		return refused, fmt.Errorf("%s has no address for this provider; set %s in its .env", route.ID, q.api.AddressVariable)
	}

	ctx, leave := p.Guard(r.Context(), holder.Actor, route.ID)
	defer leave(nil)
	refusal, billable := context.Cause(ctx), q.isBillable(r.Method)
	if r.Context().Err() != nil { // The child has gone, which is no refusal.
		return 0, nil
	}
	if billable {
		p.watchers.tell(holder.Actor, route.ID, refusal)
	}
	if refusal != nil {
		return refused, refusal
	}
	f := &forwarding{request: q, account: account, address: address}
	if billable {
		f.call = newCall(p.Ledger, q, r.Body, work.Charge{Actor: holder.Actor, Route: route, Address: address.Scheme + "://" + address.Host + address.Path})
		f.call.onOutput = func() { p.watchers.tell(holder.Actor, route.ID, nil) }
		defer f.call.end()
		p.inFlight.Go(func() { _ = p.Panics.Catch("meter", func() error { f.call.store(p.Log); return nil }) })
	}
	f.serve(w, r.WithContext(context.WithValue(ctx, accountKey{}, account)), p.transport, p.Log)
	return 0, nil
}

// enter counts a handler as in flight, unless the proxy is closed.
func (p *proxy) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.inFlight.Add(1)
	}
	return !p.closed
}

// close waits until every call is recorded. Their connections must have been closed.
func (p *proxy) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.inFlight.Wait()
	p.transport.CloseIdleConnections()
}
