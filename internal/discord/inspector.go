package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"postern/internal/chat"
)

// inspectTimeout bounds the wait for a rate limit, which may ask for hours.
const inspectTimeout = 30 * time.Second

var errInspectTimeout = fmt.Errorf("no answer within %s", inspectTimeout)

// An Identity is what Discord says of the bot that has a token.
type Identity struct {
	Bot    chat.ID
	Name   string
	Invite string // The URL that adds the bot to a server, with the permissions that Postern uses.
	Owners []chat.ID
	// ReadsContent says that Message Content Intent is on.
	ReadsContent bool
	// HasInteractionsURL says that commands and buttons go to a web address, and not to Postern.
	HasInteractionsURL bool
}

// A Server is a server that the bot has joined.
type Server struct {
	ID    chat.ID
	Name  string
	Lacks Permissions // What the bot's roles do not grant.

	granted Permissions
}

// A ChannelAccess is a channel, and what a bot may not do there.
type ChannelAccess struct {
	chat.Channel
	Lacks Permissions
}

// An Inspector asks Discord about a bot, for setup and doctor. It only reads,
// and opens no session, so it may run beside a Client with the same token.
type Inspector struct{ rest *transport }

// NewInspector uses cfg's Token, URL and Version. Close it after use.
func NewInspector(cfg Config) *Inspector {
	return &Inspector{newTransport(cfg, slog.New(slog.DiscardHandler), new(ban))}
}

// Close drops the connections.
func (s *Inspector) Close() { s.rest.http.CloseIdleConnections() }

// IsBadToken reports whether an Inspector's error means that the token is malformed or rejected.
func IsBadToken(err error) bool { return isFatal(err) }

func (s *Inspector) get(ctx context.Context, req Request, out any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, inspectTimeout, errInspectTimeout)
	defer cancel()
	err := s.rest.do(ctx, req, out)
	if err == nil || isFatal(err) || errors.Is(err, errBanned) {
		return err
	}
	return fmt.Errorf("%w; check the network and POSTERN_DISCORD_URL, and try again", cmp.Or(context.Cause(ctx), err))
}

// Identity looks up the bot, which also checks the token.
func (s *Inspector) Identity(ctx context.Context) (Identity, error) {
	if !wellFormed(s.rest.token) {
		return Identity{}, errNoToken
	}
	var app application
	if err := s.get(ctx, getApplication.Request(), &app); err != nil {
		return Identity{}, err
	}
	return Identity{
		Bot: cmp.Or(app.Bot.ID, app.ID), Name: app.Bot.Username, Owners: app.owners(),
		ReadsContent: app.readsContent(), HasInteractionsURL: app.InteractionsURL != "",
		Invite: fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d", app.ID, usedPermissions),
	}, nil
}

// Servers returns the bot's first 200 servers.
func (s *Inspector) Servers(ctx context.Context) ([]Server, error) {
	var listed []struct {
		ID      chat.ID     `json:"id"`
		Name    string      `json:"name"`
		Granted Permissions `json:"permissions,string"`
	}
	err := s.get(ctx, listGuilds.Request(), &listed)
	servers := make([]Server, len(listed))
	for i, g := range listed {
		servers[i] = Server{ID: g.ID, Name: g.Name, Lacks: memberPermissions{granted: g.Granted}.lacks(nil), granted: g.Granted}
	}
	return servers, err
}

// Channels returns a server's text channels and forums. Discord leaves out those that the bot may not view.
func (s *Inspector) Channels(ctx context.Context, in Server, bot chat.ID) ([]ChannelAccess, error) {
	var self member
	if err := s.get(ctx, GetMember.Request(in.ID, bot), &self); err != nil {
		return nil, err
	}
	var channels []channel
	err := s.get(ctx, ListChannels.Request(in.ID), &channels)
	var access []ChannelAccess
	for _, ch := range channels {
		if info := ch.info(); info.holdsThreads() {
			info.Guild = in.ID
			access = append(access, ChannelAccess{info.Channel, memberPermissions{in.ID, bot, self.Roles, in.granted}.lacks(ch.Overwrites)})
		}
	}
	return access, err
}

// Errors of Inspector.Channel.
var (
	ErrPrivate   = errors.New("the bot may not view the channel")
	ErrNoChannel = errors.New("there is no such channel")
)

// Channel looks up a channel or a thread, archived or not.
func (s *Inspector) Channel(ctx context.Context, id chat.ID) (chat.Channel, error) {
	var ch channel
	err := s.get(ctx, GetChannel.Request(id), &ch)
	switch r := refusalIn(err); {
	case r.forbidden(), ch.hidden():
		err = ErrPrivate
	case r != nil:
		err = ErrNoChannel
	}
	return ch.info().Channel, err
}

// Bots returns the names of the roles that Discord manages for a server's bots, by the bot's user.
func (s *Inspector) Bots(ctx context.Context, in Server) (map[chat.ID]string, error) {
	var roles []role
	err := s.get(ctx, ListRoles.Request(in.ID), &roles)
	names := map[chat.ID]string{}
	for _, r := range roles {
		if r.Tags.Bot != 0 {
			names[r.Tags.Bot] = r.Name
		}
	}
	return names, err
}
