package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"
)

// Fault makes matching REST requests slow or fail. People's requests are never affected.
//
//	Fault{Method: "POST", Path: "/webhooks/*/*", Times: 1, Apply: true, Answer: HangUp()}
//
// stores the next webhook post and loses the response.
type Fault struct {
	Method   string // empty matches any
	Path     string // a path.Match pattern for what follows /api/v10; empty matches any
	Contains string // text that the JSON body must hold
	Token    string // of the bot that asks; empty matches any request
	Times    int    // 0 means until cleared

	Apply  bool          // carry the request out first, whatever is answered
	Delay  time.Duration // then wait this long
	Hold   bool          // then wait until cleared
	Answer Answer        // then answer this; nil gives the true answer
}

// Answer is a response that a [Fault] gives in place of the true one.
type Answer func(http.Header) response

// Status answers with an HTTP status, such as 502, and no particular code.
func Status(status int) Answer {
	return Refusal(status, 0, fmt.Sprintf("%d: %s", status, http.StatusText(status)))
}

// Refusal answers with one of Discord's JSON errors.
func Refusal(status, code int, message string) Answer {
	return func(http.Header) response { return errorResponse(newAPIError(status, code, message)) }
}

// Forbidden answers that a permission is missing.
func Forbidden() Answer {
	return func(http.Header) response { return errorResponse(errNoPermission) }
}

// AutoMod answers that the guild's moderation rules blocked the message.
func AutoMod() Answer {
	return Refusal(http.StatusBadRequest, 200000, "Message was blocked by automatic moderation")
}

// RateLimited answers with a 429 for the route.
func RateLimited(wait time.Duration) Answer {
	return func(h http.Header) response { return tooManyRequests(h, "user", wait) }
}

// GloballyLimited answers with a 429 for every route.
func GloballyLimited(wait time.Duration) Answer {
	return func(h http.Header) response { return tooManyRequests(h, "global", wait) }
}

// BanPage answers with a 429 in HTML, as Cloudflare does.
func BanPage(wait time.Duration) Answer {
	return func(h http.Header) response {
		setRetryAfter(h, wait)
		return response{http.StatusTooManyRequests, "text/html", []byte("<html><h1>Error 1015</h1>You are being rate limited</html>")}
	}
}

// AddressBan answers with Cloudflare's 429 in JSON, which does not say how long the ban lasts.
func AddressBan() Answer {
	return Refusal(http.StatusTooManyRequests, 0, "You are being blocked from accessing our API temporarily due to exceeding our rate limits frequently.")
}

// CloudflareBlock answers with Cloudflare's 403, code 40333, which looks like a refusal of Discord's but passes.
func CloudflareBlock() Answer {
	return func(http.Header) response { return errorResponse(errBlocked) }
}

// HangUp cuts the connection without a response.
func HangUp() Answer {
	return func(http.Header) response { return response{} }
}

// Injection is a [Fault] in force.
type Injection struct {
	server  *Server
	fault   Fault
	hits    int
	cleared chan struct{}
}

// Inject puts a fault in force. Of several that match, the oldest applies.
func (s *Server) Inject(f Fault) *Injection {
	must(path.Match(f.Path, ""))
	s.mu.Lock()
	defer s.mu.Unlock()
	in := &Injection{server: s, fault: f, cleared: make(chan struct{})}
	s.injections = append(s.injections, in)
	return in
}

// Hits counts the requests that have met the fault, those still held included.
// With Apply, a request counts once it has been carried out.
func (in *Injection) Hits() int {
	in.server.mu.Lock()
	defer in.server.mu.Unlock()
	return in.hits
}

// Clear ends the fault and releases the requests that it delays or holds.
func (in *Injection) Clear() {
	s := in.server
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeInjection(in)
	select {
	case <-in.cleared:
	default:
		close(in.cleared)
	}
}

func (s *Server) removeInjection(in *Injection) {
	s.injections = slices.DeleteFunc(s.injections, func(other *Injection) bool { return other == in })
}

func (s *Server) faultFor(c *call) *Injection {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, in := range s.injections {
		f := &in.fault
		if f.Token != "" && c.Header.Get("Authorization") != "Bot "+f.Token {
			continue
		}
		if matches(f.Method, f.Path, c.Method, c.path()) && bytes.Contains(c.body.payload, []byte(f.Contains)) {
			if f.Times--; f.Times == 0 {
				s.removeInjection(in)
			}
			return in
		}
	}
	return nil
}

func matches(wantMethod, pattern, method, requestPath string) bool {
	return (wantMethod == "" || wantMethod == method) && (pattern == "" || must(path.Match(pattern, requestPath)))
}

func (in *Injection) respond(c *call) response {
	s, f := in.server, &in.fault
	var resp response
	if f.Apply {
		resp = s.execute(c)
	}
	s.mu.Lock()
	in.hits++
	s.unlockAndNotify()
	switch {
	case !in.wait(c.Context()):
		return response{}
	case f.Answer != nil:
		clear(c.header)
		return f.Answer(c.header)
	case f.Apply:
		return resp
	default:
		return s.execute(c)
	}
}

// wait delays or holds a request as the fault says, and reports whether the client is still there.
func (in *Injection) wait(ctx context.Context) bool {
	var elapsed <-chan time.Time
	if !in.fault.Hold {
		elapsed = time.After(in.fault.Delay)
	}
	select {
	case <-elapsed:
	case <-in.cleared:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
