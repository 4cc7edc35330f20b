package botport

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/secret"
	"postern/profiles"
)

// maxWarnings bounds what `postern status` says of one bot.
const maxWarnings = 8

// A bot is a profile's end of the port, connected or not.
type bot struct {
	id        string
	token     secret.Value
	log       *slog.Logger
	refusals  rate.Sometimes                    // Limits how often a failed request is logged.
	forwarded *lru.Cache[chat.ID, chat.Message] // The messages whose edits and deletions the bot gets.
	repliedTo *lru.Cache[chat.ID, struct{}]     // Messages that the bot may read because an allowed person replied to them.
	// forwarding has the messages that are being fetched for the bot. If a message is edited or deleted
	// meanwhile, its value is a function that relays the latest such event; otherwise nil. Port.relaying guards the map.
	forwarding map[chat.ID]func(view, *session)

	mu      sync.Mutex
	session *session         // At most one, or the bot would answer twice.
	changed broadcast.Signal // Notified when a session, its socket or its progress changes.
	retired bool             // Its token or its profile is gone.
	warned  map[string]bool
}

var errRetired = errors.New("its AGENT_TOKEN or its adapter changed while it waited for its bot; ask again")

func newBot(p *profiles.Profile, token secret.Value, log *slog.Logger) *bot {
	return &bot{
		id: p.ID, token: token, log: log.With("profile", p.ID), refusals: rate.Sometimes{First: 5, Interval: time.Minute},
		forwarded: newCache[chat.Message](), repliedTo: newCache[struct{}](), warned: map[string]bool{},
		forwarding: map[chat.ID]func(view, *session){},
	}
}

// update runs fn under the lock, and wakes whoever awaits a change.
func (b *bot) update(fn func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fn()
	b.changed.Notify()
}

// await returns once done, which runs under the lock, reports true.
func (b *bot) await(ctx context.Context, done func() bool) error {
	check := func() (over, retired bool) {
		b.mu.Lock()
		defer b.mu.Unlock() // Also if done panics.
		return done(), b.retired
	}
	for {
		changed := b.changed.Changed()
		over, retired := check()
		switch {
		case over:
			return nil
		case retired:
			return errRetired
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// currentSession returns the bot's session, or nil.
func (b *bot) currentSession() *session {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.session
}

func (b *bot) connected() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.session.attached()
}

func (b *bot) newSession() *session {
	return &session{bot: b, id: rand.Text(), known: map[chat.ID]bool{}}
}

// startSession replaces the bot's session with s.
func (b *bot) startSession(s *session, k *socket) {
	b.update(func() {
		if b.session.attached() {
			b.log.Warn("a bot has connected again, which ends its earlier connection; run one copy of it")
		}
		b.session.detach(closeReplaced)
		b.session = s
		s.attach(k, 0)
	})
}

// resume continues a session on k with the events after seq. It returns nil if it cannot.
func (b *bot) resume(id string, seq int64, k *socket) (resumed *session) {
	b.update(func() {
		if s := b.session; s != nil && s.id == id && s.dropped <= seq && seq <= s.seq() {
			s.detach(closeReconnect)
			s.attach(k, seq)
			s.add("RESUMED", []byte("{}"))
			resumed = s
		}
	})
	return resumed
}

func (b *bot) retire() {
	b.update(func() {
		b.session.detach(closeToken)
		b.retired = true
	})
}

// warn notes something that the bot has asked for and the port does not do.
func (b *bot) warn(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if text = "the bot of " + b.id + " " + strings.ToValidUTF8(text, "?"); !b.warned[text] && len(b.warned) < maxWarnings {
		b.warned[text] = true
		b.log.Warn(text)
	}
}

func (b *bot) warnings() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.warned))
}
