package acp

import (
	"context"
	"slices"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
	"postern/internal/panics"
	"postern/internal/terminal"
)

// maxWarnings bounds the warnings that one process may have posted.
const maxWarnings = 20

// An exchange gathers what an agent says and asks during one turn.
type exchange struct {
	session sdk.SessionId
	process *process
	out     adapters.Output
	// ctx ends with the turn. From then on, no new call to out begins.
	ctx      context.Context
	stop     context.CancelCauseFunc
	requests sync.WaitGroup

	mu          sync.Mutex
	reply       replyBuilder
	message     sdk.MessageId // The current message, if the agent numbers them.
	notes       []string
	failing     bool // The agent has announced a failure, so further text is its cause.
	failureText []byte
	tools       map[sdk.ToolCallId]tool
	open        int // Requests for permission that are waiting.
}

func newExchange(ctx context.Context, s *session, out adapters.Output) *exchange {
	e := &exchange{session: s.id, process: s.process, out: out, reply: replyBuilder{draft: out.Draft}, tools: map[sdk.ToolCallId]tool{}}
	e.ctx, e.stop = context.WithCancelCause(ctx)
	return e
}

// catch runs fn on a goroutine of the connection, and fails the turn if fn panics.
func (e *exchange) catch(fn func()) {
	if err := panics.Catch(func() error { fn(); return nil }); err != nil {
		e.stop(err)
	}
}

func (e *exchange) update(u sdk.SessionUpdate) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.ctx.Err() != nil:
	case u.AgentMessageChunk != nil:
		e.addChunk(u.AgentMessageChunk)
	case u.ToolCall != nil:
		c := u.ToolCall
		e.reply.endMessage()
		e.track(c.ToolCallId, tool{c.Title, c.RawInput, c.Content, c.Locations}, c.Status)
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		status, _ := c.Status.Value()
		e.track(c.ToolCallId, e.tools[c.ToolCallId].with(sdk.ToolCallUpdate{Title: c.Title, RawInput: c.RawInput, Content: c.Content, Locations: c.Locations}), status)
	case u.Notice != nil && u.Notice.Severity != sdk.NoticeSeverityInfo:
		e.warn(u.Notice)
	case u.SessionInfoUpdate != nil && announcesFailure(u.SessionInfoUpdate):
		e.failing = true
	}
}

func (e *exchange) addChunk(chunk *sdk.SessionUpdateAgentMessageChunk) {
	if id := chunk.MessageId; id != nil && *id != e.message {
		e.message = *id
		e.reply.endMessage()
	}
	switch c := chunk.Content; {
	case c.Text != nil:
		e.write(c.Text.Text)
	case c.ResourceLink != nil:
		e.write(" " + c.ResourceLink.Uri + " ")
	default:
		e.note("The agent sent an image or other content that is not shown. It can attach files through POSTERN_OUTBOX.")
	}
}

func (e *exchange) write(text string) {
	switch {
	case e.reply.length()+len(e.failureText)+len(text) > adapters.MaxReply:
		e.stop(adapters.ErrTooLong)
	case e.failing:
		e.failureText = append(e.failureText, text...)
	default:
		e.reply.add(text)
	}
}

// warn passes on a warning, unless this process has given it before: some
// agents repeat theirs in every turn.
func (e *exchange) warn(n *sdk.SessionUpdateNotice) {
	text := n.Title
	if n.Description != nil {
		text += ": " + *n.Description
	}
	if text = e.mask(text); len(e.process.warned) < maxWarnings && !slices.Contains(e.process.warned, text) {
		e.process.warned = append(e.process.warned, text)
		e.note(text)
	}
}

func (e *exchange) note(text string) {
	if !slices.Contains(e.notes, text) {
		e.notes = append(e.notes, text)
	}
}

// track shows a running tool as the status, and keeps the tool for a request that names only its id.
func (e *exchange) track(id sdk.ToolCallId, t tool, status sdk.ToolCallStatus) {
	known, tracked := e.tools[id]
	if t.title != known.title {
		e.out.Status(e.mask(t.title))
	}
	switch {
	case status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed:
		delete(e.tools, id)
	case tracked || len(e.tools) < maxTools:
		e.tools[id] = t
	}
}

func (e *exchange) mask(text string) string { return terminal.Mask(text, e.process.command.Environ) }

// end withdraws the open requests for permission, and returns what was said.
// It fails if the agent has announced a failure.
func (e *exchange) end() (reply adapters.Reply, err error) {
	defer e.requests.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stop(nil)
	if e.failing {
		err = &agentError{e.process.command, &sdk.RequestError{Message: string(e.failureText)}}
	}
	return adapters.Reply{Text: e.reply.end(), Notes: e.notes}, err
}
