// Package botport is the Discord-compatible port. An existing bot connects to it
// as if it were Discord, with a local token, and is then a profile.
//
// The core decides which messages a bot gets and what it may do. This package
// translates: it patches Discord's own JSON, so that each profile appears as a
// bot user and fields that Postern does not know pass through.
package botport

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// Adapter is the value of AGENT_ADAPTER for a bot that connects to the port.
const Adapter = "discord"

// cacheSize bounds what is remembered of recent messages. The cache of events is
// not for speed: only an event has the author's member and the nonce, and asking
// Discord for each message would spend the rate limit.
const cacheSize = 512

// Core is what the port needs of the gateway.
type Core interface {
	Ready() error
	Post(ctx context.Context, r work.PostRequest) (chat.ID, error)
	Do(ctx context.Context, a work.Act, fn func(context.Context) error) error
	Redact(ctx context.Context, p chat.Post) (chat.Post, error)
	Amend(ctx context.Context, m chat.Message) error
}

// Records is what the port needs of the store.
type Records interface {
	Message(ctx context.Context, id chat.ID) (record.Message, error)
	Conversation(ctx context.Context, profile string, channel chat.ID) (record.Conversation, error)
}

// Config is what a Port works with.
type Config struct {
	Settings func() *profiles.Set // Returns the current settings.
	Core     Core
	Records  Records
	Discord  *discord.Bots
	Log      *slog.Logger
	Panics   *panics.Reporter
}

// A Port serves the bots of one home. Any goroutine may use it.
type Port struct {
	Config
	bots       atomic.Pointer[map[string]*bot]      // By profile. Replaced, never changed in place.
	events     *lru.Cache[chat.ID, json.RawMessage] // The latest event of each recent message.
	socketPath string                               // Set by Mount.
	guilds     guildCache
	running    atomic.Bool
	lifetime   context.Context // Ends with Run, and with it every socket.
	stop       context.CancelFunc

	reloading sync.Mutex
	relaying  sync.Mutex // Makes a bot get a message before its edits or deletion. Never block while holding this lock.
}

// New returns a Port that is idle until Follow finds a profile for it.
func New(c Config) *Port {
	p := &Port{Config: c, events: newCache[json.RawMessage]()}
	p.lifetime, p.stop = context.WithCancel(context.Background())
	p.bots.Store(new(map[string]*bot))
	return p
}

func newCache[V any]() *lru.Cache[chat.ID, V] {
	cache, _ := lru.New[chat.ID, V](cacheSize) // Fails only on a size below one.
	return cache
}

// Follow brings the port in line with the settings. A bot whose token is
// no longer its profile's is disconnected.
func (p *Port) Follow() {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	old, next := *p.bots.Load(), map[string]*bot{}
	for _, profile := range p.Settings().Profiles {
		if profile.Adapter != Adapter {
			continue
		}
		token := keyToken.Get(profile.Settings)
		if next[profile.ID] = old[profile.ID]; old[profile.ID] == nil || old[profile.ID].token != token {
			next[profile.ID] = newBot(profile, token, p.Log)
		}
	}
	p.bots.Store(&next)
	for id, b := range old {
		if next[id] != b {
			b.retire()
		}
	}
	if len(next) == 0 {
		p.Discord.Tap(nil)
		p.guilds.invalidate()
		p.events.Purge()
	} else {
		p.Discord.Tap(p.onEvent)
	}
}

// Run disconnects every bot when ctx ends, in a way that makes it come back.
func (p *Port) Run(ctx context.Context) error {
	p.running.Store(true)
	<-ctx.Done()
	p.stop()
	return nil
}

var (
	errUnknownToken = &apiError{401, 0, "Postern knows no profile with this AGENT_TOKEN; start the bot with `postern wrap`"}
	errNotConnected = errors.New("its bot is not connected; start it with `postern wrap`")
)

// authenticate returns the bot that has a token, with or without "Bot " in front.
func (p *Port) authenticate(token string) (*bot, error) {
	var found []*bot
	var ids []string
	for _, b := range *p.bots.Load() {
		if subtle.ConstantTimeCompare([]byte(b.token.Reveal()), []byte(strings.TrimPrefix(token, "Bot "))) == 1 {
			found, ids = append(found, b), append(ids, b.id)
		}
	}
	switch len(found) {
	case 0:
		return nil, errUnknownToken
	case 1:
		return found[0], nil
	}
	slices.Sort(ids)
	return nil, &apiError{401, 0, strings.Join(ids, " and ") + " have the same AGENT_TOKEN; give each its own"}
}

// Health returns why a profile's bot cannot be given a message now. It is nil
// for a profile of another adapter.
func (p *Port) Health(profile *profiles.Profile) error {
	b := (*p.bots.Load())[profile.ID]
	if b == nil {
		return nil
	}
	if _, err := p.authenticate(b.token.Reveal()); err != nil {
		return err
	}
	if p.running.Load() && !b.connected() {
		return errNotConnected
	}
	return nil
}

// Warnings lists what the bots have asked for that the port does not support.
func (p *Port) Warnings() (warnings []string) {
	bots := *p.bots.Load()
	for _, id := range slices.Sorted(maps.Keys(bots)) {
		warnings = append(warnings, bots[id].warnings()...)
	}
	return warnings
}

// A view is the port with the settings and the directory of one moment, for one bot.
type view struct {
	*Port
	bot     *bot
	profile *profiles.Profile
	set     *profiles.Set
	dir     *chat.Directory
}

// view fails for a bot whose profile has just gone.
func (p *Port) view(b *bot) (view, error) {
	set := p.Settings()
	v := view{p, b, set.Get(b.id), set, p.Discord.Directory()}
	if v.profile == nil {
		return v, errUnknownToken
	}
	return v, nil
}

func (v view) allows(in chat.Channel) bool { return in.ID != 0 && v.set.AllowsChannel(v.profile, in) }
