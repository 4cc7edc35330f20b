// Package reload holds the settings that are in force, and replaces them when
// the home's files change or Discord refuses a profile's token.
package reload

import (
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// A Config says who hears of new settings.
type Config struct {
	Discord *discord.Bots
	// Changed is called, one call at a time, once Load returns the new settings.
	Changed func(*profiles.Set)
	Alert   func(work.Alert)
	Log     *slog.Logger
	// Sandbox makes every profile a persona of the root's bot, so that no real token is used.
	Sandbox bool
}

// Settings are one gateway's settings. Any goroutine may use them.
type Settings struct {
	config  Config
	initial *profiles.Set // What the connection and the listener were made from.
	current atomic.Pointer[profiles.Set]

	mu      sync.Mutex
	files   *profiles.Set          // As last read from the home.
	refused map[secret.Value]error // Profiles' tokens that cannot connect until a person acts.
}

// New returns Settings that have set in force.
func New(set *profiles.Set, c Config) *Settings {
	s := &Settings{config: c, initial: set, files: set, refused: map[secret.Value]error{}}
	s.current.Store(set)
	return s
}

// Load returns the settings in force.
func (s *Settings) Load() *profiles.Set { return s.current.Load() }

// Announce gives the initial settings to Discord and the log. Call it before connecting.
func (s *Settings) Announce() {
	s.setProfiles(s.initial)
	s.logChanges(&profiles.Set{}, s.initial)
}

// Replace puts the home's new settings in force.
func (s *Settings) Replace(set *profiles.Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.files
	s.files = set
	s.apply()
	if !slices.Equal(old.Gateway.Guilds, set.Gateway.Guilds) {
		s.config.Discord.SetGuilds(set.Gateway.Guilds)
	}
	s.setProfiles(set)
}

// Refuse turns off the profiles that have a token, until they get another.
func (s *Settings) Refuse(token secret.Value, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused[token] = why
	s.apply()
}

// apply puts s.files in force, without the refused bots. The caller holds s.mu.
func (s *Settings) apply() {
	maps.DeleteFunc(s.refused, func(token secret.Value, _ error) bool {
		return !slices.ContainsFunc(s.files.Profiles, func(p *profiles.Profile) bool { return p.Token == token })
	})
	set := s.files.WithoutBots(s.refused)
	old := s.current.Swap(set)
	s.config.Changed(set)
	s.logChanges(old, set)
}

// setProfiles gives the profiles their roles and bots in Discord.
func (s *Settings) setProfiles(set *profiles.Set) {
	var all []discord.Profile
	for _, p := range set.Profiles {
		profile := discord.Profile{Persona: chat.Persona{Profile: p.ID, Name: p.Name, AvatarURL: p.AvatarURL}}
		if !s.config.Sandbox {
			profile.Token = p.Token
		}
		all = append(all, profile)
	}
	s.config.Discord.SetProfiles(all)
}

// logChanges logs the problems and warnings that set has and old had not.
func (s *Settings) logChanges(old, set *profiles.Set) {
	var names []string
	for _, p := range set.Profiles {
		names = append(names, p.ID+" ("+p.Adapter+")")
	}
	s.config.Log.Info("settings loaded", "profiles", names)

	for _, p := range set.Problems {
		if !slices.ContainsFunc(old.Problems, func(o profiles.Problem) bool { return o.Err.Error() == p.Err.Error() }) {
			s.config.Log.Error(consequence(set, p), "err", p.Err)
			s.config.Alert(work.Alert{Kind: work.ReloadFailed, Text: consequence(set, p) + ": " + p.Err.Error()})
		}
	}
	for _, w := range s.Warnings() {
		if !slices.Contains(old.Warnings, w) {
			s.config.Log.Warn(w)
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

// Warnings returns those of the settings in force, and names edits that need a restart.
func (s *Settings) Warnings() []string {
	set := s.Load()
	was, is := s.initial.Gateway, set.Gateway
	if was.Token == is.Token && was.DiscordURL == is.DiscordURL && was.Listen == is.Listen {
		return set.Warnings
	}
	return append(slices.Clone(set.Warnings), "the root's DISCORD_BOT_TOKEN, POSTERN_DISCORD_URL or POSTERN_LISTEN has changed; restart Postern to apply it")
}
