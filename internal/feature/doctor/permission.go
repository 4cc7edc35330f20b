package doctor

import (
	"maps"
	"slices"
	"strings"

	"postern/internal/discord"
	"postern/profiles"
)

// essential is what a bot needs in order to answer wherever it is asked.
const essential = discord.SendMessages | discord.SendInThreads | discord.ReadHistory

// consequences says what goes wrong without each of the other permissions.
var consequences = map[discord.Permissions]string{
	discord.AddReactions:   "a message that is refused gets no reaction",
	discord.EmbedLinks:     "links get no preview",
	discord.AttachFiles:    "no file or very long reply can be sent",
	discord.ManageWebhooks: "agents post as the bot, with their name in front",
	discord.CreateThreads:  "no thread can be opened",
}

// checkPermissions judges the channels of one server that the bot's profiles
// may work in. Channels that lack the same permissions make one finding.
func (s *discordCheck) checkPermissions(b bot, who string, server discord.Server, rooms []discord.ChannelAccess) {
	wanted := ^discord.ManageRoles // Manage Roles is checked for the server as a whole.
	if !b.root && len(b.profiles) == 1 {
		wanted &^= discord.ManageWebhooks // It posts as itself.
	}
	if len(rooms) == 0 {
		s.fail("%s cannot see any channel; grant it View Channel, or add it under a private channel's Permissions", who)
	}
	byLack := map[discord.Permissions][]string{}
	for _, room := range rooms {
		if !slices.ContainsFunc(b.profiles, func(p *profiles.Profile) bool { return s.Settings.AllowsChannel(p, room.Channel) }) {
			continue
		}
		lacks := room.Lacks & wanted
		if lacks&discord.ViewChannel != 0 {
			lacks = discord.ViewChannel
		}
		byLack[lacks] = append(byLack[lacks], room.Label())
	}
	for _, lacks := range slices.Sorted(maps.Keys(byLack)) {
		channels, names := joinNames(byLack[lacks]), joinNames(lacks.Names())
		switch {
		case lacks == 0:
			s.ok("%s has every permission in %s", who, channels)
		case lacks == discord.ViewChannel && len(byLack) == 1:
			s.fail("%s cannot see any channel that it may work in; grant it View Channel in %s", who, channels)
		case lacks == discord.ViewChannel:
			s.warn("%s cannot see %s; add it under the channel's Permissions, or list what is private in DISCORD_IGNORED_CHANNELS", who, channels)
		case lacks&essential != 0:
			s.fail("%s lacks %s in %s; grant that, or list such a channel in DISCORD_IGNORED_CHANNELS", who, names, channels)
		default:
			s.warn("%s lacks %s in %s, so %s; grant that to its role, or under the channel's Permissions", who, names, channels, consequencesOf(lacks))
		}
	}
	if b.root && server.Lacks&discord.ManageRoles != 0 {
		s.warn("%s lacks Manage Roles, so new agents' names do not complete after @; grant that to its role", who)
	}
}

func consequencesOf(lacks discord.Permissions) string {
	var all []string
	for _, p := range slices.Sorted(maps.Keys(consequences)) {
		if lacks&p != 0 {
			all = append(all, consequences[p])
		}
	}
	return strings.Join(all, ", and ")
}
