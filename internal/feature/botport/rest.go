package botport

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/markdown"
	"postern/internal/work"
)

// A call is one request of a bot, whose path has been checked against its policy.
type call struct {
	view
	*http.Request
	in      chat.Channel // For a route of a server, only Guild is set.
	message chat.ID
	user    chat.ID
	args    []any // All that the path holds, in order.
}

// A handler returns what to encode as the response, or nil for 204.
type handler func(*call) (any, error)

const (
	channelPath = "/channels/{channel}"
	messagePath = channelPath + "/messages/{message}"
	guildPath   = "/guilds/{guild}"
)

// routes is all that a bot may ask for.
var routes = map[string]handler{
	"GET /gateway":                 (*call).getGateway,
	"GET /gateway/bot":             (*call).getGateway,
	"GET /users/@me":               func(c *call) (any, error) { return userOf(c.profile), nil },
	"GET /users/{user}":            (*call).getUser,
	"GET /applications/@me":        func(c *call) (any, error) { return c.application(), nil },
	"GET /oauth2/applications/@me": func(c *call) (any, error) { return c.application(), nil },

	"GET " + guildPath:                     proxyRead(discord.GetGuild),
	"GET " + guildPath + "/roles":          proxyRead(discord.ListRoles),
	"GET " + guildPath + "/members":        proxyRead(discord.ListMembers),
	"GET " + guildPath + "/members/search": proxyRead(discord.SearchMembers),
	"GET " + guildPath + "/members/{user}": (*call).getMember,
	"GET " + guildPath + "/channels":       (*call).listChannels,
	"GET " + guildPath + "/threads/active": (*call).listThreads,

	"GET " + channelPath:                               proxyRead(discord.GetChannel),
	"GET " + channelPath + "/threads/archived/public":  (*call).listArchive,
	"GET " + channelPath + "/messages":                 (*call).listMessages,
	"GET " + messagePath:                               (*call).getMessage,
	"POST " + channelPath + "/messages":                (*call).createMessage,
	"PATCH " + messagePath:                             (*call).editMessage,
	"DELETE " + messagePath:                            (*call).deleteMessage,
	"POST " + channelPath + "/typing":                  proxyAction(discord.ShowTyping),
	"PUT " + messagePath + "/reactions/{emoji}/@me":    proxyAction(discord.AddReaction),
	"DELETE " + messagePath + "/reactions/{emoji}/@me": proxyAction(discord.RemoveReaction),
	"POST " + channelPath + "/threads":                 proxyNewThread(discord.OpenThread),
	"POST " + messagePath + "/threads":                 proxyNewThread(discord.OpenThreadOn),
	// A profile hears every thread of its channels, and so has joined already.
	"PUT " + channelPath + "/thread-members/@me": func(*call) (any, error) { return nil, nil }, //nolint:nilnil // No result means 204.

	"GET /applications/{application}/commands":                  (*call).listCommands,
	"PUT /applications/{application}/commands":                  (*call).syncCommands,
	"POST /applications/{application}/commands":                 (*call).addCommand,
	"GET /applications/{application}/guilds/{server}/commands":  (*call).listCommands,
	"PUT /applications/{application}/guilds/{server}/commands":  (*call).syncCommands,
	"POST /applications/{application}/guilds/{server}/commands": (*call).addCommand,
}

// Mount serves REST at prefix/api, and the socket at prefix/gateway.
func (p *Port) Mount(mux *http.ServeMux, prefix string) {
	p.socketPath = prefix + "/gateway"
	whileUsed := func(serve http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if len(*p.bots.Load()) == 0 {
				respond(w, http.StatusNotFound, apiError{Message: "no profile of Postern's has AGENT_ADAPTER=discord"})
				return
			}
			serve(w, r)
		}
	}
	mux.Handle("GET "+p.socketPath, whileUsed(p.serveSocket))
	mux.Handle("GET "+p.socketPath+"/{$}", whileUsed(p.serveSocket))
	mux.Handle(prefix+"/api/", whileUsed(p.serveUnsupported))
	for pattern, handle := range routes {
		for _, version := range []string{"/api/v9", "/api/v10"} {
			mux.Handle(strings.Replace(pattern, " ", " "+prefix+version, 1), whileUsed(p.serveRoute(handle)))
		}
	}
}

func (p *Port) socketURL(r *http.Request) string { return "ws://" + r.Host + p.socketPath }

func (p *Port) serveRoute(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
		c := &call{Request: r}
		var result any
		err := c.authorize(p)
		if err == nil {
			result, err = handle(c)
		}
		switch {
		case err != nil:
			e := p.asAPIError(err)
			if c.bot != nil && e.status != http.StatusNotFound {
				c.bot.refusals.Do(func() {
					c.bot.log.Warn("a bot's request failed", "route", r.Pattern, "status", e.status, "cause", e.Message)
				})
			}
			respond(w, e.status, e)
		case result == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			respond(w, http.StatusOK, result)
		}
	}
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json") // discord.py fails on a charset.
	w.WriteHeader(status)
	_, _ = w.Write(encode(body)) // The client may have gone.
}

// authorize finds the caller, and reads the path.
func (c *call) authorize(p *Port) error {
	b, err := p.authenticate(c.Header.Get("Authorization"))
	if err != nil {
		return err
	}
	if c.view, err = p.view(b); err != nil {
		return err
	}
	ids := map[string]chat.ID{}
	for _, name := range []string{"guild", "channel", "message", "user"} {
		if text := c.PathValue(name); text != "" {
			if ids[name], err = chat.ParseID(text); err != nil || ids[name] == 0 {
				return p.unsupportedRoute(c.Request) // Such as messages/pins.
			}
			c.args = append(c.args, ids[name])
		}
	}
	if emoji := c.PathValue("emoji"); strings.ContainsAny(emoji, "./") {
		return invalid("the emoji is not one")
	} else if emoji != "" {
		c.args = append(c.args, emoji)
	}
	c.message, c.user, c.in.Guild = ids["message"], ids["user"], ids["guild"]
	switch {
	case len(ids) > 0 && len(c.Discord.Guilds()) == 0 && !p.awaitReady(c.Context()): // The policy needs the channels' names.
		return closeNotReady
	case ids["channel"] != 0:
		return c.resolveChannel(ids["channel"])
	case c.in.Guild != 0 && !slices.Contains(c.Discord.Guilds(), c.in.Guild):
		return errUnknownGuild
	}
	return nil
}

// resolveChannel finds the call's channel, if the bot may be there.
func (c *call) resolveChannel(id chat.ID) (err error) {
	if c.in, err = c.Discord.Locate(c.Context(), id); err != nil {
		return err
	}
	if !c.allows(c.in) {
		return &apiError{403, codeNoAccess, fmt.Sprintf(
			"%s does not work in channel %s; see DISCORD_ALLOWED_CHANNELS and DISCORD_IGNORED_CHANNELS", c.profile.Name, id)}
	}
	if !c.in.Direct() {
		return nil
	}
	// A person's direct messages to another profile are none of the bot's business.
	conversation, err := c.Records.Conversation(c.Context(), c.profile.ID, id)
	if err == nil && conversation.Seen == 0 {
		err = &apiError{403, codeNoAccess, "nobody has written to " + c.profile.Name + " in this direct conversation"}
	}
	return err
}

// serveUnsupported answers every route that is not listed, a webhook's too, which has no token.
func (p *Port) serveUnsupported(w http.ResponseWriter, r *http.Request) {
	respond(w, http.StatusForbidden, p.unsupportedRoute(r))
}

func (p *Port) unsupportedRoute(r *http.Request) error {
	_, path, _ := strings.Cut(r.URL.EscapedPath(), "/api")
	segments := strings.Split(strings.ReplaceAll(path, "%40", "@"), "/")
	for i, s := range segments {
		// Ids would make each request a warning of its own, and a token must not be repeated.
		if _, err := chat.ParseID(s); err == nil {
			segments[i] = "{id}"
		} else if len(s) > 24 {
			segments[i] = "{token}"
		}
	}
	route := markdown.Clip(r.Method+" "+strings.Join(segments, "/"), 120)
	if b, err := p.authenticate(r.Header.Get("Authorization")); err == nil {
		b.warn("has asked for " + route + ", which Postern does not carry")
	}
	return forbidden("Postern does not carry " + route + "; docs/bots.md lists what it does")
}

// get passes the call on to Discord with a query, and decodes the answer.
func (c *call) get(route *discord.Route, query url.Values, out any) error {
	request := route.Request(c.args...)
	request.Query = query
	return c.Discord.Call(c.Context(), c.in, request, out)
}

// do passes the call on to Discord with a body, unless the core refuses it.
func (c *call) do(route *discord.Route, body, out any) error {
	request := route.Request(c.args...)
	request.Body = body
	return c.Core.Do(c.Context(), c.act(), func(ctx context.Context) error { return c.Discord.Call(ctx, c.in, request, out) })
}

func (c *call) act() work.Act {
	return work.Act{Profile: c.profile.ID, Channel: c.in, About: c.message}
}

// proxyRead passes a request on as it is.
func proxyRead(route *discord.Route) handler {
	return func(c *call) (any, error) {
		var data json.RawMessage
		err := c.get(route, c.URL.Query(), &data)
		if c.in.ID != 0 {
			data = c.withVirtualUser(data)
		}
		return data, err
	}
}

// proxyAction passes on a request without a body.
func proxyAction(route *discord.Route) handler {
	return func(c *call) (any, error) { return nil, c.do(route, nil, nil) }
}

// proxyNewThread passes on a request for a thread.
func proxyNewThread(route *discord.Route) handler {
	return func(c *call) (any, error) {
		body, _, err := c.body()
		if err != nil {
			return nil, err
		}
		if body.has("message") { // The message would bypass the outbox.
			return nil, forbidden("Postern does not carry a new forum post; a bot can answer in one that exists")
		}
		masked, err := c.Core.Redact(c.Context(), chat.Post{Channel: c.in, As: chat.Persona{Profile: c.profile.ID}, Verbatim: body})
		if err != nil {
			return nil, err
		}
		var thread json.RawMessage
		err = c.do(route, masked.Verbatim, &thread)
		return c.withVirtualUser(thread), err
	}
}

func (c *call) getGateway() (any, error) {
	limit := json.RawMessage(`{"total":1000,"remaining":1000,"reset_after":0,"max_concurrency":1}`)
	return object{"url": encode(c.socketURL(c.Request)), "shards": encode(1), "session_start_limit": limit}, nil
}

func (c *call) getUser() (any, error) {
	if p := c.profileOf(c.user); p != nil {
		return userOf(p), nil
	}
	return proxyRead(discord.GetUser)(c)
}

func (c *call) getMember() (any, error) {
	return c.member(c.Context(), c.in.Guild, c.user)
}

func (c *call) listChannels() (any, error) {
	g, err := c.guild(c.Context(), c.in.Guild)
	if err != nil {
		return nil, err
	}
	return c.visible(g.channels), nil
}

func (c *call) listThreads() (any, error) {
	g, err := c.guild(c.Context(), c.in.Guild)
	if err != nil {
		return nil, err
	}
	return threadList{Threads: c.visible(g.threads)}, nil
}

func (c *call) listArchive() (any, error) {
	var list object
	if err := c.get(discord.ListPublicArchive, c.URL.Query(), &list); err != nil {
		return nil, err
	}
	return object{
		"threads": encode(c.visible(read[[]json.RawMessage](list["threads"]))), "members": encode([]object{}), "has_more": list["has_more"],
	}, nil
}
