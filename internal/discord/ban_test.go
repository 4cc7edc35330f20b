package discord

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

var (
	addressBan = reply{status: http.StatusTooManyRequests, body: `{"code":0,"message":"You are being blocked"}`}
	blocked    = reply{status: http.StatusForbidden, body: `{"code":40333,"message":"internal network error"}`}
)

func TestEveryFormOfBanPausesEveryBot(t *testing.T) {
	const page = "<html>Error 1015</html>"
	for name, tc := range map[string]struct {
		body, retryAfter string
		wait             time.Duration
	}{
		"JSON":            {addressBan.body, "", banPause},
		"JSON, with time": {addressBan.body, "3600", time.Hour},
		"page":            {page, "", banPause},
		"page, with time": {page, "600", 10 * time.Minute},
		"page, with date": {page, "Fri, 31 Dec 1999 23:59:59 GMT", banPause},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, w := scripted(reply{http.StatusTooManyRequests, tc.body, map[string]string{"Retry-After": tc.retryAfter}})
				other, bots := newClient(Config{Token: "other", URL: c.rest.base}, c.shared), &Bots{shared: c.shared}
				other.rest.http.Transport = w
				first := make(chan error)
				go func() { first <- c.rest.do(t.Context(), executeWebhook.Request(1, "token"), nil) }()
				synctest.Wait()
				equal(t, "during the ban", bots.Banned(), errBanned)
				succeed(t, other.rest.do(t.Context(), GetChannel.Request(2), nil))
				succeed(t, <-first)
				if at := w.times(); len(at) != 3 || at[1] != tc.wait || at[2] > tc.wait+probeInterval {
					t.Errorf("requests at %v, want the last two from %v on", at, tc.wait)
				}
				succeed(t, bots.Banned())
			})
		})
	}
}

func TestALongBanIsProbedByOneRequestAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted(slices.Repeat([]reply{addressBan}, 10_000)...)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		errs := make(chan error)
		for i := range 40 {
			go func() { errs <- c.rest.do(ctx, createMessage.Request(i), nil) }()
			synctest.Wait()
		}
		for range 40 {
			equal(t, "the ban is named", errors.Is(<-errs, errBanned), true)
		}
		if n := len(w.times()); n > 40 {
			t.Errorf("%d requests in an hour", n)
		}
	})
}

func TestCloudflaresBlockIsRetriedAndNeverCached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted(slices.Repeat([]reply{blocked}, 2*blockedRetries+1)...)
		err := c.doUnlessRefused(t.Context(), AddReaction.Request(1, 2, "x"), nil)
		says(t, err, "Cloudflare")
		equal(t, "a refusal", isFinal(err), false)
		succeed(t, c.doUnlessRefused(t.Context(), AddReaction.Request(1, 2, "x"), nil))
		equal(t, "requests", len(w.times()), 2*blockedRetries+2)
	})
}

func TestCloudflaresBlockLosesNothingAtTheStart(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.whileDown(func() {
		r.Post(r.you, r.general, "HALT")
		for _, path := range []string{"/applications/@me", "/channels/*/messages"} {
			r.Inject(sandbox.Fault{Path: path, Times: blockedRetries + 1, Answer: sandbox.CloudflareBlock()})
		}
	})
	equal(t, "messages", personTexts(r.settle()), []string{"HALT"})
	_, err := r.client.History(t.Context(), chat.Channel{ID: id(r.general)}, 0, 1)
	succeed(t, err)
}
