package botport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"postern/internal/chat"
	"postern/internal/discord"
)

// A guild is a server as Discord last described it. It never changes.
type guild struct {
	fields            object
	channels, threads []json.RawMessage
	roles             []chat.ID // The real bot's roles.
}

// A guildCache spares Discord when many bots connect at once. A server is read
// when a bot first needs it, and again after any event that changes one.
type guildCache struct {
	loading sync.Mutex
	entries sync.Map // From an id to an *entry. An entry that is invalidated while it loads stays out.
}

type entry struct{ guild *guild }

func (c *guildCache) invalidate() { c.entries.Clear() }

func (p *Port) guild(ctx context.Context, id chat.ID) (*guild, error) {
	p.guilds.loading.Lock()
	defer p.guilds.loading.Unlock()
	found, _ := p.guilds.entries.LoadOrStore(id, new(entry))
	e := found.(*entry)
	if e.guild != nil {
		return e.guild, nil
	}
	g := new(guild)
	var self member
	var active threadList
	for _, part := range []struct {
		request discord.Request
		out     any
	}{
		{discord.GetGuild.Request(id), &g.fields},
		{discord.ListChannels.Request(id), &g.channels},
		{discord.ListActiveThreads.Request(id), &active},
		{discord.GetMember.Request(id, p.Discord.Directory().Self), &self},
	} {
		if err := p.Discord.Call(ctx, chat.Channel{Guild: id}, part.request, part.out); err != nil {
			return nil, err
		}
	}
	g.threads, g.roles, e.guild = active.Threads, self.Roles, g
	return g, nil
}

type threadList struct {
	Threads []json.RawMessage `json:"threads"`
	Members [0]object         `json:"members"`
}

// visible returns the channels that the bot may know of, as it is to see them.
func (v view) visible(channels []json.RawMessage) []json.RawMessage {
	shown := []json.RawMessage{}
	for _, data := range channels {
		if v.allowsChannelObject(data) {
			shown = append(shown, v.withVirtualUser(data))
		}
	}
	return shown
}

func (v view) allowsChannelObject(channel json.RawMessage) bool {
	const category = 4
	return v.allows(v.Discord.Describe(channel)) || read[int](parse(channel)["type"]) == category
}

// withVirtualUser gives the bot the real bot's place in a channel's permissions, and as a thread's owner.
func (v view) withVirtualUser(channel json.RawMessage) json.RawMessage {
	return bytes.ReplaceAll(channel, encode(v.dir.Self), encode(v.profile.VirtualUser()))
}

func (v view) announceGuild(ctx context.Context, s *session, id chat.ID) error {
	g, err := v.guild(ctx, id)
	if err != nil {
		return err
	}
	channels, threads, members := v.visible(g.channels), v.visible(g.threads), v.members(g, "")
	event := object{}
	maps.Copy(event, g.fields)
	maps.Copy(event, object{
		"channels": encode(channels), "threads": encode(threads), "members": encode(members), "member_count": encode(len(members)),
		"joined_at": encode(memberOf(v.profile, nil).JoinedAt), "unavailable": encode(false), "large": encode(false),
	})
	ids := []chat.ID{id}
	for _, data := range slices.Concat(channels, threads) {
		ids = append(ids, parse(data).id("id"))
	}
	s.dispatchChannels("GUILD_CREATE", event, true, ids...)
	return nil
}

// announceChannel tells a client of a channel that is new to it, such as one that a
// reload has allowed. discord.js drops a message from an unknown channel.
func (v view) announceChannel(ctx context.Context, s *session, in chat.Channel) error {
	if in.Direct() || s.knows(in.ID) {
		return nil
	}
	if !s.knows(in.Guild) {
		if err := v.announceGuild(ctx, s, in.Guild); err != nil {
			return err
		}
	}
	for _, place := range []struct {
		id       chat.ID
		isThread bool
	}{{in.Parent, false}, {in.ID, in.Parent != 0}} {
		if place.id == 0 || s.knows(place.id) {
			continue
		}
		var data json.RawMessage
		if err := v.Discord.Call(ctx, in, discord.GetChannel.Request(place.id), &data); err != nil {
			return err
		}
		s.dispatchChannels(createEventName(place.isThread), v.withVirtualUser(data), true, place.id)
	}
	return nil
}

func createEventName(isThread bool) string {
	if isThread {
		return "THREAD_CREATE"
	}
	return "CHANNEL_CREATE"
}

// members returns the profiles whose names start with a prefix.
func (v view) members(g *guild, prefix string) []json.RawMessage {
	members := []json.RawMessage{}
	for _, p := range v.set.Profiles {
		if strings.HasPrefix(strings.ToLower(p.Name), strings.ToLower(prefix)) {
			members = append(members, encode(memberOf(p, g.roles)))
		}
	}
	return members
}

// member returns a profile or a real member.
func (v view) member(ctx context.Context, guild, id chat.ID) (data json.RawMessage, err error) {
	if p := v.profileOf(id); p != nil {
		g, err := v.guild(ctx, guild)
		if err != nil {
			return nil, err
		}
		return encode(memberOf(p, g.roles)), nil
	}
	err = v.Discord.Call(ctx, chat.Channel{Guild: guild}, discord.GetMember.Request(guild, id), &data)
	return data, err
}

// sendMembers answers a request for members. Postern does not ask Discord
// for a server's list of people, so they are found only by id.
func (p *Port) sendMembers(ctx context.Context, s *session, data json.RawMessage) error {
	v, err := p.view(s.bot)
	if err != nil {
		return closeToken
	}
	request := parse(data)
	ids := idsIn(request["user_ids"])
	for _, id := range idsIn(request["guild_id"]) {
		if !slices.Contains(v.Discord.Guilds(), id) {
			continue
		}
		members, missing, err := v.findMembers(ctx, id, read[string](request["query"]), ids)
		if err != nil {
			return errors.Join(closeNotReady, err)
		}
		chunk := object{
			"guild_id": encode(id), "members": encode(members), "not_found": encode(missing), "chunk_index": encode(0), "chunk_count": encode(1),
		}
		if request.has("nonce") {
			chunk["nonce"] = request["nonce"]
		}
		s.dispatch("GUILD_MEMBERS_CHUNK", chunk)
	}
	return nil
}

func (v view) findMembers(ctx context.Context, guild chat.ID, prefix string, ids []chat.ID) (found []json.RawMessage, missing []chat.ID, _ error) {
	found, missing = []json.RawMessage{}, []chat.ID{}
	if len(ids) == 0 {
		g, err := v.guild(ctx, guild)
		if err != nil {
			return nil, nil, err
		}
		return v.members(g, prefix), missing, nil
	}
	for _, id := range ids {
		data, err := v.member(ctx, guild, id)
		switch _, _, refused := discord.Refused(err); {
		case refused:
			missing = append(missing, id)
		case err != nil:
			return nil, nil, err
		default:
			found = append(found, data)
		}
	}
	return found, missing, nil
}

// idsIn reads one id or a list of them.
func idsIn(data json.RawMessage) (ids []chat.ID) {
	for _, id := range append(read[[]looseID](data), read[looseID](data)) {
		if id != 0 {
			ids = append(ids, chat.ID(id))
		}
	}
	return ids
}
