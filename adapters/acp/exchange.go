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

// An exchange gathers what an agent says and asks, from the end of one turn to the
// end of the next. Whatever comes before that turn is attached waits for it.
type exchange struct {
	session sdk.SessionId
	process *process
	account *account
	// working is called if the agent begins to work before a turn is attached.
	working  func(*exchange)
	attached chan struct{} // Closed once out is set.
	changed  chan struct{} // Has a value after an update, or the start or end of a request.
	// ctx ends with the turn. From then on, no new call to out begins.
	ctx      context.Context
	stop     context.CancelCauseFunc
	requests sync.WaitGroup

	mu           sync.Mutex
	out          adapters.Output
	phase        phase
	proceed      func(adapters.Usage) error // The turn's, or nil.
	progress     func(tool string)          // The turn's, or nil.
	showPlan     func([]adapters.PlanStep)  // The turn's, or nil.
	plan         []adapters.PlanStep
	tally        tally
	status       string
	reply        replyBuilder
	message      sdk.MessageId // The current message, if the agent numbers them.
	notes        []string
	failing      bool // The agent has announced a failure, so further text is its cause.
	failureText  []byte
	tools        map[sdk.ToolCallId]toolCall
	usedTool     bool
	denied       bool // A request for permission was denied.
	openRequests int  // Requests for permission that are waiting.
}

func newExchange(s *session) *exchange {
	e := &exchange{
		session: s.id, process: s.process, account: &s.account, working: s.working,
		attached: make(chan struct{}), changed: make(chan struct{}, 1),
		reply: replyBuilder{draft: func(string) {}}, tools: map[sdk.ToolCallId]toolCall{},
	}
	e.ctx, e.stop = context.WithCancelCause(context.Background())
	return e
}

// attach gives the exchange to a turn, and shows that turn what has come so far.
// It reports false if another turn has the exchange.
func (e *exchange) attach(ctx context.Context, out adapters.Output, proceed func(adapters.Usage) error, turn adapters.Turn) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.out != nil {
		return false
	}
	e.out, e.reply.draft, e.proceed, e.progress, e.showPlan = out, out.Draft, proceed, turn.Progress, turn.ShowPlan
	e.tally.begin(e.account.get(), e.phase == phaseIdle)
	unlink := context.AfterFunc(ctx, func() { e.stop(context.Cause(ctx)) })
	context.AfterFunc(e.ctx, func() { unlink() })
	if ctx.Err() != nil { // AfterFunc's goroutine may run only after the prompt has been sent.
		e.stop(context.Cause(ctx))
	}
	if e.reply.text.Len() > 0 {
		out.Draft(e.reply.text.String())
	}
	if e.status != "" {
		out.Status(e.status)
	}
	e.noteProgress()
	e.passPlan()
	close(e.attached)
	return true
}

// prompted notes the text of a prompt that is about to be sent.
func (e *exchange) prompted(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() == nil {
		e.tally.calls.read(len(text))
	}
}

// enterPhase moves to a phase, and reports whether what the agent sends now belongs to a turn. The caller holds e.mu.
func (e *exchange) enterPhase(next phase) bool {
	if e.out == nil && e.phase == phaseIdle && next != phaseIdle {
		e.working(e)
	}
	e.phase = next
	select {
	case e.changed <- struct{}{}:
	default:
	}
	return e.out != nil || e.phase != phaseIdle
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
	e.tally.add(u, len(e.tools)) // An agent that is told to stop may still report its cost.
	switch {
	case e.ctx.Err() != nil:
	case !e.enterPhase(e.phase.after(u)):
	case u.AgentMessageChunk != nil:
		e.addChunk(u.AgentMessageChunk)
	case u.ToolCall != nil:
		c := u.ToolCall
		e.reply.endMessage()
		e.trackToolCall(c.ToolCallId, toolCall{c.Title, c.RawInput, c.Content, c.Locations}, c.Status)
	case u.ToolCallUpdate != nil:
		c := u.ToolCallUpdate
		status, _ := c.Status.Value()
		e.trackToolCall(c.ToolCallId, e.tools[c.ToolCallId].with(sdk.ToolCallUpdate{Title: c.Title, RawInput: c.RawInput, Content: c.Content, Locations: c.Locations}), status)
	case u.Plan != nil:
		e.setPlan(u.Plan.Entries)
	case u.Notice != nil && u.Notice.Severity != sdk.NoticeSeverityInfo:
		e.warn(u.Notice)
	case u.SessionInfoUpdate != nil && announcesFailure(u.SessionInfoUpdate):
		e.failing = true
	}
	if showsWork(u) && e.ctx.Err() == nil {
		e.noteProgress()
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

// trackToolCall shows a running tool as the status, and keeps the tool for a request that names only its id.
func (e *exchange) trackToolCall(id sdk.ToolCallId, t toolCall, status sdk.ToolCallStatus) {
	known, tracked := e.tools[id]
	e.usedTool = true
	if t.title != known.title {
		if e.status = e.mask(t.title); e.out != nil {
			e.out.Status(e.status)
		}
	}
	switch {
	case status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed:
		delete(e.tools, id)
		e.tally.toolEnded(t.content)
	case tracked || len(e.tools) < maxToolCalls:
		e.tools[id] = t
	}
}

func (e *exchange) mask(text string) string { return terminal.Mask(text, e.process.command.Environ) }

// end withdraws the open requests for permission, and returns what was said and used.
// It fails with err, or else if the agent has announced a failure.
func (e *exchange) end(result sdk.PromptResponse, err error) (adapters.Reply, error) {
	defer e.requests.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stop(nil)
	if e.failing && err == nil {
		err = &agentError{e.process.command, &sdk.RequestError{Message: string(e.failureText)}}
	}
	usage, next := e.tally.close(result, err)
	e.account.set(next)
	text := e.reply.end()
	return adapters.Reply{Text: text, Silent: e.reply.endsSilent, Notes: e.notes, Usage: usage}, err
}
