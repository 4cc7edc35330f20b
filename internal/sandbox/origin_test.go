package sandbox_test

import (
	"cmp"
	"net/http"
	"strings"
	"testing"

	"postern/internal/sandbox"
)

func TestListensOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0", "127.0.0.1"} {
		s, err := sandbox.Start(sandbox.Options{Addr: addr})
		if err == nil {
			s.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "not a loopback address") {
			t.Errorf("%s: got %v, want a refusal", addr, err)
		}
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := start(t, sandbox.Options{Page: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})})
	tests := []struct {
		name, host, origin, site string
		refused                  bool
	}{
		{name: "a bot"},
		{name: "the page", origin: s.URL(), site: "same-origin"},
		{name: "the page as localhost", host: "localhost:1", origin: "http://localhost:1"},
		{name: "a rebound name", host: "other.test", origin: "http://other.test", refused: true},
		{name: "a look-alike name", host: "127.0.0.1.other.test", refused: true},
		{name: "another site", origin: "http://other.test", refused: true},
		{name: "another port", origin: "http://127.0.0.1:1", refused: true},
		{name: "an opaque origin", origin: "null", refused: true},
		{name: "a script tag", site: "cross-site", refused: true},
		{name: "a script tag on another port", site: "same-site", refused: true},
	}
	for _, tt := range tests {
		for path, status := range map[string]int{"/": 200, "/sandbox/people": 200, "/api/v10/gateway": 200, "/gateway": 101} {
			t.Run(tt.name+" at "+path, func(t *testing.T) {
				r := must(http.NewRequestWithContext(deadline(t), http.MethodGet, s.URL()+path, nil))
				r.Host = cmp.Or(tt.host, r.Host)
				r.Header = http.Header{
					"Origin": {tt.origin}, "Sec-Fetch-Site": {tt.site}, "User-Agent": {"DiscordBot (test, 1)"},
					"Connection": {"Upgrade"}, "Upgrade": {"websocket"},
					"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
				}
				resp, err := http.DefaultClient.Do(r)
				check(err)
				defer resp.Body.Close()
				if tt.refused {
					status = http.StatusForbidden
				}
				equal(t, "status", resp.StatusCode, status)
			})
		}
	}
}
