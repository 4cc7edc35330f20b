package sandbox

import (
	"net/http"
	"strings"
)

const apiPrefix = "/api/v10"

// access says who may call a route.
type access int

const (
	anyone access = iota // a token in the path, if any, is the credential
	members
	botsOnly
	peopleOnly
)

// A route's handler runs under the server's lock. It returns what to encode
// as the response, or nil for 204.
type route struct {
	pattern string
	access  access
	handle  func(*call) (any, error)
	limit   Limit
}

// with returns a handler that first finds what the request's path names.
func with[T any](find func(*call) (T, error), handle func(*call, T) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		found, err := find(c)
		if err != nil {
			return nil, err
		}
		return handle(c, found)
	}
}

func (s *Server) routes() []route {
	const (
		message  = "/channels/{channel}/messages/{message}"
		hook     = "/webhooks/{webhook}/{token}"
		commands = "/applications/{application}/commands"
		local    = "/applications/{application}/guilds/{guild}/commands"
	)
	l := s.opts.Limits
	return []route{
		{"GET /gateway", anyone, s.getGateway, Limit{}},
		{"GET /gateway/bot", botsOnly, s.getGatewayBot, l.Other},
		{"GET /users/@me", members, s.getSelf, l.Other},
		{"GET /users/@me/guilds", botsOnly, s.listGuilds, l.Other},
		{"POST /users/@me/channels", members, s.createDM, l.Other},
		{"GET /applications/@me", botsOnly, s.getApplication, l.Other},
		{"GET /oauth2/applications/@me", botsOnly, s.getApplication, l.Other},

		{"GET /guilds/{guild}", members, with(s.guildOf, s.getGuild), l.Other},
		{"GET /guilds/{guild}/members/{user}", members, with(s.guildOf, s.getMember), l.Other},
		{"GET /guilds/{guild}/roles", members, with(s.guildOf, s.listRoles), l.Other},
		{"POST /guilds/{guild}/roles", members, with(s.guildOf, s.createRole), l.Other},
		{"GET /guilds/{guild}/channels", members, with(s.guildOf, s.listChannels), l.Other},
		{"POST /guilds/{guild}/channels", peopleOnly, with(s.guildOf, s.createChannel), l.Other},
		{"GET /guilds/{guild}/threads/active", members, with(s.guildOf, s.listActiveThreads), l.Other},

		{"GET /channels/{channel}", members, with(s.channelOf, s.getChannel), l.Other},
		{"PATCH /channels/{channel}", members, with(s.channelOf, s.patchThread), l.Other},
		{"POST /channels/{channel}/typing", members, with(s.channelOf, s.startTyping), l.Other},
		{"POST /channels/{channel}/threads", members, with(s.channelOf, s.createThread), l.Other},
		{"GET /channels/{channel}/thread-members/{user}", members, with(s.channelOf, s.getThreadMember), l.Other},
		{"GET /channels/{channel}/threads/archived/public", members, with(s.channelOf, s.listArchivedThreads), l.Other},

		{"GET /channels/{channel}/messages", members, with(s.channelOf, s.listMessages), l.Other},
		{"POST /channels/{channel}/messages", members, with(s.channelOf, s.createMessage), l.Message},
		{"GET " + message, members, with(s.messageOf, s.getMessage), l.Other},
		{"PATCH " + message, members, with(s.messageOf, s.patchMessage), l.Message},
		{"DELETE " + message, members, with(s.messageOf, s.deleteMessage), l.Message},
		{"POST " + message + "/threads", members, with(s.channelOf, s.createThread), l.Other},
		{"PUT " + message + "/reactions/{emoji}/@me", members, with(s.messageOf, s.setReaction), l.Reaction},
		{"DELETE " + message + "/reactions/{emoji}/@me", members, with(s.messageOf, s.setReaction), l.Reaction},

		{"GET /channels/{channel}/webhooks", members, with(s.channelOf, s.listWebhooks), l.Other},
		{"POST /channels/{channel}/webhooks", members, with(s.channelOf, s.createWebhook), l.Other},
		{"POST " + hook, anyone, s.executeWebhook, l.Webhook},
		{"GET " + hook + "/messages/{message}", anyone, with(s.webhookMessageOf, s.getWebhookMessage), l.Webhook},
		{"PATCH " + hook + "/messages/{message}", anyone, with(s.webhookMessageOf, s.patchWebhookMessage), l.Webhook},
		{"DELETE " + hook + "/messages/{message}", anyone, with(s.webhookMessageOf, s.deleteWebhookMessage), l.Webhook},

		{"GET " + commands, botsOnly, s.listCommands, l.Other},
		{"PUT " + commands, botsOnly, s.overwriteCommands, l.Other},
		{"GET " + local, botsOnly, s.listCommands, l.Other},
		{"PUT " + local, botsOnly, s.overwriteCommands, l.Other},
		{"GET /guilds/{guild}/application-command-index", peopleOnly, with(s.guildOf, s.getCommandIndex), Limit{}},
		{"POST /interactions", peopleOnly, s.createInteraction, Limit{}},
		{"POST /interactions/{interaction}/{token}/callback", anyone, s.answerInteraction, Limit{}},
	}
}

func (s *Server) mountREST(mux *http.ServeMux) {
	for _, rt := range s.routes() {
		mux.Handle(strings.Replace(rt.pattern, " ", " "+apiPrefix, 1), s.serveRoute(rt))
	}
	mux.Handle("/api/", s.serveRoute(route{handle: func(*call) (any, error) { return nil, errNoRoute }}))
}
