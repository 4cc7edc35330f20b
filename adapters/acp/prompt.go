package acp

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
	"postern/internal/transcript"
)

// cancelGrace is how long an agent has to wind up a turn before it is killed.
const cancelGrace = 200 * time.Millisecond

func (s *session) answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (reply adapters.Reply, err error) {
	if turn.Command.IsOption() {
		s.process.exchange.CompareAndSwap(nil, newExchange(s)) // An idle session always has one.
		reply.Text, err = s.answerOption(ctx, turn.Command)
		return reply, err
	}
	if err := s.applyPreferences(ctx); err != nil {
		return reply, err
	}
	if err := s.enterMode(ctx, turn.Mode); err != nil {
		return reply, err
	}
	run := s.runPrompt
	if s.hasCommand(ctx, turn.Command) {
		run = s.runCommand
	}
	e, proceed := s.process.exchange.Load(), s.limitCheckOf(ctx, turn)
	if e == nil || !e.attach(ctx, out, proceed, turn) {
		e = newExchange(s)
		e.attach(ctx, out, proceed, turn)
		s.process.exchange.Store(e)
	}
	defer e.stop(nil) // Even after a panic, out is used no more.
	reply, err = run(ctx, e, turn)
	unsaved := s.dropOutdatedPreferences(ctx)
	if err != nil {
		return adapters.Reply{Usage: reply.Usage}, errors.Join(err, unsaved)
	}
	noteUnsaved(&reply, unsaved)
	s.collect(&reply)
	return reply, nil
}

// runPrompt has the agent answer a turn's messages, and moves the bookmark past them.
func (s *session) runPrompt(ctx context.Context, e *exchange, turn adapters.Turn) (adapters.Reply, error) {
	blocks, err := s.buildPrompt(turn)
	if err != nil {
		return adapters.Reply{}, err
	}
	reply, steered, err := s.converse(e, turn, blocks)
	if err != nil {
		return reply, err
	}
	s.instructions, s.place = turn.Instructions, turn.Place.Text
	s.account.awaitCheck()
	noteUnsaved(&reply, s.saveBookmark(ctx, bookmark{s.id, lastRead(slices.Concat(turn.New, steered)), s.account.get().baseline}))
	return reply, nil
}

// converse sends a prompt and ends its exchange. It also returns the lines that have steered the agent meanwhile.
func (s *session) converse(e *exchange, turn adapters.Turn, blocks []sdk.ContentBlock) (_ adapters.Reply, steered []adapters.Line, _ error) {
	e.prompted(blocks[0].Text.Text)
	stopSteering := s.acceptFollowUps(e, turn)
	response, err := s.prompt(e.ctx, blocks)
	steered = stopSteering()
	reply, err := s.endExchange(response, err)
	if err == nil && s.justRestored && response.StopReason == sdk.StopReasonRefusal && reply.Text == "" && !e.usedTool && len(steered) == 0 {
		err = errSessionLost
	}
	if s.justRestored = false; err == nil {
		reply.Text, err = applyStopReason(reply.Text, response.StopReason, e.denied)
	}
	return reply, steered, err
}

// endExchange ends the current exchange, which has met err or nil, and returns what was
// said. The next exchange begins at the same moment, so that nothing goes unheard.
func (s *session) endExchange(result sdk.PromptResponse, err error) (adapters.Reply, error) {
	return s.process.swap(newExchange(s)).end(result, err)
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
	if turn.Place.Text == s.place {
		turn.Place = adapters.Line{}
	}
	if err := s.folder.EmptyInbox(); err != nil {
		return nil, err
	}
	return s.blocksOf(turn)
}

func (s *session) blocksOf(turn adapters.Turn) ([]sdk.ContentBlock, error) {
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

// noteUnsaved tells of a failure to save, which is no reason to lose a reply.
func noteUnsaved(reply *adapters.Reply, err error) {
	if err != nil {
		reply.Notes = append(reply.Notes, "Postern could not "+err.Error()+".")
	}
}
