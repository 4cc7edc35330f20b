package openai

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"postern/adapters"
)

func TestOnlyOutputAndToolsAreProgress(t *testing.T) {
	tool := func(status string) string {
		return "event: hermes.tool.progress\ndata: {\"tool\":\"make\",\"status\":\"" + status + "\"}\n\n"
	}
	stream := ": ping\n\nevent: ping\ndata: {}\n\n" + delta(`"role":"assistant","content":""`) +
		delta(`"reasoning":"hm"`) + tool("running") + tool("completed") + hi + ending("stop")
	var got []string
	turn := hello
	turn.Progress = func(tool string) { got = append(got, tool) }
	_, err := New(Config{URL: serve(t, respond(200, sse, stream))}).Answer(t.Context(), turn, adapters.Discard{})
	if want := []string{"", "make", "", ""}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAShortRetryAfterIsWaitedOut(t *testing.T) {
	for _, tt := range []struct {
		status              int
		header, value, body string
		refusals, wantAsked int
		wantWait            time.Duration
	}{
		{429, "Retry-After", "1", "", 1, 2, time.Second},
		{503, "Retry-After", "2.5", "", 2, 3, 5 * time.Second},
		{529, "Retry-After-Ms", "500", "", 1, 2, time.Second / 2},
		{429, "Retry-After", "Sat, 01 Jan 2000 00:00:07 GMT", "", 1, 2, 7 * time.Second},
		{429, "Retry-After", "0", "", 99, 1 + maxRetries, maxRetries * minRetryWait},
		{429, "Retry-After", "20", "", 99, 2, 20 * time.Second},
		{429, "Retry-After", "1e99", "", 99, 1, 0},
		{429, "Retry-After", "soon", "", 99, 1, 0},
		{429, "Retry-After", "1", `{"error":{"code":"insufficient_quota"}}`, 99, 1, 0},
		{500, "Retry-After", "1", "", 99, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			asked, began := 0, time.Now()
			_, err := retryWhileBusy(t.Context(), func() (completion, error) {
				if asked++; asked > tt.refusals {
					return completion{}, nil
				}
				e := newServerError(errors.New("no"), tt.status, []byte(tt.body))
				e.retryAfter = retryAfter(http.Header{tt.header: {tt.value}})
				return completion{}, e
			})
			if waited := time.Since(began); asked != tt.wantAsked || waited != tt.wantWait || (err == nil) != (asked > tt.refusals) {
				t.Errorf("%+v: asked %d times in %s, and got %v", tt, asked, waited, err)
			}
		})
	}
}

func TestAReasoningModelThatNeedsMoreThanOneTokenIsUp(t *testing.T) {
	address := serve(t, respond(400, js, `{"error":{"message":"Could not finish the message because max_tokens or model output limit was reached."}}`))
	if err := check(t.Context(), address, "gpt-5"); err != nil {
		t.Error(err)
	}
}

func TestACompletionSparesProbesUntilSomethingChanges(t *testing.T) {
	var probes, listStatus, turnStatus atomic.Int32
	listStatus.Store(404)
	a := New(Config{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			w.WriteHeader(int(listStatus.Load()))
		case r.Header.Get("X-Postern-Turn") != "":
			respond(int(turnStatus.Load()), sse, hi+ending("stop"))(w, r)
		default:
			probes.Add(1)
			respond(200, sse, ending("length"))(w, r)
		}
	})}).(*agent)
	turn := func(status int32) { turnStatus.Store(status); _, _ = a.Answer(t.Context(), hello, adapters.Discard{}) }
	anHourPasses := func() { a.verdict.until = a.verdict.until.Add(-answerStands) }
	for i, step := range []struct {
		before func()
		want   int32
	}{
		{func() {}, 1}, {func() {}, 0}, {anHourPasses, 1}, {func() { anHourPasses(); turn(200) }, 0},
		{func() { turn(500) }, 1}, {func() { listStatus.Store(401) }, 1}, {func() {}, 0},
	} {
		step.before()
		if err, got := a.Check(t.Context()), probes.Swap(0); err != nil || got != step.want {
			t.Errorf("check %d: %v after %d probes, want %d", i, err, got, step.want)
		}
	}
}

func TestProbesThatFailAndMayBeBilledBecomeRare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var v verdict
		probes := 0
		for range 8 * 120 { // A night of checks.
			if known, _ := v.get(); !known {
				probes++
				v.set(io.EOF)
			}
			time.Sleep(30 * time.Second)
		}
		if probes > 16 {
			t.Errorf("%d probes, want at most 16", probes)
		}
	})
}

func TestABusyServerPassesItsCheckAndADeadOneDoesNot(t *testing.T) {
	for _, tt := range []struct{ lists, writes, wantUp bool }{{true, false, true}, {false, true, true}, {false, false, false}} {
		t.Run(fmt.Sprintf("%+v", tt), func(t *testing.T) {
			began, checking, written := make(chan struct{}), make(chan struct{}), make(chan struct{}, 1)
			config := Config{Model: "local", URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				switch {
				case r.Method == http.MethodGet && tt.lists:
					listing("/srv/qwen.gguf")(w, r)
					return
				case r.Header.Get("X-Postern-Turn") == "":
					close(checking)
				default:
					close(began)
					if <-checking; tt.writes {
						respond(200, sse, hi)(w, r)
						_ = http.NewResponseController(w).Flush()
					} else {
						written <- struct{}{}
					}
				}
				<-r.Context().Done()
			})}
			go func() {
				_, _ = New(config).Answer(t.Context(), hello, draftFunc(func(string) { written <- struct{}{} }))
			}()
			<-began
			ctx := expiringContext{t.Context(), make(chan struct{})}
			go func() { <-written; close(ctx.expired) }()
			if err := New(config).(adapters.Checker).Check(ctx); (err == nil) != tt.wantUp {
				t.Errorf("got %v", err)
			}
		})
	}
}

// An expiringContext reaches its deadline when a test says so.
type expiringContext struct {
	context.Context
	expired chan struct{}
}

func (c expiringContext) Done() <-chan struct{} { return c.expired }
func (expiringContext) Value(any) any           { return nil }

func (c expiringContext) Err() error {
	select {
	case <-c.expired:
		return context.DeadlineExceeded
	default:
		return nil
	}
}
