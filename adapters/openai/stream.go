package openai

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	goopenai "github.com/sashabaranov/go-openai"

	"postern/adapters"
	"postern/internal/secret"
)

// usageTimeout is the longest that a finished reply waits for its usage, which
// comes in a chunk of its own.
const usageTimeout = time.Second

// A chunk is an event of a stream, or the whole answer of a server that does
// not stream.
type chunk struct {
	Choices []struct {
		Delta        goopenai.ChatCompletionStreamChoiceDelta `json:"delta"`
		Message      goopenai.ChatCompletionStreamChoiceDelta `json:"message"`
		FinishReason goopenai.FinishReason                    `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Input  int64 `json:"prompt_tokens"`
		Output int64 `json:"completion_tokens"`
	} `json:"usage"`
	Error any `json:"error"` // Its shape differs from server to server.
}

// A completion is what came of one request, even of one that failed.
type completion struct {
	text   string
	reason goopenai.FinishReason // Empty until it has finished.
	usage  adapters.Usage
}

// A reader gathers a completion from events.
type reader struct {
	*agent
	out adapters.Output
	completion
	written strings.Builder
	began   bool
	thought thoughtFilter
	total   int // Bytes of content, thought included.
}

// read gathers the completion. Only a finish_reason makes it a success: a proxy
// that loses its model may still close the stream cleanly.
func (a *agent) read(response *http.Response, out adapters.Output, cancel func()) (completion, error) {
	r := &reader{agent: a, out: out}
	for e, err := range events(response) {
		if r.reason != "" {
			_, _ = r.decode(e) // Only usage counts now, and nothing undoes the reply.
			continue
		}
		if err != nil {
			return r.completion, a.readError(err)
		}
		if err := r.handleEvent(e); err != nil {
			return r.completion, err
		}
		if r.reason != "" {
			defer time.AfterFunc(usageTimeout, cancel).Stop()
		}
	}
	switch {
	case r.reason != "":
		r.text += r.thought.flush()
		return r.completion, nil
	case r.began || hasType(response, "text/event-stream"):
		return r.completion, a.readError(io.ErrUnexpectedEOF)
	}
	return r.completion, a.notOpenAI()
}

// decode keeps a chunk's usage in place of the last: some servers repeat the
// running total in every chunk.
func (r *reader) decode(e event) (c chunk, err error) {
	err = json.Unmarshal(e.data, &c)
	if e.isChunk() && (c.Usage.Input > 0 || c.Usage.Output > 0) {
		r.usage = adapters.Usage{Input: max(0, c.Usage.Input), Output: max(0, c.Usage.Output)}
	}
	return c, err
}

func (r *reader) handleEvent(e event) error {
	if !e.isChunk() {
		if tool := e.toolStatus(); tool != "" {
			r.out.Status(secret.Redact(tool, r.secrets()))
		}
		return nil
	}
	c, err := r.decode(e)
	switch {
	case err != nil && r.began:
		return r.readError(err) // Most likely half a line.
	case err != nil:
		return r.notOpenAI()
	case c.Error != nil:
		return r.streamError(e.data)
	case len(c.Choices) == 0:
		return nil // Usage, or the verdict of a content filter.
	}
	r.began = true
	choice := c.Choices[0]
	if err := r.write(choice.Delta.Content + choice.Delta.Refusal + choice.Message.Content + choice.Message.Refusal); err != nil {
		return err
	}
	switch choice.FinishReason {
	case "error", "abort", "cancelled":
		return r.streamError(nil)
	case goopenai.FinishReasonNull:
	default:
		r.reason = choice.FinishReason
	}
	return nil
}

func (r *reader) write(text string) error {
	if r.total += len(text); r.total > adapters.MaxReply {
		return adapters.ErrTooLong
	}
	if text = r.thought.filter(text); text != "" {
		r.written.WriteString(text)
		r.text = r.written.String()
		r.out.Draft(text)
	}
	return nil
}

// reply keeps a text that was stopped early, and says so beneath it.
func (c completion) reply() (string, error) {
	var why, remedy string
	switch c.reason {
	case goopenai.FinishReasonLength:
		why, remedy = "the model reached its token limit", "raise it, or lower DISCORD_HISTORY_BACKFILL_LIMIT"
	case goopenai.FinishReasonContentFilter:
		why, remedy = "the server's content filter stopped the reply", "ask in other words"
	case goopenai.FinishReasonToolCalls, goopenai.FinishReasonFunctionCall:
		why, remedy = "the model called a tool that its server did not run", "use a server that runs its own tools"
	default:
		return c.text, nil
	}
	if strings.TrimSpace(c.text) == "" {
		return "", fmt.Errorf("%s before any text came; %s", why, remedy)
	}
	return c.text + "\n\n(Cut short: " + why + ".)", nil
}
