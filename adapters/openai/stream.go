package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"postern/adapters"
	"postern/internal/secret"
)

// usageTimeout is the longest that a finished reply waits for its usage, which
// comes in a chunk of its own.
const usageTimeout = time.Second

// A completion is what came of one request, even of one that failed.
type completion struct {
	text   string
	reason goopenai.FinishReason // Empty until it has finished.
	usage  adapters.Usage
	calls  []toolCall
	// earlier is the last text of an earlier round of the turn, which called tools.
	earlier string
}

// A reader gathers a completion from events.
type reader struct {
	*agent
	out      adapters.Output
	progress func(tool string) // The turn's, or nil.
	completion
	tally     *tally
	written   strings.Builder
	began     bool
	hasDeltas bool // Output has come in a delta, so a message only repeats it.
	thought   thoughtFilter
	total     int // Bytes of content, thought and calls included.
}

// read gathers the completion. Only a finish_reason makes it a success: a proxy
// that loses its model may still close the stream cleanly.
func (r *reader) read(ctx context.Context, response *http.Response, cancel func()) (completion, error) {
	for e, err := range events(response) {
		if r.reason != "" {
			_, _ = r.decode(e) // Only usage counts now, and nothing undoes the reply.
			continue
		}
		if err != nil {
			return r.completion, r.readError(err)
		}
		if err := r.handleEvent(ctx, e); err != nil {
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
		return r.completion, r.readError(io.ErrUnexpectedEOF)
	}
	return r.completion, r.notOpenAI()
}

// decode returns a chunk whose delta has all that is new in it, and adds that to the tally.
func (r *reader) decode(e event) (_ chunk, ok bool) {
	data := gjson.ParseBytes(e.data)
	if !e.isChunk() || !data.IsObject() || !json.Valid(e.data) {
		return chunk{}, false
	}
	c := parseChunk(data)
	if r.hasDeltas = r.hasDeltas || c.delta.text != "" || len(c.delta.calls) > 0; !r.hasDeltas && c.message.size() > 0 {
		c.delta = c.message
	}
	r.tally.add(data, c.delta.size())
	return c, true
}

func (r *reader) handleEvent(ctx context.Context, e event) error {
	if r.handleAgentEvent(ctx, e) || !e.isChunk() {
		return nil
	}
	c, ok := r.decode(e)
	switch {
	case !ok && r.began:
		return r.readError(io.ErrUnexpectedEOF) // Most likely half a line.
	case !ok:
		return r.notOpenAI()
	case c.failed:
		return r.streamError(e.data)
	case !c.hasChoice:
		return nil // Usage, or the verdict of a content filter.
	}
	r.began = true
	if c.delta.size() > 0 { // An empty delta only keeps the connection alive.
		r.noteProgress("")
	}
	if err := r.write(c.delta); err != nil {
		return err
	}
	if r.addCalls(c.delta.calls); len(r.calls) > maxCalls {
		return errCalls
	}
	if c.reason == "error" || c.reason == "abort" || c.reason == "cancelled" {
		return r.streamError(nil)
	}
	r.reason = c.reason
	return nil
}

// handleAgentEvent shows what a server that runs tools says of them, and reports whether the event is of that kind.
func (r *reader) handleAgentEvent(ctx context.Context, e event) bool {
	redact := func(text string) string { return secret.Redact(text, r.secrets()) }
	if request, ok := e.approval(); ok {
		r.out.Approve(ctx, adapters.Approval{Title: redact(request.Title), Detail: redact(request.Detail)})
		r.noteProgress("waiting for permission")
		return true
	}
	tool, ok := e.tool()
	if tool != "" {
		r.out.Status(redact(tool))
	}
	if ok {
		r.noteProgress(redact(tool))
	}
	return ok
}

func (r *reader) noteProgress(tool string) {
	if r.load.pieces.Add(1); r.progress != nil {
		r.progress(tool)
	}
}

func (r *reader) write(o output) error {
	for _, call := range o.calls {
		r.total += len(call.arguments)
	}
	if r.total += len(o.text); r.total > adapters.MaxReply {
		return adapters.ErrTooLong
	}
	if text := r.thought.filter(o.text); text != "" {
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
		if strings.TrimSpace(c.text) == "" {
			return c.earlier, nil
		}
		return c.text, nil
	}
	if strings.TrimSpace(c.text) == "" {
		return "", fmt.Errorf("%s before any text came; %s", why, remedy)
	}
	return c.text + "\n\n(Cut short: " + why + ".)", nil
}
