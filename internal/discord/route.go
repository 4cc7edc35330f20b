package discord

import (
	"fmt"
	"maps"
	"net/url"
	"strings"

	"postern/internal/chat"
)

// A route is one operation of the REST API.
type route struct {
	pattern   string // The method and the path, with a %s for each argument.
	operation string // Names the operation in errors, which never show the path.
	needs     string // The permissions to grant after a 403.
	flags     routeFlag
}

type routeFlag uint8

const (
	// ownToken routes carry a token as their second argument, and not the bot's.
	ownToken routeFlag = 1 << iota
	// unmetered routes are exempt from the global limit.
	unmetered
	// lowPriority routes leave half the global limit to the others.
	lowPriority
	// uninterruptible requests are never cancelled once begun, since only the
	// response says whether they took effect.
	uninterruptible
)

func (r *route) is(t routeFlag) bool { return r.flags&t != 0 }

const (
	needsRead = "View Channel and Read Message History"
	needsSend = "View Channel, Send Messages, Send Messages in Threads and Attach Files"
)

var (
	getApplication = &route{"GET /applications/@me", "look up the bot", "", 0}
	getGateway     = &route{"GET /gateway/bot", "look up the gateway", "", 0}
	putCommands    = &route{"PUT /applications/%s/commands", "register commands", "the applications.commands scope", lowPriority}

	listGuilds   = &route{"GET /users/@me/guilds", "list the bot's servers", "", 0}
	listChannels = &route{"GET /guilds/%s/channels", "list channels", "", 0}
	getMember    = &route{"GET /guilds/%s/members/%s", "look up a member", "", 0}
	createRole   = &route{"POST /guilds/%s/roles", "create a role", "Manage Roles", lowPriority}

	getChannel         = &route{"GET /channels/%s", "look up a channel", "View Channel", 0}
	listMessages       = &route{"GET /channels/%s/messages", "read history", needsRead, 0}
	getMessage         = &route{"GET /channels/%s/messages/%s", "read a message", needsRead, 0}
	listPublicArchive  = &route{"GET /channels/%s/threads/archived/public", "list archived threads", needsRead, 0}
	listPrivateArchive = &route{"GET /channels/%s/users/@me/threads/archived/private", "list archived private threads", needsRead, 0}
	createMessage      = &route{"POST /channels/%s/messages", "post", needsSend, uninterruptible}
	editMessage        = &route{"PATCH /channels/%s/messages/%s", "edit a post", needsSend, uninterruptible}
	deleteMessage      = &route{"DELETE /channels/%s/messages/%s", "take back a post", "", 0}
	createThread       = &route{"POST /channels/%s/messages/%s/threads", "open a thread", "Create Public Threads", 0}
	createReaction     = &route{"PUT /channels/%s/messages/%s/reactions/%s/@me", "react", "Add Reactions and Read Message History", lowPriority}
	showTyping         = &route{"POST /channels/%s/typing", "show typing", "Send Messages and Send Messages in Threads", lowPriority}

	listWebhooks         = &route{"GET /channels/%s/webhooks", "list webhooks", "Manage Webhooks", 0}
	createWebhook        = &route{"POST /channels/%s/webhooks", "create a webhook", "Manage Webhooks", 0}
	executeWebhook       = &route{"POST /webhooks/%s/%s", "post", needsSend, ownToken | uninterruptible}
	editWebhookMessage   = &route{"PATCH /webhooks/%s/%s/messages/%s", "edit a post", needsSend, ownToken | uninterruptible}
	deleteWebhookMessage = &route{"DELETE /webhooks/%s/%s/messages/%s", "take back a post", "", ownToken}

	respond      = &route{"POST /interactions/%s/%s/callback", "answer a command or button", "", ownToken | unmetered}
	editResponse = &route{"PATCH /webhooks/%s/%s/messages/@original", "complete an answer", "", ownToken | unmetered}
	followUp     = &route{"POST /webhooks/%s/%s", "follow up an answer", "", ownToken | unmetered}
)

// A lane is a route for one channel, server or webhook: the unit of Discord's rate limits.
type lane struct {
	*route
	major string
}

// A request is a route with its arguments.
type request struct {
	lane
	method, path string
	query        url.Values
	body         any
	files        []chat.File
}

func (r *route) request(args ...any) request {
	req := request{lane: lane{route: r}}
	escaped := make([]any, len(args))
	for i, arg := range args {
		text := fmt.Sprint(arg)
		escaped[i] = url.PathEscape(text)
		if i == 0 || i == 1 && r.is(ownToken) {
			req.major += text
		}
	}
	req.method, req.path, _ = strings.Cut(fmt.Sprintf(r.pattern, escaped...), " ")
	return req
}

func (r request) withQuery(key string, value any) request {
	query := url.Values{key: {fmt.Sprint(value)}}
	maps.Copy(query, r.query)
	r.query = query
	return r
}

// inThread directs a webhook's request to the channel, if the channel is a thread.
func (r request) inThread(in chat.Channel) request {
	if in.Parent == 0 {
		return r
	}
	return r.withQuery("thread_id", in.ID)
}

func (r request) withBody(body any, files ...chat.File) request {
	r.body, r.files = body, files
	return r
}

// A nameBody is the body of a request that creates something by its name.
type nameBody struct {
	Name string `json:"name"`
}
