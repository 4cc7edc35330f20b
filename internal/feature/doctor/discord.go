package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/secret"
	"postern/profiles"
)

const portal = "https://discord.com/developers/applications"

// A bot is a token, and the profiles that speak through it.
type bot struct {
	token    secret.Value
	profiles []*profiles.Profile
	root     bool
}

func (b bot) String() string {
	if b.root {
		return "the root's bot"
	}
	return "the bot of " + joinNames(idsOf(b.profiles))
}

func idsOf(all []*profiles.Profile) (ids []string) {
	for _, p := range all {
		ids = append(ids, p.ID)
	}
	return ids
}

// bots returns the root's bot first. The root's bot serves every profile, at least with notices.
func bots(set *profiles.Set) []bot {
	all := []bot{{token: set.Gateway.Token, profiles: set.Profiles, root: true}}
	for _, p := range set.Profiles {
		if i := slices.IndexFunc(all, func(b bot) bool { return b.token == p.Token }); p.Token != "" && i < 0 {
			all = append(all, bot{token: p.Token, profiles: []*profiles.Profile{p}})
		} else if p.Token != "" {
			all[i].profiles = append(all[i].profiles, p)
		}
	}
	return all
}

// A presence is one bot in one server.
type presence struct {
	bot
	who       discord.Identity
	inspector *discord.Inspector
	server    discord.Server
	channels  []discord.ChannelAccess
}

// A discordCheck collects what Discord says of a home's bots.
type discordCheck struct {
	*examination
	Findings
	served    []chat.ID               // The servers to work in. Empty means any.
	channels  []discord.ChannelAccess // Of each bot in turn.
	presences []presence
	own       []chat.ID // The users of the home's bots.
	partial   bool      // Some channels may be unknown.
}

// checkDiscord also returns the channels that a bot can see.
func (e *examination) checkDiscord(ctx context.Context) (Findings, []chat.Channel) {
	s := discordCheck{examination: e, served: e.Settings.Gateway.Guilds}
	if len(s.served) == 0 {
		s.served = e.gateway.Servers
	}
	for _, b := range bots(e.Settings) {
		inspector := discord.NewInspector(discord.Config{Token: b.token, URL: s.Settings.Gateway.DiscordURL, Version: s.Version})
		defer inspector.Close()
		if err := s.checkBot(ctx, b, inspector); err != nil {
			s.fail("%s: %v", b, err)
			s.partial = true
		}
	}
	for _, p := range s.presences {
		s.checkPermissions(p.bot, fmt.Sprintf("%q in %q", p.who.Name, p.server.Name), p.server, s.withHidden(p))
	}
	if s.partial {
		return s.Findings, nil
	}
	var seen []chat.Channel
	for _, channel := range s.channels {
		if visible(channel) {
			seen = append(seen, channel.Channel)
		}
	}
	s.checkNamedChannels(ctx)
	s.checkNamesakes(ctx)
	s.ok("Discord shows a bot nothing of a private thread, not even a HALT, until the bot is added; mention the bot itself there to add it")
	return s.Findings, seen
}

func (s *discordCheck) checkBot(ctx context.Context, b bot, inspector *discord.Inspector) error {
	if b.token == "" {
		return errors.New("DISCORD_BOT_TOKEN is not set in .env or in this command's environment; run `postern init` at a terminal")
	}
	who, err := inspector.Identity(ctx)
	if err != nil {
		return err
	}
	s.checkIdentity(b, who)
	s.own = append(s.own, who.Bot)
	servers, err := inspector.Servers(ctx)
	if err != nil {
		return err
	}
	if servers = s.checkServers(b, who, servers); len(servers) == 0 {
		return fmt.Errorf("it is in no server that Postern works in; invite it with %s", who.Invite)
	}
	for _, server := range servers {
		channels, err := inspector.Channels(ctx, server, who.Bot)
		if err != nil {
			return err
		}
		s.presences = append(s.presences, presence{b, who, inspector, server, channels})
		s.channels = append(s.channels, channels...)
	}
	return nil
}

// withHidden returns a bot's channels in a server, and those that only other bots see. Discord lists none of the latter to it.
func (s *discordCheck) withHidden(p presence) []discord.ChannelAccess {
	all := slices.Clone(p.channels)
	for _, c := range s.channels {
		if c.Guild == p.server.ID && !slices.ContainsFunc(all, func(own discord.ChannelAccess) bool { return own.ID == c.ID }) {
			all = append(all, discord.ChannelAccess{Channel: c.Channel, Lacks: discord.ViewChannel})
		}
	}
	return all
}

// checkNamesakes finds bots that are not the home's and have a profile's name, as one that Postern has replaced does.
func (s *discordCheck) checkNamesakes(ctx context.Context) {
	for _, p := range s.presences {
		if !p.root {
			continue
		}
		names, err := p.inspector.Bots(ctx, p.server)
		if err != nil {
			s.fail("%s: %v", p.bot, err)
		}
		for _, id := range slices.Sorted(maps.Keys(names)) {
			if profile := s.Settings.Find(names[id]); profile != nil && !slices.Contains(s.own, id) {
				s.warn("%q has another bot called %q, and a mention of that bot does not wake %s; if it is retired, kick it from the server",
					p.server.Name, names[id], profile.ID)
			}
		}
	}
}

func (s *discordCheck) checkIdentity(b bot, who discord.Identity) {
	if who.ReadsContent {
		s.ok("%s is %q: its token works, and Message Content Intent is on", b, who.Name)
	} else {
		s.fail("%s, %q, may not read messages; turn on Message Content Intent on its Bot page at %s", b, who.Name, portal)
	}
	if who.HasInteractionsURL {
		s.fail("buttons and slash commands of %q go to a web address; empty its Interactions Endpoint URL at %s", who.Name, portal)
	}
}

// checkServers returns those of a bot's servers that Postern works in.
func (s *discordCheck) checkServers(b bot, who discord.Identity, servers []discord.Server) (kept []discord.Server) {
	for _, server := range servers {
		if len(s.served) == 0 || slices.Contains(s.served, server.ID) {
			kept = append(kept, server)
		} else if b.root {
			s.warn("Postern ignores the server %q; to work there, put %s in POSTERN_GUILDS, with the ids of the others that it should serve", server.Name, server.ID)
		}
	}
	if !b.root {
		return kept
	}
	for _, id := range s.Settings.Gateway.Guilds {
		if !slices.ContainsFunc(kept, func(server discord.Server) bool { return server.ID == id }) {
			s.fail("POSTERN_GUILDS names %s, and the bot is in no such server; correct the id, or invite it with %s", id, who.Invite)
		}
	}
	s.served = nil // From here on, those that the root's bot settles on.
	for _, server := range kept {
		s.served = append(s.served, server.ID)
	}
	return kept
}
