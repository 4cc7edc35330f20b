package acp

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
	"postern/adapters/internal/transcript"
)

// cancelGrace is how long an agent has to wind up a turn before it is killed.
const cancelGrace = 200 * time.Millisecond

func (s *session) answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	e := s.process.turn.Load()
	if e == nil || !e.attach(ctx, out) {
		e = newExchange(s)
		e.attach(ctx, out)
		s.process.turn.Store(e)
	}
	defer e.stop(nil) // Even after a panic, out is used no more.
	blocks, err := s.buildPrompt(turn)
	if err != nil {
		return adapters.Reply{}, err
	}
	response, err := s.prompt(e.ctx, blocks)
	reply, err := s.finish(err)
	if u := response.Usage; u != nil {
		// The total takes in cached tokens, which some agents leave out of the input.
		reply.Usage = adapters.Usage{Input: max(0, u.InputTokens, u.TotalTokens-u.OutputTokens), Output: max(0, u.OutputTokens)}
		reply.Usage.Input += e.lateUsage.Input
		reply.Usage.Output += e.lateUsage.Output
	} else if err == nil { // A turn that has failed keeps the estimate, since the agent had no chance to report.
		reply.Usage = e.lateUsage
	}
	if err == nil {
		reply.Text, err = applyStopReason(reply.Text, response.StopReason, e.denied)
	}
	if err != nil {
		return adapters.Reply{Usage: reply.Usage}, err
	}

	s.instructions = turn.Instructions
	if err := s.saveBookmark(ctx, bookmark{s.id, lastRead(turn.New)}); err != nil {
		s.notes = append(s.notes, "Postern could not "+err.Error()+".") // No reason to lose the answer.
	}
	s.collect(&reply)
	return reply, nil
}

// finish ends the current exchange, which has met err or nil, and returns what was
// said. The next exchange begins at the same moment, so that nothing goes unheard.
func (s *session) finish(err error) (adapters.Reply, error) {
	reply, failure := s.process.swap(newExchange(s)).end()
	return reply, cmp.Or(err, failure)
}

// collect adds the files in the outbox to a reply, and the notes that have been waiting for one.
func (s *session) collect(reply *adapters.Reply) {
	files, notes := s.folder.Collect()
	if err := s.folder.EmptyOutbox(); err != nil {
		notes = append(notes, "Postern could not "+err.Error()+".")
	}
	reply.Files, reply.Notes, s.notes = files, slices.Concat(s.notes, reply.Notes, notes), nil
}

// buildPrompt leaves out of the prompt what the session knows already.
func (s *session) buildPrompt(turn adapters.Turn) ([]sdk.ContentBlock, error) {
	turn.Earlier = s.unread(turn.Earlier)
	if turn.Instructions == s.instructions {
		turn.Instructions = ""
	}
	if err := s.folder.EmptyInbox(); err != nil {
		return nil, err
	}
	text, err := s.folder.Prompt(turn)
	blocks := []sdk.ContentBlock{sdk.TextBlock(text)}
	if s.capabilities.PromptCapabilities.Image {
		for _, image := range transcript.Images(slices.Concat(turn.Earlier, turn.New)) {
			blocks = append(blocks, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.Type))
		}
	}
	return blocks, err
}

// prompt waits for the agent to finish. If ctx ends, the agent is first asked
// to stop, so that it can leave its session fit to be loaded again.
func (s *session) prompt(ctx context.Context, blocks []sdk.ContentBlock) (sdk.PromptResponse, error) {
	if ctx.Err() != nil {
		return sdk.PromptResponse{}, context.Cause(ctx)
	}
	graceCtx, endGrace := context.WithCancel(context.WithoutCancel(ctx))
	defer endGrace()
	id := s.id
	askToStop := func() {
		time.AfterFunc(cancelGrace, endGrace)
		_ = s.process.conn.SendNotification(graceCtx, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: id}) // It is killed anyway.
	}
	defer context.AfterFunc(ctx, func() { logPanic(askToStop) })()
	response, err := call[sdk.PromptResponse](graceCtx, s.process, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: id, Prompt: blocks})
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return response, err
}

// applyStopReason keeps a text that was stopped early, and says so beneath it.
func applyStopReason(text string, reason sdk.StopReason, denied bool) (string, error) {
	blank := strings.TrimSpace(text) == ""
	// After a denial Codex cancels its turn, and OpenCode ends it without a word. Neither has failed.
	if denied && (reason == sdk.StopReasonCancelled || reason == sdk.StopReasonEndTurn && blank) {
		return strings.TrimSpace(text + "\n\n(Cut short: permission was denied.)"), nil
	}
	var why string
	switch reason {
	case sdk.StopReasonMaxTokens:
		why = "the agent reached its token limit"
	case sdk.StopReasonMaxTurnRequests:
		why = "the agent reached its limit of steps in one turn"
	case sdk.StopReasonRefusal:
		why = "the agent refused to go on"
	case sdk.StopReasonCancelled:
		why = "the agent gave up the turn"
	default:
		return text, nil
	}
	if blank {
		return "", errors.New(why + " before any text came; ask in other words, or start afresh with /reset")
	}
	return fmt.Sprintf("%s\n\n(Cut short: %s.)", text, why), nil
}
