package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	sdk "github.com/coder/acp-go-sdk"
)

// replayQuiet is the silence that ends a replay. An agent should finish the
// replay before it answers the request to load, but may not.
const replayQuiet = 250 * time.Millisecond

const noteNewSession = "The agent could not load its earlier session, so it began a new one from the channel's recent messages."

// errSessionLost is a refusal without a word, of the first prompt in a restored
// session. Hermes Agent reports success on loading a session that it has lost, and then refuses every prompt so.
var errSessionLost = errors.New("the agent refuses to go on in its earlier session; start afresh with /reset")

// restore brings back the conversation's last session, if there is one and the agent can.
func (s *session) restore(ctx context.Context, params sdk.NewSessionRequest) (bool, error) {
	saved, err := s.store.Session(ctx, s.conversation)
	if err != nil {
		return false, fmt.Errorf("look up the agent's session: %w", err)
	}
	s.bookmark = parseBookmark(saved)
	if s.id == "" {
		return false, nil
	}
	request := sdk.LoadSessionRequest{
		SessionId: s.id, Cwd: params.Cwd, McpServers: params.McpServers, AdditionalDirectories: params.AdditionalDirectories, Meta: params.Meta,
	}
	methods := s.restoreMethods()
	for _, method := range methods {
		settings, err := call[json.RawMessage](ctx, s.process, method, request)
		s.readSettings(s.baseline, settings)
		if method == sdk.AgentMethodSessionLoad {
			s.awaitQuiet(ctx)
		}
		// A lapsed login says nothing about the session, which is kept for later.
		if r, ok := errors.AsType[*agentError](err); !ok || r.needsLogin() {
			return err == nil, err
		}
	}
	if len(methods) > 0 && s.last != "" { // Agents keep no session that has only had its options set.
		s.notes = append(s.notes, noteNewSession)
	}
	return false, nil
}

// restoreMethods returns the agent's methods that restore a session, which take the same
// parameters. Resume comes first, since it replays nothing, but OpenClaw needs
// load for the session of an earlier process.
func (s *session) restoreMethods() (methods []string) {
	if s.capabilities.SessionCapabilities.Resume != nil {
		methods = append(methods, sdk.AgentMethodSessionResume)
	}
	if s.capabilities.LoadSession {
		methods = append(methods, sdk.AgentMethodSessionLoad)
	}
	return methods
}

func (s *session) awaitQuiet(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-s.process.updated:
		case <-time.After(replayQuiet):
			return
		}
	}
}
