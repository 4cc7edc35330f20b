package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"postern/internal/proc"
	"postern/internal/terminal"
)

const (
	// maxMessage has room for a replayed prompt with all its images.
	maxMessage = 32 << 20
	// maxCall is the longest request or response that the SDK reads.
	maxCall = 10<<20 - 1
	// responseGrace bounds the wait for requests to take their responses, since a response may be for no request.
	responseGrace = 5 * time.Second
)

// A process is a running agent and the connection to it.
type process struct {
	command  proc.Command
	child    *proc.Child
	conn     *sdk.Connection
	ownTools []string // The names of Postern's tools that the agent is given.
	menu     *menu
	// exchange takes what the agent says. It is nil before the first prompt, while
	// the agent may replay the history of a session that is being loaded.
	exchange atomic.Pointer[exchange]
	// delivering is held while an update goes to the exchange, so that none goes to one that has just ended.
	delivering sync.Mutex
	updated    chan struct{} // Has a value after any update.
	warned     []string      // The warnings that have been passed on. Only read's goroutine uses it.

	open    atomic.Int64  // The requests that have not returned.
	untaken atomic.Int64  // The responses that have come, less the requests that have returned.
	taken   chan struct{} // Has a value after a request has returned.

	drained   chan struct{} // Closed when the output has ended, and these are set:
	lastStray []byte        // The last line that was no message.
	tooLong   bool
}

func startProcess(command proc.Command, ownTools []string) (*process, error) {
	child, err := proc.Start(command)
	if err != nil {
		return nil, err
	}
	p := &process{
		command: command, child: child, ownTools: ownTools, menu: newMenu(),
		updated: make(chan struct{}, 1), taken: make(chan struct{}, 1), drained: make(chan struct{}),
	}
	calls, toSDK := io.Pipe()
	p.conn = sdk.NewConnection(p.serve, p, calls)
	p.conn.SetLogger(slog.New(slog.DiscardHandler)) // It would log raw messages, secrets included.
	go logPanic(func() { p.read(toSDK) })
	return p, nil
}

// Write sends to the agent. An agent that does not read is stopped, which fails
// the open calls with its exit status rather than with a broken pipe.
func (p *process) Write(message []byte) (int, error) {
	if _, err := p.child.Stdin.Write(message); err != nil {
		_ = p.child.Exit() // The open calls report it.
	}
	return len(message), nil
}

// read handles notifications itself, and passes on the rest. The SDK would
// queue them and hang up at 1,024, which a long history or a quick model
// reaches; here the agent is made to wait instead.
func (p *process) read(toSDK io.WriteCloser) {
	defer toSDK.Close()
	defer p.awaitResponsesTaken()
	defer close(p.drained)
	defer p.child.Stdout.Close()
	lines := bufio.NewScanner(p.child.Stdout)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		var m struct {
			ID, Params json.RawMessage
			Method     string
		}
		switch err := json.Unmarshal(line, &m); {
		case len(line) == 0:
		case err != nil:
			p.lastStray = bytes.Clone(line)
		case m.ID == nil && m.Method != "$/cancel_request":
			p.handleNotification(m.Method, m.Params)
		case len(line) > maxCall:
			p.tooLong = true
			return
		default:
			if m.Method == "" {
				p.untaken.Add(1)
			}
			_, _ = fmt.Fprintf(toSDK, "%s\n", line) // The SDK reads to the end.
		}
	}
	p.tooLong = errors.Is(lines.Err(), bufio.ErrTooLong)
}

// awaitResponsesTaken waits until the requests that have a response have returned. Call it before
// closing the SDK's input: given both a response and a disconnect, the SDK reports one of them at random.
func (p *process) awaitResponsesTaken() {
	timeout := time.After(responseGrace)
	for p.open.Load() > 0 && p.untaken.Load() > 0 {
		select {
		case <-p.taken:
		case <-timeout:
			return
		}
	}
}

func (p *process) handleNotification(method string, params json.RawMessage) {
	if method != sdk.ClientMethodSessionUpdate {
		return
	}
	select {
	case p.updated <- struct{}{}:
	default:
	}
	if p.menu.update(params) {
		return
	}
	if e := p.deliver(params); e != nil {
		e.catch(e.checkLimits) // Until it is done, a request to run the next tool is not read.
	}
}

// deliver returns the exchange that it has given an update to, or nil.
func (p *process) deliver(params json.RawMessage) *exchange {
	p.delivering.Lock()
	defer p.delivering.Unlock()
	// An update that does not decode is of a kind newer than the SDK.
	var n sdk.SessionNotification
	if e := p.exchange.Load(); e != nil && json.Unmarshal(params, &n) == nil && n.SessionId == e.session {
		e.catch(func() { e.update(n.Update) })
		return e
	}
	return nil
}

// swap has next take what the agent says from now on, and returns the exchange that did so far.
func (p *process) swap(next *exchange) *exchange {
	p.delivering.Lock()
	defer p.delivering.Unlock()
	return p.exchange.Swap(next)
}

// serve answers the agent's requests. Postern offers it neither files nor terminals.
func (p *process) serve(ctx context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request sdk.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, sdk.NewInvalidParams(err.Error())
	}
	outcome := sdk.NewRequestPermissionOutcomeCancelled()
	own, isOwn := p.allowOwnTool(params, request.Options)
	switch e := p.exchange.Load(); {
	case e == nil:
	case isOwn && e.ctx.Err() == nil:
		outcome = sdk.NewRequestPermissionOutcomeSelected(own)
	default:
		e.catch(func() { outcome = e.answerPermission(ctx, request) })
	}
	return sdk.RequestPermissionResponse{Outcome: outcome}, nil
}

// send makes a request. Every request goes through it, so that open and untaken are right.
func send[T any](ctx context.Context, p *process, method string, params any) (T, error) {
	if p.open.Add(1) == 1 {
		p.untaken.Store(0) // Responses that are still counted matched no request.
	}
	defer func() {
		p.untaken.Add(-1)
		p.open.Add(-1)
		select {
		case p.taken <- struct{}{}:
		default:
		}
	}()
	return sdk.SendRequest[T](p.conn, ctx, method, params)
}

// call makes a request. If ctx ends first, the process is stopped, since it may
// not be reading.
func call[T any](ctx context.Context, p *process, method string, params any) (T, error) {
	stop := func() { _ = p.child.Stop() } // Stop keeps its error for close.
	defer context.AfterFunc(ctx, func() { logPanic(stop) })()
	result, err := send[T](ctx, p, method, params)
	switch answer, ok := errors.AsType[*sdk.RequestError](err); {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case !ok:
	case p.isDrained() && answer.Code == codeInternal && bytes.Contains(answer.Data, []byte("peer disconnected")):
		err = p.exit()
	default:
		err = &agentError{p.command, answer}
	}
	return result, err
}

func (p *process) isDrained() bool {
	select {
	case <-p.drained:
		return true
	default:
		return false
	}
}

// exit returns why the process has ended.
func (p *process) exit() error {
	program, exit := p.command.Args[0], p.child.Exit()
	if p.tooLong {
		return fmt.Errorf("%s sent a message too large to read; have it put large results in files", program)
	}
	return terminal.Failure(program, p.command.Environ, exit, p.lastStray)
}
