package discord

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/secret"
)

// Bots is all of a home's connections, shown to the core as one: the root's
// bot, and one for each token that profiles have. It is safe for concurrent use.
type Bots struct {
	cfg     Config
	refused func(secret.Value, error)
	root    *bot
	*kin
	changed broadcast.Signal // The crew has, or the state of one of its bots.

	merging   sync.Mutex // Keeps an older directory from replacing a newer one.
	directory atomic.Pointer[chat.Directory]
	blind     *cache[vantage, struct{}] // Where a bot was lately refused access.
}

// A Profile is a profile as Discord sees it.
type Profile struct {
	chat.Persona
	Token secret.Value // Empty if it has no bot of its own.
}

// A bot is a Client among others.
type bot struct {
	*Client
	trouble atomic.Pointer[error] // Why it cannot connect, while it cannot.
}

// NewBots returns Bots that are not yet connected. cfg has the root's token.
// refused hears of each other token that is given up on, with the remedy,
// before any work that was waiting for its bot goes on.
func NewBots(cfg Config, refused func(token secret.Value, why error)) *Bots {
	root := New(cfg)
	b := &Bots{
		cfg: cfg, refused: refused, root: &bot{Client: root}, kin: root.kin,
		blind: newCache[vantage, struct{}](refusalLife),
	}
	b.crew.Store(&crew{bots: []*bot{b.root}})
	root.guilds.published = b.mergeDirectories
	b.mergeDirectories()
	return b
}

// SetProfiles says who there is. Tokens that are new are connected, those that
// are gone are disconnected, and the rest are left alone. Calls must not overlap.
func (b *Bots) SetProfiles(speakers []Profile) {
	old := b.crew.Load()
	next := &crew{bots: []*bot{b.root}, profiles: map[*bot][]string{}}
	for _, s := range speakers {
		if s.Token == "" || s.Token == b.cfg.Token {
			continue
		}
		own := next.holding(s.Token)
		if own == nil {
			if own = old.holding(s.Token); own == nil {
				own = b.newBot(s)
			}
			next.bots = append(next.bots, own)
		}
		next.profiles[own] = append(next.profiles[own], s.Profile)
	}
	b.crew.Store(next)
	b.mergeDirectories()
	b.changed.Notify()

	// A bot completes after @ by itself; a persona needs a role.
	var personas []chat.Persona
	for _, s := range speakers {
		if next.embodying(s.Profile) == nil {
			personas = append(personas, s.Persona)
		}
	}
	b.root.setPersonas(personas)
}

func (b *Bots) newBot(s Profile) *bot {
	cfg := b.cfg
	cfg.Token, cfg.Guilds, cfg.Log = s.Token, nil, b.root.log.With("bot_of", s.Profile)
	own := &bot{Client: New(cfg)}
	own.kin, own.guilds.follows = b.kin, true
	own.guilds.published = b.mergeDirectories
	own.guilds.introduce(userIn(s.Token), nil)
	own.onAttempt = func(err error) {
		own.trouble.Store(&err)
		b.changed.Notify()
	}
	return own
}

// userIn returns the user's id that a token opens with, or zero. Discord does
// not promise that, so it serves only until Discord says who the bot is.
func userIn(token secret.Value) chat.ID {
	head, _, _ := strings.Cut(token.Reveal(), ".")
	digits, _ := base64.RawURLEncoding.DecodeString(head)
	id, _ := chat.ParseID(string(digits))
	return id
}

func (b *bot) problem() error {
	if err := b.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Warnings says which profiles' bots do not work for now, and why.
func (b *Bots) Warnings() []string {
	var warnings []string
	crew := b.crew.Load()
	for _, own := range crew.bots[1:] {
		whose := "the bot of " + strings.Join(crew.profiles[own], " and ")
		switch err := own.problem(); {
		case isFatal(err): // Already reported, as refused.
		case err != nil:
			warnings = append(warnings, whose+" is not connected, so the root's bot stands in: "+err.Error())
		case own.queue.link.Load().up && len(own.guilds.served()) == 0:
			warnings = append(warnings, whose+" is in no allowed server, so the root's bot stands in: invite it, or check POSTERN_GUILDS")
		}
	}
	return warnings
}

// Connected reports whether the root's bot is.
func (b *Bots) Connected() bool { return b.root.Connected() }

// SetGuilds replaces Config.Guilds for every bot.
func (b *Bots) SetGuilds(ids []chat.ID) {
	b.root.SetGuilds(ids)
	b.changed.Notify()
}

// Channels returns the channels and active threads that any bot knows.
func (b *Bots) Channels() []chat.Channel {
	var all []chat.Channel
	for _, one := range b.crew.Load().bots {
		all = append(all, one.Channels()...)
	}
	slices.SortStableFunc(all, func(a, b chat.Channel) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b chat.Channel) bool { return a.ID == b.ID })
}

// Directory says who is who. It is cheap, and never nil. The owners are those
// of the root's application.
func (b *Bots) Directory() *chat.Directory { return b.directory.Load() }

func (b *Bots) mergeDirectories() {
	b.merging.Lock()
	defer b.merging.Unlock()
	b.directory.Store(b.crew.Load().directory())
}
