package discord

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/secret"
)

// Bots presents all of a home's connections to the core as one: the root bot, and a
// secondary bot for each token that profiles have. It is safe for concurrent use.
type Bots struct {
	cfg     Config
	refused func(secret.Value, error)
	root    *Client
	*shared
	noAccess      *cache[botChannel, struct{}] // Channels that recently refused a bot access.
	failedLookups *cache[chat.ID, error]
}

// A Profile is the persona that a profile posts as, and its bot's token.
type Profile struct {
	chat.Persona
	Token secret.Value // Empty if the profile has no bot of its own.
}

// NewBots returns Bots that are not yet connected. cfg has the root bot's
// token. refused is called when a profile's token fails for good, with
// the remedy, before any work that was waiting for that bot goes on.
func NewBots(cfg Config, refused func(token secret.Value, why error)) *Bots {
	b := &Bots{cfg: cfg, refused: refused, shared: newShared(), noAccess: newCache[botChannel, struct{}](refusalTTL)}
	b.failedLookups = newCache[chat.ID, error](lookupPause)
	b.root = newClient(cfg, b.shared)
	b.setBots(&botSet{bots: []*Client{b.root}})
	return b
}

// SetProfiles replaces the profiles. It connects new tokens, disconnects
// those no longer in use, and leaves the rest alone. Calls must not overlap.
func (b *Bots) SetProfiles(speakers []Profile) {
	old := b.botSet.Load()
	next := &botSet{bots: []*Client{b.root}, profiles: map[*Client][]string{}}
	for _, s := range speakers {
		if s.Token == "" || s.Token == b.cfg.Token {
			continue
		}
		own := next.withToken(s.Token)
		if own == nil {
			if own = old.withToken(s.Token); own == nil {
				own = b.newBot(s)
			}
			next.bots = append(next.bots, own)
		}
		next.profiles[own] = append(next.profiles[own], s.Profile)
	}
	b.setBots(next)

	// Discord completes a bot's name after @; a persona's name needs a role.
	var personas []chat.Persona
	for _, s := range speakers {
		if next.exclusiveBot(s.Profile) == nil {
			personas = append(personas, s.Persona)
		}
	}
	b.root.personas.Store(&personas)
	b.root.rolesDue.Notify()
}

func (b *Bots) newBot(s Profile) *Client {
	cfg := b.cfg
	cfg.Token, cfg.Guilds, cfg.Log = s.Token, nil, b.root.log.With("bot_of", s.Profile)
	own := newClient(cfg, b.shared)
	own.secondary = true
	own.guilds.remember(nil, false)
	own.guilds.setIdentity(userIDOf(s.Token), nil)
	return own
}

// userIDOf returns the user id that a token starts with, or zero. Discord does
// not promise this format, so the id is used only until the bot has connected.
func userIDOf(token secret.Value) chat.ID {
	head, _, _ := strings.Cut(token.Reveal(), ".")
	digits, _ := base64.RawURLEncoding.DecodeString(head)
	id, _ := chat.ParseID(string(digits))
	return id
}

// Warnings says which channels are behind, and which profiles' bots do not work for now, and why.
func (b *Bots) Warnings() []string {
	warnings := slices.Clone(*b.root.behind.Load())
	set := b.botSet.Load()
	for _, own := range set.bots[1:] {
		whose := "the bot of " + strings.Join(set.profiles[own], " and ")
		for _, line := range *own.behind.Load() {
			warnings = append(warnings, whose+": "+line)
		}
		switch err := own.connectError(); {
		case isFatal(err): // The refused callback has reported it.
		case err != nil:
			warnings = append(warnings, whose+" is not connected, so the root's bot stands in: "+err.Error())
		case own.queue.link.Load().up && len(own.guilds.snapshot().served) == 0:
			warnings = append(warnings, whose+" is in no allowed server, so the root's bot stands in: invite it, or check POSTERN_GUILDS")
		}
	}
	return warnings
}

// Connected reports whether the root bot's socket is up and has a session.
func (b *Bots) Connected() bool { return b.root.connected.Load() }

// SetGuilds replaces Config.Guilds for every bot, and catches up on any server that is added.
func (b *Bots) SetGuilds(ids []chat.ID) {
	b.root.guilds.configure(slices.Clone(ids))
	b.root.rolesDue.Notify()
	b.changed.Notify()
}

// Channels returns the channels and active threads that any bot knows.
func (b *Bots) Channels() []chat.Channel {
	var all []chat.Channel
	for _, bot := range b.botSet.Load().bots {
		for _, info := range bot.guilds.channels() {
			if info.known && info.kind != channelCategory {
				all = append(all, info.Channel)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b chat.Channel) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b chat.Channel) bool { return a.ID == b.ID })
}

// Directory returns the ids of Postern's bots, the roles, and the
// owners of the root bot's application. It is cheap, and never nil.
func (b *Bots) Directory() *chat.Directory { return b.directory.Load() }
