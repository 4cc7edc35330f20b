package github

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// defaultPause is what GitHub asks for after a rate limit that names no time.
	defaultPause = time.Minute
	// longestPause is the period of GitHub's longest limit, and bounds what a wrong header can do.
	longestPause = time.Hour
	maxErrorBody = 64 << 10
)

// Clients keeps one client for each account, so that all who use an account wait out
// its rate limit. The zero value is ready, and any goroutine may use it.
type Clients struct{ byAccount sync.Map }

// For returns a client for an account. Its Redactor is the caller's own to set.
func (cs *Clients) For(a Account) (*Client, error) {
	a.WebhookSecret = ""
	fresh, err := New(a)
	if err != nil {
		return nil, err
	}
	shared, _ := cs.byAccount.LoadOrStore(a, fresh)
	return &Client{api: shared.(*Client).api}, nil
}

// A pausingTransport sends nothing for as long as GitHub has asked it to wait. Asking sooner can get an account banned.
type pausingTransport struct{ until atomic.Pointer[time.Time] }

func (t *pausingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if until := t.until.Load(); until != nil && time.Now().Before(*until) {
		if request.Body != nil {
			_ = request.Body.Close() // It is in memory.
		}
		return nil, errPaused(*until)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	if pause, asked := pauseAsked(response, body); asked {
		until := time.Now().Add(min(pause, longestPause))
		t.until.Store(&until)
		return nil, errPaused(until)
	} else if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func errPaused(until time.Time) error {
	return fmt.Errorf("GitHub has set a rate limit, so nothing is asked until %s", until.UTC().Format("15:04:05 UTC"))
}

// pauseAsked returns how long an error of GitHub's asks to wait. A secondary limit may show only in the body.
func pauseAsked(response *http.Response, body []byte) (_ time.Duration, asked bool) {
	header, limiting := response.Header, response.StatusCode == http.StatusForbidden || response.StatusCode == http.StatusTooManyRequests
	now, err := http.ParseTime(header.Get("Date")) // GitHub's clock, since this machine's may be wrong.
	if err != nil {
		now = time.Now()
	}
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	} else if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return at.Sub(now), true
	}
	spent := limiting && header.Get("X-RateLimit-Remaining") == "0"
	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && spent {
		return time.Unix(reset, 0).Sub(now), true
	}
	return defaultPause, spent || response.StatusCode == http.StatusTooManyRequests || limiting && bytes.Contains(body, []byte("rate limit"))
}
