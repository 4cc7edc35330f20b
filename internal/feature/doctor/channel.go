package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/discord"
)

// wantedKeys name channels that a profile is meant to work in.
var wantedKeys = []string{"DISCORD_ALLOWED_CHANNELS", "DISCORD_FREE_RESPONSE_CHANNELS", "DISCORD_HOME_CHANNEL", "PIPELINE_CHANNEL", "PIPELINE_QUEUE_CHANNEL"}

// checkNamedChannels looks for each channel that a setting or a job names.
func (s *discordCheck) checkNamedChannels(ctx context.Context) {
	for _, key := range wantedKeys {
		s.eachNamed(key, func(where, item string) { s.checkWanted(ctx, where, item) })
	}
	s.eachNamed("DISCORD_IGNORED_CHANNELS", func(where, item string) { s.checkIgnored(ctx, where, item) })
	if !s.gateway.Running || s.gateway.NotReady != "" { // A connected gateway warns of these itself.
		for _, d := range s.Destinations {
			s.checkWanted(ctx, d.UsedBy, d.Channel)
		}
	}
}

// eachNamed checks each entry of a key once, however many profiles inherit its line.
func (s *discordCheck) eachNamed(key string, check func(where, item string)) {
	seen := map[string]bool{}
	for _, p := range s.Settings.Profiles {
		for _, item := range items(p, key) {
			if where := p.Settings.Lookup(key).Place() + ": " + key; item != "*" && !seen[where+item] {
				seen[where+item] = true
				check(where, item)
			}
		}
	}
}

func (s *discordCheck) checkWanted(ctx context.Context, where, item string) {
	item = strings.Trim(item, "<#>")
	switch err := s.find(ctx, item); {
	case err == nil:
	case errors.Is(err, discord.ErrPrivate):
		s.fail("%s names %s, which is private: the bot cannot see it; add the bot under that channel's Permissions, or mention it in a private thread", where, item)
	case errors.Is(err, errUnknownName):
		s.fail("%s names #%s, which the bot cannot see; if it is private, add the bot under that channel's Permissions, and otherwise check the name", where, item)
	case errors.Is(err, discord.ErrNoChannel):
		s.fail("%s names %s, and there is no such channel or thread in the servers that Postern works in; correct the id", where, item)
	default:
		s.fail("%s names %s: %v", where, item, err)
	}
}

// checkIgnored finds a misspelt ignored channel, which would silently let agents into the one that was meant.
func (s *discordCheck) checkIgnored(ctx context.Context, where, item string) {
	switch err := s.find(ctx, strings.Trim(item, "<#>")); {
	case err == nil, errors.Is(err, discord.ErrPrivate):
	case errors.Is(err, errUnknownName):
		s.warn("%s names %s, which the bot cannot see; if it is private or a voice channel all is well, and otherwise it may keep no agent out, so check the name", where, item)
	default:
		s.warn("%s names %s, which may keep no agent out: %v; check the id", where, item, err)
	}
}

// errUnknownName is a name that is wrong or private. Discord does not tell a bot which.
var errUnknownName = errors.New("no bot sees a channel of that name")

// find returns nil if some bot sees the channel with an id or a name. It asks Discord about an id that is in no list.
func (s *discordCheck) find(ctx context.Context, item string) error {
	listed := s.named(item)
	id, notID := chat.ParseID(item)
	switch {
	case slices.ContainsFunc(listed, visible):
		return nil
	case len(listed) > 0:
		return discord.ErrPrivate
	case notID != nil:
		return errUnknownName
	}
	why := discord.ErrNoChannel
	for _, p := range s.presences {
		switch in, err := p.inspector.Channel(ctx, id); {
		case err == nil && in.Guild == p.server.ID:
			return nil
		case err != nil && !errors.Is(err, discord.ErrNoChannel):
			why = err
		}
	}
	return why
}

// named returns the channels that have an id or a name.
func (s *discordCheck) named(item string) []discord.ChannelAccess {
	id, _ := chat.ParseID(item) // Zero for a name.
	return slices.DeleteFunc(slices.Clone(s.channels), func(r discord.ChannelAccess) bool {
		return r.ID != id && !strings.EqualFold(r.Name, item)
	})
}

func visible(r discord.ChannelAccess) bool { return r.Lacks&discord.ViewChannel == 0 }
