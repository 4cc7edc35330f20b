package sandbox

import (
	"net/http"
	"net/url"
	"slices"
	"time"
)

// logSize bounds the request log, which forgets the oldest first.
const logSize = 4096

// Exchange is a REST request and its response. It must not be modified.
type Exchange struct {
	Time   time.Time // of arrival
	Method string
	Path   string // after /api/v10, unescaped; it may hold a webhook's token
	Query  url.Values
	Header http.Header
	Body   []byte // JSON; of a multipart request, its payload_json

	Status         int // 0 if no response was sent
	ResponseHeader http.Header
	Response       []byte
}

// Counters says what bots have done since the start. People are not counted.
type Counters struct {
	Connected  int // sockets that hold a session now
	Dials      int
	Identifies int // attempts, accepted or not
	Resumes    int // attempts, accepted or not
	Heartbeats int

	Requests     int
	Typing       int
	Unauthorized int // responses of 401
	Forbidden    int // responses of 403
	RateLimited  int // responses of 429
}

// Requests returns the latest finished requests that were not a person's,
// oldest first, whose method and path match as those of a [Fault] do.
func (s *Server) Requests(method, pathPattern string) []Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.log), func(e Exchange) bool {
		return !matches(method, pathPattern, e.Method, e.Path)
	})
}

// Counters returns the present counts.
func (s *Server) Counters() Counters {
	s.mu.Lock()
	defer s.mu.Unlock()
	counters := s.counters
	for _, sess := range s.sessions {
		if sess.user.Bot && sess.socket != nil {
			counters.Connected++
		}
	}
	return counters
}

func (s *Server) record(c *call, resp response) {
	e := Exchange{
		Time: c.arrived, Method: c.Method, Path: c.path(), Query: c.URL.Query(), Header: c.Header, Body: c.body.payload,
		Status: resp.status, ResponseHeader: c.header.Clone(), Response: resp.body,
	}
	if resp.contentType != "" {
		e.ResponseHeader.Set("Content-Type", resp.contentType)
	}
	if s.opts.Observe != nil {
		s.opts.Observe(e)
	}
	s.mu.Lock()
	defer s.unlockAndNotify()
	s.log = appendBounded(s.log, e, logSize)
	s.counters.Requests++
	switch e.Status {
	case http.StatusUnauthorized:
		s.counters.Unauthorized++
	case http.StatusForbidden:
		s.counters.Forbidden++
	case http.StatusTooManyRequests:
		s.counters.RateLimited++
	}
}

// appendBounded appends an item, dropping the oldest to stay within limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	return append(items[max(0, len(items)+1-limit):], item)
}
