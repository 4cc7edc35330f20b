package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
)

// Discord's error codes.
const (
	codeUnknownChannel  = 10003
	codeUnknownMessage  = 10008
	codeUnknownWebhook  = 10015
	codeTooManyRoles    = 30005
	codeChannelWebhooks = 30007
	codeOldEdits        = 30046
	codeGuildWebhooks   = 30058
	codeForumPost       = 40058
	codeTagRequired     = 40067
	codeCloudflare      = 40333
	codeNoAccess        = 50001
	codeNotAuthor       = 50005
	codeNotText         = 50008
	codeWebhookToken    = 50027
	codeArchived        = 50083
	codeEntryPoint      = 50240
	codeReactionBlocked = 90001
	codeReplyNeedsRead  = 160002
	codeThreadExists    = 160004
	codeThreadLocked    = 160005
	codeTooManyThreads  = 160006
	codeAutoMod         = 200000
	codeForumWebhook    = 220001
	codeLinkFilter      = 240000
)

// refusalTTL is how long a refusal is cached.
const refusalTTL = 5 * time.Minute

var errCloudflare = errors.New("the request was blocked by Cloudflare, in front of Discord (40333), which usually passes")

const useForumPost = "use one of the forum's posts, not the forum itself"

var remedies = map[int]string{
	codeUnknownChannel:  "the channel or thread was deleted, so use another",
	codeTooManyRoles:    "delete a role that the server no longer needs",
	codeChannelWebhooks: "delete one of the channel's webhooks",
	codeGuildWebhooks:   "delete one of the server's webhooks",
	codeForumPost:       useForumPost,
	codeForumWebhook:    useForumPost,
	codeNotText:         "use a text channel, or one of a forum's posts",
	codeTagRequired:     "turn off Require Tags in the forum's settings, or use one of its posts",
	codeArchived:        "write in the thread to reopen it",
	codeThreadLocked:    "unlock the thread",
	codeTooManyThreads:  "archive some of the server's threads",
	codeAutoMod:         "change the rule under Server Settings, AutoMod, or exempt this channel",
	codeLinkFilter:      "leave out the link that Discord holds to be harmful",
}

// A refusal is a chat.Refusal with the details of Discord's response.
type refusal struct {
	chat.Refusal
	status, code int
	message      string
	fields       []string // The parts of the request that were invalid.
}

func (r *refusal) Unwrap() error { return &r.Refusal }

// refusalIn returns the refusal that err wraps, or nil.
func refusalIn(err error) *refusal {
	r, _ := errors.AsType[*refusal](err)
	return r
}

func (r *refusal) has(codes ...int) bool   { return r != nil && slices.Contains(codes, r.code) }
func (r *refusal) about(field string) bool { return r != nil && slices.Contains(r.fields, field) }
func (r *refusal) forbidden() bool         { return r != nil && r.status == http.StatusForbidden }

// isBlock reports whether a response is Cloudflare's passing 403, which comes in Discord's JSON.
func isBlock(r *response) bool {
	var body struct {
		Code int `json:"code"`
	}
	return r.status == http.StatusForbidden && decode(r.body, &body) == nil && body.Code == codeCloudflare
}

// responseError converts a failed response to an error. Only Discord's own 4xx
// is a refusal: what Cloudflare or another proxy answers says nothing about the request.
func responseError(rt *Route, r *response) error {
	var body struct {
		Code    int                        `json:"code"`
		Message string                     `json:"message"`
		Errors  map[string]json.RawMessage `json:"errors"`
	}
	tooLarge := r.status == http.StatusRequestEntityTooLarge
	final := decode(r.body, &body) == nil && r.status/100 == 4 && r.status != http.StatusRequestTimeout
	if isBlock(r) {
		return fmt.Errorf("%s: %w", rt.operation, errCloudflare)
	} else if !final && !tooLarge {
		return fmt.Errorf("%s: Discord answered %d %s", rt.operation, r.status, http.StatusText(r.status))
	}
	no := &refusal{
		status:  r.status,
		code:    body.Code,
		message: cmp.Or(body.Message, http.StatusText(r.status)),
		fields:  slices.Sorted(maps.Keys(body.Errors)),
	}
	no.Reason = fmt.Sprintf("Discord refused to %s (%s)", rt.operation, no.message)
	switch {
	case remedies[no.code] != "":
		no.Reason += ": " + remedies[no.code]
	case tooLarge:
		no.Reason += ": send smaller files"
	case no.forbidden() && rt.needs != "":
		no.Reason += ": grant the bot " + rt.needs
	case len(no.fields) > 0:
		no.Reason += ": check its " + strings.Join(no.fields, " and ")
	}
	return no
}

// doUnlessRefused makes a request, unless Discord recently refused the same
// lane: then it returns that refusal again, since too many 403s get the IP
// address banned. A change of permissions clears the cached refusals.
func (c *Client) doUnlessRefused(ctx context.Context, req Request, out any) error {
	if err, ok := c.refusals.get(req.lane); ok {
		return err
	}
	changes := c.permissionChanges.Load()
	err := c.rest.do(ctx, req, out)
	r := refusalIn(err)
	// One person's block of the bot says nothing about the channel.
	if r.forbidden() && !r.has(codeReactionBlocked) || r.has(codeTooManyRoles, codeChannelWebhooks, codeGuildWebhooks) {
		c.refusals.put(req.lane, err)
		if c.permissionChanges.Load() != changes { // The refusal may be older than the change.
			c.refusals.forget(req.lane)
		}
	}
	return err
}

// forgetRefusals drops the cached refusals, and those that are on their way.
func (c *Client) forgetRefusals() {
	c.permissionChanges.Add(1)
	c.refusals.clear()
}

func isRefusal(err error) bool { return refusalIn(err) != nil }
