package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

// A scriptedServer answers from a script, in memory, so that time can be simulated.
type scriptedServer struct {
	start time.Time

	mu      sync.Mutex
	replies []reply // Once they are used up, all is well.
	at      []time.Duration
}

type reply struct {
	status  int
	body    string
	headers map[string]string
}

func scripted(replies ...reply) (*Client, *scriptedServer) {
	c := NewBots(Config{Token: "token", URL: "http://127.0.0.1", Store: &memory{}, Log: slog.New(slog.DiscardHandler)}, nil).root
	w := &scriptedServer{start: time.Now(), replies: replies}
	c.rest.http.Transport = w
	return c, w
}

func (w *scriptedServer) RoundTrip(*http.Request) (*http.Response, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.at = append(w.at, time.Since(w.start))
	var r reply
	if len(w.replies) > 0 {
		r, w.replies = w.replies[0], w.replies[1:]
	}
	header := http.Header{}
	for key, value := range r.headers {
		header.Set(key, value)
	}
	return &http.Response{StatusCode: cmp.Or(r.status, http.StatusOK), Header: header, Body: io.NopCloser(strings.NewReader(r.body))}, nil
}

func (w *scriptedServer) times() []time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.at
}

func TestASpentBucketHoldsBackOnlyWhatSharesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted(
			reply{headers: map[string]string{"X-RateLimit-Bucket": "b", "X-RateLimit-Remaining": "1"}},
			reply{headers: map[string]string{"X-RateLimit-Bucket": "b", "X-RateLimit-Remaining": "0", "X-RateLimit-Reset-After": "2.5"}},
		)
		for _, req := range []Request{GetChannel.Request(1), ListMessages.Request(1), ListMessages.Request(2), ShowTyping.Request(1), GetChannel.Request(1)} {
			succeed(t, c.rest.do(t.Context(), req, nil))
		}
		equal(t, "requests", w.times(), []time.Duration{0, 0, 0, 0, 2500 * time.Millisecond})
	})
}

func TestEveryFormOf429IsWaitedOut(t *testing.T) {
	for name, tc := range map[string]struct {
		body    string
		headers map[string]string
		wait    time.Duration
		global  bool
	}{
		"body":          {`{"retry_after":1.5}`, map[string]string{"Retry-After": "2", "X-RateLimit-Remaining": "3"}, 1500 * time.Millisecond, false},
		"header":        {`{}`, map[string]string{"Retry-After": "2", "X-RateLimit-Scope": "shared"}, 2 * time.Second, false},
		"no time":       {`{}`, map[string]string{"X-RateLimit-Scope": "user"}, banPause, false},
		"global body":   {`{"retry_after":3,"global":true}`, nil, 3 * time.Second, true},
		"global header": {`{"retry_after":3}`, map[string]string{"X-RateLimit-Global": "true"}, 3 * time.Second, true},
		"global scope":  {`{"retry_after":3}`, map[string]string{"X-RateLimit-Scope": "global"}, 3 * time.Second, true},
		"absurd time":   {`{"retry_after":1e99}`, nil, maxPause, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, w := scripted(reply{http.StatusTooManyRequests, tc.body, tc.headers})
				limited := make(chan error)
				go func() { limited <- c.rest.do(t.Context(), createMessage.Request(1), nil) }()
				synctest.Wait()
				succeed(t, c.rest.do(t.Context(), respond.Request(1, "token"), nil))
				succeed(t, c.rest.do(t.Context(), createMessage.Request(2), nil))
				succeed(t, <-limited)
				want := []time.Duration{0, 0, 0, tc.wait}
				if tc.global {
					want[2] = tc.wait
				}
				equal(t, "requests", w.times(), want)
			})
		})
	}
}

func TestEndless429sAreNoLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted()
		for range 1000 {
			w.replies = append(w.replies, reply{status: http.StatusTooManyRequests, body: `{"retry_after":0}`})
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		if err := c.rest.do(ctx, createMessage.Request(1), nil); !errors.Is(err, context.DeadlineExceeded) || len(w.times()) > 40 {
			t.Errorf("%d requests in ten minutes, then %v", len(w.times()), err)
		}
	})
}

func TestMinorRequestsLeaveRoomUnderTheGlobalLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted()
		var all sync.WaitGroup
		for i := range 100 {
			all.Go(func() { _ = c.rest.do(t.Context(), ShowTyping.Request(i), nil) })
		}
		synctest.Wait()
		succeed(t, c.rest.do(t.Context(), createMessage.Request(0), nil))
		equal(t, "a post's wait", time.Since(w.start), 0)
		for i := range 100 {
			all.Go(func() { _ = c.rest.do(t.Context(), createMessage.Request(i), nil) })
		}
		all.Wait()
		at := w.times()
		equal(t, "requests", len(at), 201)
		for i := range at[50:] {
			if at[i+50]-at[i] < time.Second {
				t.Fatalf("more than 50 requests in the second from %v", at[i])
			}
		}
	})
}

func TestWebhooksHaveAGlobalLimitApartFromTheBots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted()
		for i := range perSecond {
			succeed(t, c.rest.do(t.Context(), createMessage.Request(i), nil))
			succeed(t, c.rest.do(t.Context(), executeWebhook.Request(i, "token"), nil))
		}
		equal(t, "the wait within both limits", time.Since(w.start), 0)
		succeed(t, c.rest.do(t.Context(), executeWebhook.Request(0, "token"), nil))
		equal(t, "the wait past one", time.Since(w.start), time.Second)
	})
}

func TestOnlyDiscordsOwnNoIsARefusal(t *testing.T) {
	for _, tc := range []struct {
		reply
		refused bool
	}{
		{reply{status: 403, body: `{"code":50013,"message":"Missing Permissions"}`}, true},
		{reply{status: 413, body: `<html>`}, true},
		{reply{status: 403, body: `<html>`}, false},
		{reply{status: 408, body: `{}`}, false},
		{reply{status: 502, body: `{"code":0}`}, false},
		{reply{status: 302, headers: map[string]string{"Location": "/elsewhere"}}, false},
		{reply{status: 200, body: `<html>`}, false},
		{reply{status: 200, body: `{}`}, false},
	} {
		c, w := scripted(tc.reply)
		_, err := c.Send(t.Context(), chat.Post{Text: "hello"})
		if err == nil || isFinal(err) != tc.refused || len(w.times()) != 1 {
			t.Errorf("%+v: %v after %d requests", tc, err, len(w.times()))
		}
	}
}

func TestNoRequestBeginsOnceItsContextHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted(reply{status: http.StatusTooManyRequests, body: `{"retry_after":60}`})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		errs := make(chan error)
		send := func(in chat.ID) {
			_, err := c.Send(ctx, chat.Post{Channel: chat.Channel{ID: in}, Text: "hello"})
			errs <- err
		}
		go send(1) // Waits out a 429.
		go send(1) // Waits its turn.
		<-ctx.Done()
		go send(2) // Has nothing to wait for.
		for range 3 {
			equal(t, "ended by its context", errors.Is(<-errs, context.DeadlineExceeded), true)
		}
		equal(t, "requests", len(w.times()), 1)
	})
}

func TestAPostThatIsStillConnectingEndsWithItsContext(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	connect := make(chan struct{})
	defer close(connect)
	r.client.rest.http.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
		cancel()
		<-connect
		return nil, net.ErrClosed
	}
	began := time.Now()
	_, err := r.client.Send(ctx, r.notice("too late"))
	if !errors.Is(err, context.Canceled) || time.Since(began) >= requestTimeout {
		t.Errorf("got %v after %v", err, time.Since(began))
	}
}

func TestAPostThatHasBegunIsSeenThrough(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	held := r.Inject(sandbox.Fault{Method: "POST", Apply: true, Hold: true})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_ = r.Wait(ctx, func() bool { return held.Hits() > 0 })
		cancel()
		held.Clear()
	}()
	got, err := r.client.Send(ctx, r.notice("in flight"))
	succeed(t, err)
	equal(t, "text", r.Message(got.String()).Content, "in flight")
}

func TestTheFirst401IsTheLast(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.awaitCommands()
	r.Inject(sandbox.Fault{Answer: sandbox.Status(http.StatusUnauthorized)})
	for range 5 {
		_, err := r.client.Send(t.Context(), r.notice("hello"))
		says(t, err, "Reset Token")
	}
	says(t, r.failure(), "Reset Token")
	equal(t, "401s", r.Counters().Unauthorized, 1)
}

func TestWhatIsForbiddenIsNotAskedAgainUntilPermissionsChange(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	in, m := r.channel("general"), id(r.Post(r.you, r.general, "hello").ID)
	r.Deny(r.general, sandbox.ViewChannel)
	for range 5 {
		says(t, r.bots.React(t.Context(), in, m, "👀"), "grant the bot Add Reactions")
		says(t, r.bots.Typing(t.Context(), in, ""), "grant the bot Send Messages")
		_, err := r.client.History(t.Context(), in, 0, 10)
		says(t, err, "grant the bot View Channel")
	}
	equal(t, "403s", r.Counters().Forbidden, 3)

	r.Deny(r.general, 0)
	r.Rename(r.general, "open")
	r.settle()
	succeed(t, r.bots.React(t.Context(), in, m, "👀"))
	equal(t, "reactions", r.Message(m.String()).Reactions, []string{"👀"})
}

func TestARefusalThatAChangeOfPermissionsOvertakesIsNotCached(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	refused := r.Inject(sandbox.Fault{Path: "/channels/*/typing", Times: 1, Hold: true, Answer: sandbox.Forbidden()})
	in, typed := r.channel("general"), make(chan error, 1)
	go func() { typed <- r.bots.Typing(t.Context(), in, "") }()
	r.await("the request", func() bool { return refused.Hits() > 0 })
	r.Rename(r.general, "open") // As a grant does, this updates the channel.
	r.settle()
	refused.Clear()
	says(t, <-typed, "grant the bot Send Messages")
	succeed(t, r.bots.Typing(t.Context(), in, ""))
}

func TestOnePersonsBlockStopsNoOtherReaction(t *testing.T) {
	c, _ := scripted(reply{status: http.StatusForbidden, body: `{"code":90001,"message":"Reaction blocked"}`})
	bots := &Bots{shared: c.shared, root: c, noAccess: newCache[botChannel, struct{}](refusalTTL)}
	says(t, bots.React(t.Context(), chat.Channel{ID: 1}, 2, "👀"), "Reaction blocked")
	succeed(t, bots.React(t.Context(), chat.Channel{ID: 1}, 3, "👀"))
}

func TestHeadersKeepABurstFromMeetingA429(t *testing.T) {
	t.Parallel()
	limit := sandbox.Limit{Requests: 3, Per: 100 * time.Millisecond}
	r := newRig(t, sandbox.Options{Limits: sandbox.Limits{Message: limit, Webhook: limit}})
	var all sync.WaitGroup
	for i := range 10 {
		for _, p := range []chat.Post{r.notice(fmt.Sprint(i)), r.personaPost(fmt.Sprint(i))} {
			all.Go(func() {
				if _, err := r.client.Send(t.Context(), p); err != nil {
					t.Error(err)
				}
			})
		}
	}
	all.Wait()
	equal(t, "messages", len(r.Messages(r.general)), 20)
	equal(t, "429s", r.Counters().RateLimited, 0)
	equal(t, "webhooks", len(r.Webhooks(r.general)), 1)
}

func TestErrorsAndLogsShowNoWebhookToken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.send(r.personaPost("first"))
	token := r.Webhooks(r.general)[0].Token
	var errs []error
	fail := func() {
		_, err := r.client.Send(t.Context(), r.personaPost("hello"))
		says(t, err, "post")
		errs = append(errs, err)
	}
	for _, answer := range []sandbox.Answer{sandbox.HangUp(), sandbox.Status(http.StatusBadGateway), sandbox.Forbidden()} {
		r.Inject(sandbox.Fault{Times: 1, Answer: sandbox.BanPage(0)})
		r.Inject(sandbox.Fault{Times: 1, Answer: answer})
		fail()
	}
	r.client.rest.base += "/%zz"
	fail()
	if text := fmt.Sprintf("%+v %s", errs, r.logs); strings.Contains(text, token) || strings.Contains(text, r.Token()) {
		t.Errorf("a token shows in %s", text)
	}
}

func TestTheClockIsCorrectedOnlyWhenItIsWrong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := scripted()
		now := time.Now()
		for _, tc := range []struct{ date, sent, want time.Duration }{
			{0, 0, 0},
			{-5 * time.Second, -5 * time.Second, 0}, // A slow response.
			{time.Hour, 0, time.Hour},
			{-time.Hour, 0, time.Second - time.Hour},
		} {
			c.rest.readClock(http.Header{"Date": {now.Add(tc.date).UTC().Format(http.TimeFormat)}}, now.Add(tc.sent))
			equal(t, fmt.Sprintf("%+v", tc), c.rest.now().Sub(now), tc.want)
		}
	})
}
