package sandbox

import (
	"maps"
	"slices"
	"strconv"
)

// Permission is a set of Discord's permission bits.
type Permission uint64

// The permissions that bots hold until they are denied.
const (
	AddReactions    Permission = 1 << 6
	ViewChannel     Permission = 1 << 10
	SendMessages    Permission = 1 << 11
	AttachFiles     Permission = 1 << 15
	ReadHistory     Permission = 1 << 16
	MentionEveryone Permission = 1 << 17
	ManageRoles     Permission = 1 << 28
	ManageWebhooks  Permission = 1 << 29
	CreateThreads   Permission = 1 << 35
	SendInThreads   Permission = 1 << 38
)

const (
	administrator Permission = 1 << 3
	embedLinks    Permission = 1 << 14
	useCommands   Permission = 1 << 31

	everyonePermissions = AddReactions | ViewChannel | SendMessages | embedLinks | AttachFiles | ReadHistory |
		MentionEveryone | useCommands | CreateThreads | SendInThreads
	botPermissions = everyonePermissions | ManageRoles | ManageWebhooks
)

func (p Permission) decimal() string { return strconv.FormatUint(uint64(p), 10) }

// Deny sets what every bot is denied in a guild or a channel, whose threads
// inherit it. Denying 0 restores everything. It shows in the channel's
// overwrites or the bot's list of guilds, but in no role, and no event tells of it.
func (s *Server) Deny(guildOrChannelID string, p Permission) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	if g, err := s.guild(guildOrChannelID); err == nil {
		g.denied = p
		return
	}
	must(s.channel(guildOrChannelID)).denied = p
}

// Hide keeps a channel and its threads from one bot. From then on the gateway
// sends it that channel as "___hidden___", and REST lists leave the channel out.
func (s *Server) Hide(channelID string, bot User) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	ch := must(s.channel(channelID))
	ch.hiddenFrom = append(ch.hiddenFrom, bot.ID)
	s.announceChannel("UPDATE", ch)
}

// Show undoes Hide, and tells the bot of the channel and its active threads.
func (s *Server) Show(channelID string, bot User) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	ch, viewer := must(s.channel(channelID)), must(s.user(bot.ID))
	ch.hiddenFrom = slices.DeleteFunc(ch.hiddenFrom, func(id string) bool { return id == bot.ID })
	s.announceChannel("UPDATE", ch)
	threads := slices.DeleteFunc(ch.guild.activeThreads(viewer), func(w wireChannel) bool { return w.ParentID != ch.id })
	s.multicast("THREAD_LIST_SYNC", intentGuilds, struct {
		GuildID    string        `json:"guild_id"`
		ChannelIDs []string      `json:"channel_ids"`
		Threads    []wireChannel `json:"threads"`
		Members    [0]null       `json:"members"`
	}{GuildID: ch.guild.id, ChannelIDs: []string{ch.id}, Threads: threads}, func(u *user) bool { return u == viewer })
}

// Restrict makes a channel and its threads private, as Discord's switch does: only the
// server's owner and the given users and roles may view them.
func (s *Server) Restrict(channelID string, userOrRoleIDs ...string) {
	s.mu.Lock()
	defer s.unlockAndNotify()
	ch := must(s.channel(channelID))
	ch.admitted = append([]string{s.owner.ID}, userOrRoleIDs...)
	s.announceChannel("UPDATE", ch)
}

type overwrite struct {
	ID    string `json:"id"`
	Type  int    `json:"type"`
	Allow string `json:"allow"`
	Deny  string `json:"deny"`
}

// overwrites shows what Deny, Hide and Restrict have done in a guild's channel.
func (ch *channel) overwrites() []overwrite {
	const ofRole, ofMember = 0, 1
	all := []overwrite{}
	if ch.admitted != nil {
		all = append(all, overwrite{ch.guild.id, ofRole, "0", ViewChannel.decimal()})
		for _, id := range ch.admitted[1:] { // The owner needs no overwrite.
			kind := ofRole
			if ch.guild.members[id] != nil {
				kind = ofMember
			}
			all = append(all, overwrite{id, kind, ViewChannel.decimal(), "0"})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(ch.guild.members)) {
		denied := ch.denied
		if slices.Contains(ch.hiddenFrom, id) {
			denied |= ViewChannel
		}
		if denied != 0 && ch.guild.members[id].User.Bot {
			all = append(all, overwrite{id, ofMember, "0", denied.decimal()})
		}
	}
	return all
}

func (ch *channel) hides(u *user) bool {
	admits := func(id string) bool { return id == u.ID || slices.Contains(ch.memberOf(u.ID).Roles, id) }
	return ch.admitted != nil && !slices.ContainsFunc(ch.admitted, admits) ||
		slices.Contains(ch.hiddenFrom, u.ID) || ch.parent != nil && ch.parent.hides(u)
}

// deniedToBots gathers the denials that apply in a channel.
func (ch *channel) deniedToBots() Permission {
	switch {
	case ch.parent != nil:
		return ch.denied | ch.parent.deniedToBots()
	case ch.guild != nil:
		return ch.denied | ch.guild.denied
	default:
		return ch.denied
	}
}

func (ch *channel) allows(u *user, p Permission) bool {
	return !u.Bot || ch.deniedToBots()&p == 0
}

func (ch *channel) require(u *user, p Permission) error {
	if !ch.allows(u, p) {
		return errNoPermission
	}
	return nil
}

func (ch *channel) visibleTo(u *user) bool {
	private := ch.kind == channelDM || ch.kind == channelPrivateThread
	return ch.allows(u, ViewChannel) && !ch.hides(u) && (!private || ch.members[u.ID] != nil)
}

// sendPermission is the permission that sending here takes.
func (ch *channel) sendPermission() Permission {
	if ch.parent != nil {
		return SendInThreads
	}
	return SendMessages
}
