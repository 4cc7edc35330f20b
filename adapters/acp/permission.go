package acp

import (
	"cmp"
	"context"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"postern/adapters"
)

// maxRequests bounds the requests that wait for an operator in one turn. More are denied.
const maxRequests = 10

// answerPermission puts a request to the operators. It is denied unless one of them chooses otherwise.
func (e *exchange) answerPermission(ctx context.Context, request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	var chosen string
	if t, ok := e.beginRequest(request.ToolCall); ok {
		offered := choices(request.Options)
		defer func() {
			e.endRequest(slices.ContainsFunc(offered, func(c adapters.Choice) bool { return c.ID == chosen && !c.Denies }))
		}()
		approval, withdraw := context.WithCancel(e.ctx)
		defer withdraw()
		defer context.AfterFunc(ctx, withdraw)()
		select {
		case <-e.attached:
			chosen = e.out.Approve(approval, adapters.Approval{
				Title: e.mask(cmp.Or(t.title, "Use a tool")), Detail: e.mask(t.detail()), Choices: offered,
			})
		case <-approval.Done():
		}
	}
	// Never "reject always": a request that nobody answered must not become a lasting rule.
	denial := slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == sdk.PermissionOptionKindRejectOnce })
	switch {
	case e.ctx.Err() != nil:
	case chosen != "":
		return sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(chosen))
	case denial >= 0:
		return sdk.NewRequestPermissionOutcomeSelected(request.Options[denial].OptionId)
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

// beginRequest counts a request as open, unless the turn is over or has maxRequests
// already, and returns all that is known of the request's tool.
func (e *exchange) beginRequest(call sdk.ToolCallUpdate) (toolCall, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx.Err() != nil || e.openRequests == maxRequests {
		return toolCall{}, false
	}
	e.openRequests++
	e.enterPhase(phaseWorking)
	e.requests.Add(1)
	e.reply.endMessage()
	return e.tools[call.ToolCallId].with(call), true
}

func (e *exchange) endRequest(allowed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.openRequests--
	e.denied = e.denied || !allowed
	e.enterPhase(e.phase)
	e.requests.Done()
}

func choices(options []sdk.PermissionOption) (list []adapters.Choice) {
	for _, o := range options {
		denies := o.Kind == sdk.PermissionOptionKindRejectOnce || o.Kind == sdk.PermissionOptionKindRejectAlways
		list = append(list, adapters.Choice{ID: string(o.OptionId), Label: cmp.Or(strings.TrimSpace(o.Name), string(o.Kind)), Denies: denies})
	}
	return list
}
