package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestHowLongGitHubAsksToWait(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		status int
		header http.Header
		body   string
		want   time.Duration
	}{
		{403, http.Header{"Retry-After": {"90"}}, "", 90 * time.Second},
		{503, http.Header{"Retry-After": {now.Add(5 * time.Minute).Format(http.TimeFormat)}}, "", 5 * time.Minute},
		{403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {fmt.Sprint(now.Unix() + 600)}}, "", 10 * time.Minute},
		{403, http.Header{}, "You have exceeded a secondary rate limit.", time.Minute},
		{429, http.Header{}, "", time.Minute},
		{403, http.Header{"X-Ratelimit-Remaining": {"9"}}, "Resource not accessible", 0},
		{404, http.Header{"X-Ratelimit-Remaining": {"0"}}, "Not Found", 0},
	} {
		c.header.Set("Date", now.Format(http.TimeFormat))
		if got, asked := pauseAsked(&http.Response{StatusCode: c.status, Header: c.header}, []byte(c.body)); asked != (c.want > 0) || asked && got != c.want {
			t.Errorf("%d %v %q: %s, %v; want %s", c.status, c.header, c.body, got, asked, c.want)
		}
	}
}

func TestEveryUserOfAnAccountWaitsOutItsRateLimit(t *testing.T) {
	for retryAfter, want := range map[string]int32{"60": 2, "0": 4} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", retryAfter)
			http.Error(w, `{"message": "Slow down"}`, http.StatusForbidden)
		}))
		t.Cleanup(server.Close)
		var clients Clients
		for _, a := range []Account{{Token: "one"}, {Token: "one"}, {Token: "one", WebhookSecret: "s"}, {Token: "another"}} {
			a.URL = server.URL
			client, err := clients.For(a)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := client.Labelled(t.Context(), "octo/site", "pipeline", ""); err == nil || IsRefusal(err) {
				t.Errorf("got %v, want an error that may pass", err)
			}
		}
		if got := requests.Load(); got != want {
			t.Errorf("Retry-After %s: %d requests, want %d", retryAfter, got, want)
		}
	}
}
