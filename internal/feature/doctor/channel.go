package doctor

import (
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/discord"
)

// wantedKeys name channels that a profile is meant to work in.
var wantedKeys = []string{"DISCORD_ALLOWED_CHANNELS", "DISCORD_FREE_RESPONSE_CHANNELS", "DISCORD_HOME_CHANNEL", "PIPELINE_CHANNEL", "PIPELINE_QUEUE_CHANNEL"}

// checkNamedChannels looks for each channel that a setting or a job names.
func (s *discordCheck) checkNamedChannels() {
	for _, key := range wantedKeys {
		s.eachNamed(key, s.checkWanted)
	}
	s.eachNamed("DISCORD_IGNORED_CHANNELS", s.checkIgnored)
	if !s.gateway.Running || s.gateway.NotReady != "" { // A connected gateway warns of these itself.
		for _, d := range s.Destinations {
			s.checkWanted(d.UsedBy, d.Channel)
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

func (s *discordCheck) checkWanted(where, item string) {
	item = strings.Trim(item, "<#>")
	_, notID := chat.ParseID(item)
	switch channels := s.named(item); {
	case slices.ContainsFunc(channels, visible):
	case len(channels) > 0:
		s.fail("%s names %s, which the bot cannot see; add the bot under that channel's Permissions", where, channels[0].Label())
	case notID == nil:
		s.warn("%s names %s, which is no text channel or forum; unless it is a thread or a voice channel, correct the id", where, item)
	default:
		s.fail("%s names #%s, and there is no such text channel or forum; correct the name", where, item)
	}
}

// checkIgnored finds a misspelt ignored channel, which would silently let agents into the one that was meant.
func (s *discordCheck) checkIgnored(where, item string) {
	if len(s.named(strings.Trim(item, "<#>"))) == 0 {
		s.warn("%s names %s, which is no text channel or forum, so it may keep no agent out; unless it is a thread or a voice channel, correct it", where, item)
	}
}

// named returns the channels that have an id or a name.
func (s *discordCheck) named(item string) []discord.ChannelAccess {
	id, _ := chat.ParseID(item) // Zero for a name.
	return slices.DeleteFunc(slices.Clone(s.channels), func(r discord.ChannelAccess) bool {
		return r.ID != id && !strings.EqualFold(r.Name, item)
	})
}

func visible(r discord.ChannelAccess) bool { return r.Lacks&discord.ViewChannel == 0 }
