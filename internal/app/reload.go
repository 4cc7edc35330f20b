package app

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// sources is what the settings in force are made from.
type sources struct {
	sync.Mutex
	home    *profiles.Set
	refused map[secret.Value]error // Profiles' tokens that cannot connect until a person acts.
}

// reload puts the home's new settings in force.
func (in *instance) reload(set *profiles.Set) {
	if in.sandbox != nil {
		set = staged(set, in.sandbox)
	}
	in.sources.Lock()
	defer in.sources.Unlock()
	old := in.sources.home
	in.sources.home = set
	in.apply()
	if !slices.Equal(old.Gateway.Guilds, set.Gateway.Guilds) {
		in.discord.SetGuilds(set.Gateway.Guilds)
	}
	in.introduce(set)
}

// refuse turns off the profiles that have a token, for as long as they have it.
func (in *instance) refuse(token secret.Value, why error) {
	in.sources.Lock()
	defer in.sources.Unlock()
	in.sources.refused[token] = why
	in.apply()
}

// apply makes the settings anew from their sources, which must be locked.
func (in *instance) apply() {
	s := &in.sources
	maps.DeleteFunc(s.refused, func(token secret.Value, _ error) bool {
		return !slices.ContainsFunc(s.home.Profiles, func(p *profiles.Profile) bool { return p.Token == token })
	})
	set := s.home.WithoutBots(s.refused)
	old := in.settings.Swap(set)
	in.port.Follow()
	in.gateway.Reload(set)
	in.report(old, set)
}

// introduce gives the profiles their roles and bots.
func (in *instance) introduce(set *profiles.Set) {
	var speakers []discord.Profile
	for _, p := range set.Profiles {
		s := discord.Profile{Persona: chat.Persona{Profile: p.ID, Name: p.Name, AvatarURL: p.AvatarURL}}
		if in.sandbox == nil { // In the sandbox every profile is a persona, and no real token is used.
			s.Token = p.Token
		}
		speakers = append(speakers, s)
	}
	in.discord.SetProfiles(speakers)
}

// report logs what is new about a set.
func (in *instance) report(old, set *profiles.Set) {
	var names []string
	for _, p := range set.Profiles {
		names = append(names, p.ID+" ("+p.Adapter+")")
	}
	in.Log.Info("settings loaded", "profiles", names)

	for _, p := range set.Problems {
		if !slices.ContainsFunc(old.Problems, func(o profiles.Problem) bool { return o.Err.Error() == p.Err.Error() }) {
			in.Log.Error(consequence(set, p), "err", p.Err)
			in.alert(work.Alert{Kind: work.ReloadFailed, Text: consequence(set, p) + ": " + p.Err.Error()})
		}
	}
	for _, w := range in.settingWarnings(set) {
		if !slices.Contains(old.Warnings, w) {
			in.Log.Warn(w)
		}
	}
}

func consequence(set *profiles.Set, p profiles.Problem) string {
	switch {
	case errors.Is(p.Err, profiles.ErrBotRefused):
		return "a profile is off"
	case p.Profile != "" && set.Get(p.Profile) == nil:
		return "a profile does not load, and is off"
	}
	return "a file does not load; its last good settings stay in force"
}

func (in *instance) Health(p *profiles.Profile) error {
	return cmp.Or(in.port.Health(p), in.routes.Health(p))
}

func (in *instance) Warnings() []string {
	warnings := slices.Concat(in.settingWarnings(in.settings.Load()), in.discord.Warnings())
	for _, f := range in.features {
		warnings = append(warnings, f.Warnings()...)
	}
	return warnings
}

// settingWarnings adds to a set's own the edits that cannot apply to a running process.
func (in *instance) settingWarnings(set *profiles.Set) []string {
	was, is := in.first.Gateway, set.Gateway
	if was.Token == is.Token && was.DiscordURL == is.DiscordURL && was.Listen == is.Listen {
		return set.Warnings
	}
	return append(slices.Clone(set.Warnings), "the root's DISCORD_BOT_TOKEN, POSTERN_DISCORD_URL or POSTERN_LISTEN has changed; restart Postern to apply it")
}
