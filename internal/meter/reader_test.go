package meter

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"postern/internal/cost"
	"postern/internal/harness/assert"
	"postern/internal/provider"
	"postern/internal/work"
)

func events(data ...string) string {
	return "event: any\ndata: " + strings.Join(data, "\n\nevent: any\ndata: ") + "\n\n"
}

const (
	messageStart = `{"type":"message_start","message":{"model":"claude","usage":{"input_tokens":10,"cache_read_input_tokens":900,"cache_creation_input_tokens":90,"output_tokens":1}}}`
	// Its text has 40 bytes, and looks like a report.
	messageText = `{"type":"content_block_delta","delta":{"type":"text_delta","text":"}\"usage\":{\"output_tokens\":999}\\ 12345678"}}`
	messageEnd  = `{"type":"message_delta","usage":{"output_tokens":50}}`
	openAIUsage = `{"model":"gpt","usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":900},"output_tokens":50}}`
	chatText    = `{"model":"gpt","choices":[{"delta":{"content":"12345678"}}],"usage":null}`
	chatUsage   = `{"model":"gpt","choices":[],"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":900},"completion_tokens":50}}`
	geminiText  = `{"candidates":[{"content":{"parts":[{"text":"12345678"}]}}],"usageMetadata":{"promptTokenCount":1000}}`
	geminiEnd   = `{"modelVersion":"gemini","candidates":[{"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":1000,"cachedContentTokenCount":900,"candidatesTokenCount":20,"thoughtsTokenCount":30}}`
)

var (
	wholeMessage = events(messageStart, messageText, messageEnd, `{"type":"message_stop"}`)
	claudeUsage  = cost.Usage{Model: "claude", Input: 1000, Cached: 900, CacheWrite: 90, Output: 50}
	gptUsage     = cost.Usage{Model: "gpt", Input: 1000, Cached: 900, Output: 50}
	geminiUsage  = cost.Usage{Model: "gemini", Input: 1000, Cached: 900, Output: 50}
)

// samples are answers that end in order.
var samples = map[string]struct {
	endpoint endpoint
	answer   string
	want     cost.Usage
}{
	"streamed message":   {messages, wholeMessage, claudeUsage},
	"CRLF":               {messages, strings.ReplaceAll(wholeMessage, "\n", "\r\n"), claudeUsage},
	"broken event":       {messages, ": a comment {\n\n" + events(`{"cut": "off`) + wholeMessage, claudeUsage},
	"event on two lines": {responses, "data:{\"response\":\r\ndata:" + openAIUsage + "}", gptUsage},
	"whole message": {
		messages, `{"type":"message","model":"claude","usage":{"input_tokens":10,"cache_read_input_tokens":900,"cache_creation_input_tokens":90,"output_tokens":50}}`, claudeUsage,
	},
	"message that fails": {
		messages, events(messageStart, messageText, `{"type":"error"}`), cost.Usage{Model: "claude", Input: 1000, Cached: 900, CacheWrite: 90, Output: 10, Estimated: true},
	},
	"streamed response":   {responses, events(`{"response":{"usage":null,"error":null}}`, `{"delta":"Hi"}`, `{"response":`+openAIUsage+`}`), gptUsage},
	"whole response":      {responses, "\n " + openAIUsage, gptUsage},
	"streamed completion": {completions, events(chatText, chatUsage, "[DONE]"), gptUsage},
	"whole completion":    {completions, chatUsage, gptUsage},
	"reported cost": {
		completions, `{"usage":{"prompt_tokens":1,"cost":0.25}}`, cost.Usage{Model: "asked", Input: 1, Cost: cost.FromDollars(0.25), Reported: true},
	},
	"streamed content":      {generate, events(geminiText, geminiEnd), geminiUsage},
	"content in an array":   {generate, "[" + geminiText + ",\n" + geminiEnd + "]", geminiUsage},
	"whole content":         {generate, geminiEnd, geminiUsage},
	"stream without counts": {completions, events(chatText, "[DONE]"), cost.Usage{Model: "gpt"}},
	"no JSON":               {messages, "<html>\x00\xff</html>", cost.Usage{Model: "asked"}},
	"empty":                 {generate, "", cost.Usage{Model: "asked"}},
}

func TestEventPastTheBoundIsPassedOver(t *testing.T) {
	r := reader{dialect: readOpenAI}
	r.feed([]byte(`data: {"usage":{"prompt_tokens":5},"image":"`))
	piece := bytes.Repeat([]byte("x"), 1<<20)
	for range 3 * maxEvent / len(piece) {
		r.feed(piece)
	}
	r.feed([]byte("\"}\n\n"))
	assert.Equal(t, "usage", r.report.atEnd(0), cost.Usage{})
	assert.Equal(t, "memory is bounded", cap(r.object.text) < 2*maxEvent, true)

	r.feed([]byte(events(chatUsage)))
	assert.Equal(t, "input", r.report.atEnd(0).Input, 1000)
}

func FuzzReader(f *testing.F) {
	for _, s := range samples {
		f.Add([]byte(s.answer), uint(len(s.answer)/2))
	}
	f.Fuzz(func(t *testing.T, answer []byte, cut uint) {
		cut %= uint(len(answer) + 1)
		for _, api := range provider.All {
			read := func(body io.Reader) cost.Usage {
				c := newCall(newMemoryLedger(), request{api: api}, nil, work.Charge{})
				passed, err := io.ReadAll(c.measure(io.NopCloser(body)))
				assert.NoError(t, err)
				assert.Equal(t, "bytes passed on", string(passed), string(answer))
				c.end()
				return c.charge.Usage
			}
			whole := read(bytes.NewReader(answer))
			assert.Equal(t, "usage", whole, whole.Clamped())
			assert.Equal(t, "usage, read byte by byte", read(iotest.OneByteReader(bytes.NewReader(answer))), whole)
			assert.Equal(t, "usage, read in two pieces", read(io.MultiReader(bytes.NewReader(answer[:cut]), bytes.NewReader(answer[cut:]))), whole)
		}
	})
}
