package openai

import (
	"cmp"
	"encoding/json"
	"errors"

	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"postern/adapters"
	"postern/internal/cost"
)

// imageTokens is a guess for one image. Providers scale images down, so their bytes say little.
const imageTokens = 1000

// A tally gathers what one request has used.
type tally struct {
	report     adapters.Usage // The server's last. Some repeat the running total in every chunk.
	model      string
	unreported int64 // Bytes of output since that report, reasoning included.
}

// add takes in a chunk that has so many bytes of output.
func (t *tally) add(chunk gjson.Result, written int) {
	t.model = cmp.Or(chunk.Get("model").Str, t.model)
	if u := adapters.Usage(cost.FromOpenAI(chunk.Get("usage"))); !u.IsZero() {
		t.report, t.unreported = u, 0
		return
	}
	t.unreported += int64(written)
}

// usage returns the server's report, with an estimate for what that leaves out. err is how the response ended.
func (t *tally) usage(request goopenai.ChatCompletionRequest, err error) adapters.Usage {
	u := t.report
	switch {
	case u.Tokens() > 0 && (err == nil || t.unreported == 0):
	case u.IsZero() && t.unreported == 0 && isRefusal(err):
		return adapters.Usage{}
	default:
		u.Input = cmp.Or(u.Input, estimateInput(request))
		u.Output += cost.EstimateTokens(t.unreported)
		u.Estimated = true
	}
	u.Model = t.model
	return u
}

// isRefusal tells a response that is an error, or no completion at all, from one that was cut off.
func isRefusal(err error) bool {
	_, failed := errors.AsType[*serverError](err)
	_, foreign := errors.AsType[notOpenAIError](err)
	return failed || foreign
}

func estimateInput(request goopenai.ChatCompletionRequest) int64 {
	var text, images int64
	for _, m := range request.Messages {
		text += int64(len(m.Content))
		for _, call := range m.ToolCalls {
			text += int64(len(call.Function.Arguments))
		}
		for _, part := range m.MultiContent {
			if text += int64(len(part.Text)); part.ImageURL != nil {
				images++
			}
		}
	}
	if len(request.Tools) > 0 {
		tools, _ := json.Marshal(request.Tools) // The request has been encoded before.
		text += int64(len(tools))
	}
	return cost.EstimateTokens(text) + images*imageTokens
}
