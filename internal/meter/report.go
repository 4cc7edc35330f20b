package meter

import (
	"cmp"

	"github.com/tidwall/gjson"

	"postern/internal/cost"
)

// A report is what the events of one answer have told.
type report struct {
	usage    cost.Usage
	model    string
	written  int64 // The bytes of text, reasoning and tool calls.
	complete bool  // The provider has given its last count.
	failed   bool  // It has sent an error, after the status of a success.
}

// sofar returns the usage of a call that goes on, or was cut off. What is not reported yet is guessed.
// A request that the provider has not counted is taken as fresh input, which is too much if it was cached or has images.
func (r report) sofar(promptSize int64) cost.Usage {
	u := r.usage
	if !r.complete {
		u.Input = cmp.Or(u.Input, cost.EstimateTokens(promptSize))
		u.Output = max(u.Output, cost.EstimateTokens(r.written))
		u.Estimated = true
	}
	return u
}

// atEnd returns the usage of an answer that has ended in order. It is zero if the answer gave none.
func (r report) atEnd(promptSize int64) cost.Usage {
	if r.usage.IsZero() && !r.failed {
		return cost.Usage{}
	}
	return r.sofar(promptSize)
}

// count takes a provider's count, unless that is empty.
func (r *report) count(u cost.Usage, isLast bool) {
	if !u.IsZero() {
		r.usage, r.complete = u, isLast
	}
}

// addWritten counts the strings in a part of an event as written by the model.
func (r *report) addWritten(part gjson.Result, paths ...string) {
	for _, path := range paths {
		r.written += int64(len(part.Get(path).String()))
	}
}

// A dialect adds one event of a stream, or one whole answer, to a report.
type dialect func(r *report, event gjson.Result)

func readAnthropic(r *report, event gjson.Result) {
	switch kind := event.Get("type").Str; kind {
	case "content_block_delta":
		r.addWritten(event.Get("delta"), "text", "thinking", "partial_json")
	case "error":
		r.failed = true
	case "message_start":
		event = event.Get("message")
		fallthrough
	default:
		r.model = cmp.Or(event.Get("model").Str, r.model)
		if usage := event.Get("usage"); usage.IsObject() {
			r.count(cost.FromAnthropic(usage, r.usage), kind != "message_start")
		}
	}
}

// readOpenAI reads both responses and chat completions.
func readOpenAI(r *report, event gjson.Result) {
	if response := event.Get("response"); response.IsObject() {
		event = response
	}
	choice := event.Get("choices.0")
	r.addWritten(event, "delta")
	r.addWritten(choice.Get("delta"), "content", "reasoning", "reasoning_content", "tool_calls.0.function.arguments")
	r.model = cmp.Or(event.Get("model").Str, r.model)
	r.failed = r.failed || event.Get("error").IsObject() || event.Get("type").Str == "error"
	if usage := event.Get("usage"); usage.IsObject() {
		// Some servers count in every chunk.
		goesOn := choice.Get("delta.content").Str != "" && choice.Get("finish_reason").Str == ""
		r.count(cost.FromOpenAI(usage), !goesOn)
	}
}

func readGemini(r *report, event gjson.Result) {
	candidate := event.Get("candidates.0")
	for _, part := range candidate.Get("content.parts").Array() {
		r.addWritten(part, "text", "functionCall")
	}
	r.model = cmp.Or(event.Get("modelVersion").Str, r.model)
	r.failed = r.failed || event.Get("error").IsObject()
	isLast := r.complete || !candidate.Exists() || candidate.Get("finishReason").Str != ""
	r.count(cmp.Or(cost.FromGemini(event.Get("usageMetadata")), r.usage), isLast)
}
