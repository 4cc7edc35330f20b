package openai

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"postern/adapters"
)

func data(chunk string) string { return "data: " + chunk + "\n\n" }

func TestUsageIsReportedOrElseEstimated(t *testing.T) {
	const input = 3 // "Ada: hello"
	thought := data(`{"model":"m-1","choices":[{"delta":{"reasoning":"` + strings.Repeat("x", 398) + `"}}]}`)
	report := func(usage string) string { return data(`{"choices":[],"usage":` + usage + `}`) }
	for name, tt := range map[string]struct {
		answer http.HandlerFunc
		want   adapters.Usage
	}{
		"cached, with a cost and a model": {
			respond(200, sse, thought+hi+report(`{"prompt_tokens":70,"completion_tokens":3,"prompt_tokens_details":{"cached_tokens":60},"cost":0.002}`)+ending("stop")),
			adapters.Usage{Input: 70, Cached: 60, Output: 3, Model: "m-1", Cost: 2000, Reported: true},
		},
		"thinking only in the total": {
			respond(200, sse, hi+report(`{"prompt_tokens":7,"completion_tokens":3,"total_tokens":50}`)+ending("stop")), adapters.Usage{Input: 7, Output: 43},
		},
		"no report": {respond(200, sse, thought+hi+ending("stop")), adapters.Usage{Input: input, Output: 100, Model: "m-1", Estimated: true}},
		"cut off":   {respond(200, sse, thought+hi), adapters.Usage{Input: input, Output: 100, Model: "m-1", Estimated: true}},
		"cut off after an early report": {
			respond(200, sse, report(`{"prompt_tokens":7,"completion_tokens":1}`)+thought+hi), adapters.Usage{Input: 7, Output: 101, Model: "m-1", Estimated: true},
		},
		"failed after text":     {respond(200, sse, hi+data(`{"error":"out of memory"}`)), adapters.Usage{Input: input, Output: 1, Estimated: true}},
		"refused":               {respond(429, js, `{}`), adapters.Usage{}},
		"refused in the stream": {respond(200, sse, data(`{"error":"overloaded"}`)), adapters.Usage{}},
		"a web page":            {respond(200, "text/html", "<p>Hello"), adapters.Usage{}},
	} {
		reply, err := New(Config{URL: serve(t, tt.answer)}).Answer(t.Context(), hello, adapters.Discard{})
		if reply.Usage != tt.want {
			t.Errorf("%s: got %+v (%v), want %+v", name, reply.Usage, err, tt.want)
		}
	}
}

var withImage = adapters.Turn{New: []adapters.Line{{Author: "Ada", Text: "hello", Files: []adapters.File{
	{Name: "a.gif", Data: []byte("GIF89a" + strings.Repeat("x", 100_000))},
}}}}

func TestARequestThatIsStoppedBeforeItsHeadersIsEstimated(t *testing.T) {
	ctx, halt := context.WithCancel(t.Context())
	defer halt()
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		halt()
		<-r.Context().Done()
	})
	reply, err := New(Config{URL: address}).Answer(ctx, withImage, adapters.Discard{})
	if want := (adapters.Usage{Input: 3 + imageTokens, Estimated: true}); err == nil || reply.Usage != want {
		t.Errorf("got %+v, %v; want %+v", reply.Usage, err, want)
	}
}

func TestTheRetryWithoutImagesKeepsTheFirstUsage(t *testing.T) {
	agent, _ := picky(t, "image_url", respond(200, sse, data(`{"error":"bad image","usage":{"prompt_tokens":900}}`)))
	reply, err := agent.Answer(t.Context(), withImage, adapters.Discard{})
	if want := (adapters.Usage{Input: 903, Output: 1, Estimated: true}); err != nil || reply.Usage != want {
		t.Errorf("got %+v, %v; want %+v", reply.Usage, err, want)
	}
}
