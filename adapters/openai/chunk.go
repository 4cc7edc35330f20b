package openai

import (
	"strings"

	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// A chunk is an event of a stream, or the whole answer of a server that does not stream.
// Servers differ in the types of its fields, so each is read by itself and none can spoil another.
type chunk struct {
	failed    bool
	hasChoice bool
	delta     output
	message   output // The whole reply so far, which some servers send beside each delta.
	reason    goopenai.FinishReason
}

// An output is what the model has written.
type output struct {
	text   string
	calls  []toolCall
	hidden int // Bytes of reasoning and of tool calls.
}

func (o output) size() int { return len(o.text) + o.hidden }

func parseChunk(data gjson.Result) chunk {
	choice := data.Get("choices.0")
	c := chunk{
		failed: isSet(data.Get("error")), hasChoice: choice.Exists(),
		delta: parseOutput(choice.Get("delta")), message: parseOutput(choice.Get("message")),
	}
	switch reason := strings.ToLower(choice.Get("finish_reason").Str); reason {
	case "null":
	case "model_length", "max_tokens":
		c.reason = goopenai.FinishReasonLength
	default:
		c.reason = goopenai.FinishReason(reason)
	}
	return c
}

// isSet reports whether a field has a value that is not empty.
func isSet(field gjson.Result) bool {
	return field.Bool() || field.Str != "" || field.IsObject() && len(field.Map()) > 0 || field.Get("#").Int() > 0
}

func parseOutput(field gjson.Result) (o output) {
	o.addContent(field.Get("content"))
	o.text += field.Get("refusal").Str
	// Servers name the reasoning in one of these ways, or in several at once.
	o.hidden += max(len(field.Get("reasoning_content").String()), len(field.Get("reasoning").String()),
		len(field.Get("reasoning_text").Str), len(field.Get("reasoning_details.0.text").Str))
	o.calls = parseToolCalls(field.Get("tool_calls"))
	for _, call := range o.calls {
		o.hidden += len(call.name) + len(call.arguments)
	}
	return o
}

// addContent takes a string, a part, or a list of either. Parts such as references and images are left out.
func (o *output) addContent(content gjson.Result) {
	for _, part := range content.Array() {
		switch kind := part.Get("type").Str; {
		case part.Type == gjson.String:
			o.text += part.Str
		case strings.Contains(kind, "thinking"), strings.Contains(kind, "reasoning"), part.Get("thought").Bool():
			var thought output
			for _, name := range []string{"thinking", "reasoning", "text"} {
				thought.addContent(part.Get(name))
			}
			o.hidden += thought.size()
		case kind == "", kind == "text", kind == "output_text", kind == "refusal":
			o.text += part.Get("text").Str + part.Get("refusal").Str
		}
	}
}
