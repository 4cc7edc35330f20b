package openai

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	goopenai "github.com/sashabaranov/go-openai"

	"postern/adapters"
)

// answerStands is how long a completion, a turn's or a probe's, spares the next probe.
const answerStands = time.Hour

// probe asks for one token, unless a recent completion has settled what that would show.
func (a *agent) probe(ctx context.Context) error {
	if known, err := a.verdict.get(); known {
		return err
	}
	request := goopenai.ChatCompletionRequest{
		Messages:  []goopenai.ChatCompletionMessage{{Role: goopenai.ChatMessageRoleUser, Content: "Say OK."}},
		MaxTokens: 1, // Most servers know only the old name.
	}
	c, err := a.complete(ctx, adapters.Turn{}, request, adapters.Discard{})
	if rejectsField(err, "max_completion_tokens") {
		request = goopenai.ChatCompletionRequest{Messages: request.Messages, MaxCompletionTokens: 1}
		c, err = a.complete(ctx, adapters.Turn{}, request, adapters.Discard{})
	}
	// A reasoning model needs more than one token, and Azure calls that a bad request. The key and the model are right.
	if rejectsField(err, "max_tokens", "max_completion_tokens", "max_output_tokens", "output limit") {
		err = nil
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = a.timedOut()
	}
	if err == nil || !c.usage.IsZero() { // A refusal costs nothing, so it may be asked for again at once.
		a.verdict.set(err)
	}
	return err
}

// A verdict is the result of the last completion that may have been billed.
type verdict struct {
	mu           sync.Mutex
	err          error
	until        time.Time
	failingSince time.Time
	list         listState
}

func (v *verdict) get() (known bool, _ error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return time.Now().Before(v.until), v.err
}

// set makes a success stand for answerStands, and a failure for as long as failures have lasted, up to that.
func (v *verdict) set(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err == nil {
		v.failingSince = time.Now()
	}
	stands := answerStands
	if v.err = err; err != nil {
		stands = min(stands, time.Since(v.failingSince))
	}
	v.until = time.Now().Add(stands)
}

// forget has the next probe ask the server.
func (v *verdict) forget() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.err, v.until = nil, time.Time{}
}

// noteList forgets the verdict if the list of models has changed, as it does when a key is revoked.
func (v *verdict) noteList(list listState) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if list != v.list {
		v.list, v.err, v.until = list, nil, time.Time{}
	}
}

// A load is the work that all profiles together give one server. A local
// server may do one thing at a time, and a check that waits for that is no failure.
type load struct {
	turns  atomic.Int64 // Those in flight.
	pieces atomic.Int64 // Counts the pieces of output that they have been sent.
}

// loads has a *load for each host.
var loads sync.Map

func loadOf(host string) *load {
	l, _ := loads.LoadOrStore(host, new(load))
	return l.(*load)
}
