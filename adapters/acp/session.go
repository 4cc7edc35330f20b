package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"postern/adapters"
	"postern/adapters/internal/lease"
	"postern/adapters/internal/workspace"
	"postern/internal/mcpserver"
	"postern/internal/panics"
	"postern/internal/proc"
)

// startTimeout covers starting the process and opening or loading its session.
const startTimeout = time.Minute

// A session is one conversation with an agent's process. One turn uses it at a time.
type session struct {
	conversation string
	ephemeral    bool // It is never stored, and ends with its turn.
	store        Sessions
	folder       *workspace.Folder
	workdir      workdir
	mode         string // The Turn.Mode of all its turns.
	lease        adapters.Lease
	process      *process
	port         *mcpserver.Port // Serves the lease's tools, if the agent takes them by HTTP.
	working      func(*exchange) // Tells the lease of work between turns.
	capabilities sdk.AgentCapabilities
	steerable    bool
	preferences  preferences
	span         span
	account      account

	bookmark
	justRestored bool     // It is from an earlier process, and has answered no prompt in this one.
	instructions string   // The last instructions that this process was sent.
	place        string   // The same for the text of Turn.Place.
	notes        []string // For the next reply.
}

// open starts a process, with the session of the turn's conversation in it.
func (a *Agent) open(ctx context.Context, turn adapters.Turn) (*session, error) {
	c := a.config
	// A process that a crash left behind could still be at work in the session to be loaded.
	if err := workspace.Sweep(c.Dir); err != nil {
		return nil, err
	}
	folder, err := workspace.New(c.Dir)
	if err != nil {
		return nil, err
	}
	held, err := lease.Take(ctx, turn)
	if err != nil {
		folder.Remove()
		return nil, err
	}
	p, err := startProcess(proc.Command{
		Args: c.Command, Dir: c.Dir, Environ: slices.Concat(c.Environ, held.Environ), Mark: folder.Variable(),
		Confine: c.Confine, Shared: []string{folder.Path}, Readable: turn.Readable, Workdir: turn.Workdir, Writable: turn.Writable,
	}, mcpserver.Names(held.Tools))
	if err != nil {
		held.Release()
		folder.Remove()
		return nil, err
	}
	s := &session{conversation: turn.Conversation, ephemeral: turn.Ephemeral, store: a.sessionsFor(turn), folder: folder, lease: held, process: p}
	s.workdir, s.mode = workdirOf(turn), turn.Mode
	s.working = func(e *exchange) { held.Working(lateWork{a, s, e}) }
	limited, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf(
		"%s opened no session within %s; check that AGENT_COMMAND starts it in ACP mode, and that it waits for no login", c.Command[0], startTimeout))
	defer cancel()
	if err := panics.Catch(func() error { return s.begin(limited, c.Sessions) }); err != nil {
		return nil, s.closeAfter(ctx, err)
	}
	return s, nil
}

// suits reports whether the session can take a turn. An agent is given its tools and its folder only as its session opens.
func (s *session) suits(turn adapters.Turn) bool {
	return slices.Equal(s.process.ownTools, mcpserver.Names(turn.Tools)) && s.workdir.equal(workdirOf(turn)) && s.mode == turn.Mode
}

// begin restores the conversation's session in the new process, or else opens a new one.
func (s *session) begin(ctx context.Context, preferenceStore Sessions) error {
	request, err := s.initialize(ctx)
	if err == nil {
		err = s.offerTools(&request)
	}
	if err == nil {
		s.preferences, err = loadPreferences(ctx, preferenceStore, s.conversation)
	}
	if err != nil {
		return err
	}
	if s.justRestored, err = s.restore(ctx, request); s.justRestored || err != nil {
		return err
	}
	settings, err := call[json.RawMessage](ctx, s.process, sdk.AgentMethodSessionNew, request)
	if err != nil {
		return s.explainTools(err)
	}
	var created sdk.NewSessionResponse
	if err := json.Unmarshal(settings, &created); err != nil {
		return fmt.Errorf("read the new session of %s: %w", s.process.command.Args[0], err)
	}
	b := bookmark{id: created.SessionId, baseline: baseline{CostKnown: true}}
	s.readSettings(b.baseline, settings)
	if err := s.saveFirstMode(ctx); err != nil {
		return err
	}
	return s.saveBookmark(ctx, b)
}

// readSettings takes the menu and the model from the answer that has opened or restored the session, and starts its account at b.
func (s *session) readSettings(b baseline, settings json.RawMessage) {
	s.process.menu.readOptions(settings)
	s.account.set(standing{baseline: b, span: s.span, model: s.withoutProvider(modelOfSession(settings))})
}

func (s *session) withoutProvider(model string) string {
	if _, name, ok := strings.Cut(model, ":"); ok && s.span == spanProcess { // Hermes Agent puts the provider first.
		return name
	}
	return model
}

// initialize learns what the agent can do, and returns the parameters for its session.
func (s *session) initialize(ctx context.Context) (sdk.NewSessionRequest, error) {
	request := sdk.NewSessionRequest{McpServers: []sdk.McpServer{}}
	response, err := call[sdk.InitializeResponse](ctx, s.process, sdk.AgentMethodInitialize, sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		// Without notices, agents put their warnings in the reply.
		ClientCapabilities: sdk.ClientCapabilities{Session: &sdk.ClientSessionCapabilities{Notices: &sdk.NoticeCapabilities{}}},
	})
	if err != nil {
		return request, err
	}
	if response.ProtocolVersion != sdk.ProtocolVersionNumber {
		return request, fmt.Errorf("%s speaks version %d of ACP, and Postern version %d; upgrade the older of the two",
			s.process.command.Args[0], response.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	s.capabilities, s.span = response.AgentCapabilities, spanOf(response.AgentInfo)
	s.steerable = gjson.GetBytes(response.Meta["steering"], "supported").Bool()
	if s.capabilities.SessionCapabilities.AdditionalDirectories != nil {
		request.AdditionalDirectories = []string{s.folder.Path}
	}
	request.Cwd, err = filepath.Abs(cmp.Or(s.workdir.path, s.process.command.Dir))
	return request, err
}

func (s *session) saveBookmark(ctx context.Context, b bookmark) error {
	if s.bookmark = b; s.ephemeral {
		return nil
	}
	if err := s.store.SetSession(ctx, s.conversation, b.String()); err != nil {
		return fmt.Errorf("save the agent's session: %w", err)
	}
	return nil
}

// closeAfter closes the session after a failure, and returns what to report.
func (s *session) closeAfter(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return errors.Join(err, s.close())
}

func (s *session) close() error {
	defer s.lease.Release()
	defer s.folder.Remove()
	if s.port != nil {
		defer s.port.Close()
	}
	if e := s.process.exchange.Load(); e != nil {
		e.stop(nil) // A request for permission may be waiting for a turn.
	}
	return s.process.child.Stop()
}
