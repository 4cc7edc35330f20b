package discord

import (
	"fmt"
	"maps"
	"net/url"
	"strings"

	"postern/internal/chat"
)

// A Route is one operation of the REST API.
type Route struct {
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

func (r *Route) is(t routeFlag) bool { return r.flags&t != 0 }

const (
	needsRead = "View Channel and Read Message History"
	needsSend = "View Channel, Send Messages, Send Messages in Threads and Attach Files"
)

var (
	getApplication = &Route{"GET /applications/@me", "look up the bot", "", 0}
	getGateway     = &Route{"GET /gateway/bot", "look up the gateway", "", 0}
	listCommands   = &Route{"GET /applications/%s/commands", "list commands", "the applications.commands scope", lowPriority}
	putCommands    = &Route{"PUT /applications/%s/commands", "register commands", "the applications.commands scope", lowPriority}

	listGuilds = &Route{"GET /users/@me/guilds", "list the bot's servers", "", 0}
	createRole = &Route{"POST /guilds/%s/roles", "create a role", "Manage Roles", lowPriority}

	listPrivateArchive = &Route{"GET /channels/%s/users/@me/threads/archived/private", "list archived private threads", needsRead, 0}
	getThreadMember    = &Route{"GET /channels/%s/thread-members/%s", "look up a thread's member", "View Channel", 0}
	createMessage      = &Route{"POST /channels/%s/messages", "post", needsSend, uninterruptible}
	createForumPost    = &Route{"POST /channels/%s/threads", "post", "View Channel, Create Posts and Attach Files", uninterruptible}
	editMessage        = &Route{"PATCH /channels/%s/messages/%s", "edit a post", needsSend, uninterruptible}
	deleteMessage      = &Route{"DELETE /channels/%s/messages/%s", "take back a post", "", 0}

	listWebhooks         = &Route{"GET /channels/%s/webhooks", "list webhooks", "Manage Webhooks", 0}
	createWebhook        = &Route{"POST /channels/%s/webhooks", "create a webhook", "Manage Webhooks", 0}
	executeWebhook       = &Route{"POST /webhooks/%s/%s", "post", needsSend, ownToken | uninterruptible}
	editWebhookMessage   = &Route{"PATCH /webhooks/%s/%s/messages/%s", "edit a post", needsSend, ownToken | uninterruptible}
	deleteWebhookMessage = &Route{"DELETE /webhooks/%s/%s/messages/%s", "take back a post", "", ownToken}

	respond      = &Route{"POST /interactions/%s/%s/callback", "answer a command or button", "", ownToken | unmetered}
	editResponse = &Route{"PATCH /webhooks/%s/%s/messages/@original", "complete an answer", "", ownToken | unmetered}
	followUp     = &Route{"POST /webhooks/%s/%s", "follow up an answer", "", ownToken | unmetered}
)

// The routes that connected bots use too, through Bots.Call. They share each rate limit with Postern.
var (
	GetUser           = &Route{"GET /users/%s", "look up a user", "", lowPriority}
	GetGuild          = &Route{"GET /guilds/%s", "look up a server", "", 0}
	ListChannels      = &Route{"GET /guilds/%s/channels", "list channels", "", 0}
	ListActiveThreads = &Route{"GET /guilds/%s/threads/active", "list threads", "", 0}
	ListRoles         = &Route{"GET /guilds/%s/roles", "list roles", "", lowPriority}
	ListMembers       = &Route{"GET /guilds/%s/members", "list members", "the Server Members Intent", lowPriority}
	SearchMembers     = &Route{"GET /guilds/%s/members/search", "search for members", "", lowPriority}
	GetMember         = &Route{"GET /guilds/%s/members/%s", "look up a member", "", 0}
	GetChannel        = &Route{"GET /channels/%s", "look up a channel", "View Channel", 0}
	ListPublicArchive = &Route{"GET /channels/%s/threads/archived/public", "list archived threads", needsRead, 0}
	ListMessages      = &Route{"GET /channels/%s/messages", "read history", needsRead, 0}
	GetMessage        = &Route{"GET /channels/%s/messages/%s", "read a message", needsRead, 0}
	ShowTyping        = &Route{"POST /channels/%s/typing", "show typing", "Send Messages and Send Messages in Threads", lowPriority}
	AddReaction       = &Route{"PUT /channels/%s/messages/%s/reactions/%s/@me", "react", "Add Reactions and Read Message History", lowPriority}
	RemoveReaction    = &Route{"DELETE /channels/%s/messages/%s/reactions/%s/@me", "take back a reaction", needsRead, lowPriority}
	OpenThreadOn      = &Route{"POST /channels/%s/messages/%s/threads", "open a thread", "Create Public Threads", 0}
	OpenThread        = &Route{"POST /channels/%s/threads", "open a thread", "Create Public Threads or Create Private Threads", lowPriority}
)

// A lane is a route for one channel, server or webhook: the unit of Discord's rate limits.
type lane struct {
	*Route
	major string
}

// A Request is a Route with its arguments.
type Request struct {
	lane
	method, path string
	Query        url.Values
	Body         any
	files        []chat.File
}

// Request fills in the ids and names of the path.
func (r *Route) Request(args ...any) Request {
	req := Request{lane: lane{Route: r}}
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

func (r Request) withQuery(key string, value any) Request {
	query := url.Values{key: {fmt.Sprint(value)}}
	maps.Copy(query, r.Query)
	r.Query = query
	return r
}

// inThread directs a webhook's request to the channel, if the channel is a thread.
func (r Request) inThread(in chat.Channel) Request {
	if in.Parent == 0 {
		return r
	}
	return r.withQuery("thread_id", in.ID)
}

func (r Request) withBody(body any, files ...chat.File) Request {
	r.Body, r.files = body, files
	return r
}

// A nameBody is the body of a request that creates something by its name.
type nameBody struct {
	Name string `json:"name"`
}
