// Package discord speaks version 10 of Discord's API, and shows the core only the
// values of package chat.
//
// A Client is the connection of one token, and Bots presents all Clients as one.
// In a Client, the session reads the socket and queues messages; the deliverer
// passes them to the Handler in order; and catch-up reads from history, channel by
// channel, what the socket left out. Every REST request goes through one transport and its limiter.
package discord

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/secret"
)

// Config is what Bots and Inspector need.
type Config struct {
	Token   secret.Value
	URL     string    // The base of the REST API, with its version.
	Version string    // Postern's, for the User-Agent.
	Guilds  []chat.ID // The servers to serve. Empty means those that the bot was first seen in.
	// NeedsRoles reports whether a rule depends on a person's roles, which history leaves out. Nil means always.
	NeedsRoles func(chat.Author) bool
	Store      Store
	// Watches, if set, reports whether operators watch a channel for Postern's own posts. It is caught up on first, served or not.
	Watches func(chat.Channel) bool
	Log     *slog.Logger
	Panics  *panics.Reporter // Reports a panic, which loses one event or interaction.
}

// A Handler receives messages, commands and button presses from Discord.
type Handler interface {
	// PreemptHalt sees each new message of a person as it comes off the socket,
	// ahead of every queue, so that a HALT never waits. It must not block.
	// The message comes again through Receive, with its channel looked up.
	PreemptHalt(chat.Message)
	// Receive gets each channel's messages in order, from one goroutine, possibly more
	// than once. Only what is urgent overtakes a gap, unless the gap is in trouble.
	// It may block, and fails only when ctx ends. Edits and deletions
	// come too, but only those that the socket brought.
	Receive(ctx context.Context, m chat.Message) error
	// SetLive is called from the same goroutine: with true once everything
	// missed has been received or named to SetGaps, and with false when that
	// is no longer so. A Handler starts out not live.
	SetLive(ctx context.Context, live bool) error
	// SetGaps is called from the same goroutine, with the channels that still have missed
	// messages. It returns once all that was received is stored, and fails only when ctx ends.
	SetGaps(ctx context.Context, gaps map[chat.ID]chat.Gap) error
	// Serves reports whether what was missed in a channel is worth reading.
	Serves(chat.Channel) bool
	// Busy returns the channels that have work, which are read first.
	Busy(ctx context.Context) ([]chat.Channel, error)
	// Urgency says how soon a message must be received. Calls may overlap.
	Urgency(chat.Message) chat.Urgency
	// Commands returns the commands to offer.
	Commands() []chat.Command
	// Act answers a command or a button. Calls may overlap.
	Act(ctx context.Context, a chat.Action) chat.Answer
}

// Store is what a Client keeps across restarts.
type Store interface {
	// Cursors returns the newest message received and stored in each channel.
	Cursors(ctx context.Context) (map[chat.ID]chat.ID, error)
	// Floor returns where a bot starts reading a channel that has no cursor. On
	// the very first call for a bot, it stores and returns the argument first.
	Floor(ctx context.Context, bot, first chat.ID) (chat.ID, error)
	// RecordHeard notes that a bot has delivered every message up to the one given, apart from its gaps.
	// The bot's floor stays below that message, however far the other bots get.
	RecordHeard(ctx context.Context, bot, message chat.ID) error
	// Gaps returns what a bot has yet to read, each with the message after which it begins.
	Gaps(ctx context.Context, bot chat.ID) (map[record.Gap]chat.ID, error)
	// UpdateGaps changes what Gaps returns, in one transaction.
	UpdateGaps(ctx context.Context, bot chat.ID, put map[record.Gap]chat.ID, closed []record.Gap) error
	// Directs returns a bot's latest direct conversations.
	Directs(ctx context.Context, bot chat.ID) ([]chat.ID, error)
	// RecordDirect adds to what Directs returns.
	RecordDirect(ctx context.Context, bot, channel chat.ID) error
	// Guilds returns the remembered servers, remembering seen if there are none.
	Guilds(ctx context.Context, seen []chat.ID) ([]chat.ID, error)
	// Identifies returns when a bot's sessions were started, from since on.
	Identifies(ctx context.Context, bot chat.ID, since time.Time) ([]time.Time, error)
	// RecordIdentify adds to what Identifies returns.
	RecordIdentify(ctx context.Context, bot chat.ID, at time.Time) error
}

// A Client is one bot's connection to Discord. It is safe for concurrent use.
type Client struct {
	store      Store
	needsRoles func(chat.Author) bool
	log        *slog.Logger
	panics     *panics.Reporter
	*shared
	// secondary is set for a profile's bot. It serves the root bot's
	// servers, and the root bot posts for it while it cannot connect.
	secondary  bool
	connectErr atomic.Pointer[error] // How a secondary bot's last attempt to connect ended.

	rest   *transport
	guilds *guilds
	queue  *queue

	watches   func(chat.Channel) bool
	behind    atomic.Pointer[[]string] // Catch-up's warnings.
	lookLimit time.Duration            // It is firstLook, except in tests.

	app       atomic.Pointer[application]
	connected atomic.Bool
	tap       atomic.Pointer[func(Event)]
	personas  atomic.Pointer[[]chat.Persona]
	rolesDue  broadcast.Signal
	ready     broadcast.Signal

	webhooks     *cache[chat.ID, webhook] // By channel.
	webhookLocks locks[chat.ID]
	postedAsBot  *cache[chat.ID, struct{}] // Personas' messages that the bot posted without a webhook.
	directs      *cache[chat.ID, bool]     // Direct conversations; true once verifyMember has passed.
	members      *cache[memberKey, member]
	refusals     *cache[lane, error]
	warned       *cache[warning, struct{}]

	permissionChanges atomic.Int64 // Counts the calls of forgetRefusals.
}

func newClient(cfg Config, all *shared) *Client {
	c := &Client{
		store:       cfg.Store,
		needsRoles:  cfg.NeedsRoles,
		log:         cmp.Or(cfg.Log, slog.Default()),
		panics:      cfg.Panics,
		shared:      all,
		lookLimit:   firstLook,
		directs:     newCache[chat.ID, bool](forever),
		queue:       newQueue(),
		webhooks:    newCache[chat.ID, webhook](forever),
		postedAsBot: newCache[chat.ID, struct{}](forever),
		members:     newCache[memberKey, member](time.Minute),
		refusals:    newCache[lane, error](refusalTTL),
		warned:      newCache[warning, struct{}](forever),
	}
	if c.watches = cfg.Watches; c.watches == nil {
		c.watches = func(chat.Channel) bool { return false }
	}
	c.behind.Store(new([]string))
	c.rest = newTransport(cfg, c.log, &all.ban)
	c.guilds = newGuilds(cfg.Guilds, c.queue.markGap, all.mergeDirectories)
	c.personas.Store(new([]chat.Persona))
	return c
}

// A fatalError ends Run, since only a person can fix it. It is one sentence, with the remedy.
type fatalError string

func (f fatalError) Error() string { return string(f) }

const (
	errNoToken fatalError = "DISCORD_BOT_TOKEN is empty or has a space or an odd character in it: " +
		"copy the token, and nothing else, from the Bot page at https://discord.com/developers/applications"
	errToken fatalError = "Discord rejected the bot token: " +
		"press Reset Token on the Bot page at https://discord.com/developers/applications and put the new one in DISCORD_BOT_TOKEN"
	errIntent fatalError = "the bot may not read messages: " +
		"turn on Message Content Intent on the Bot page at https://discord.com/developers/applications and start Postern again"
)

// wellFormed reports whether a token can be sent in an HTTP header.
func wellFormed(token secret.Value) bool {
	return token != "" && !strings.ContainsFunc(token.Reveal(), func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII })
}

// Run keeps the bot connected and feeds h. It returns nil when ctx ends, and
// otherwise only an error that a person must fix; all else is logged and
// retried. Call it once.
func (c *Client) Run(ctx context.Context, h Handler) error {
	if !wellFormed(c.rest.token) {
		return errNoToken
	}
	defer c.rest.http.CloseIdleConnections()

	running, stop := context.WithCancelCause(ctx)
	defer context.AfterFunc(c.rest.rejected, func() { stop(errToken) })()
	var wg sync.WaitGroup
	err := c.prepare(running)
	if err == nil {
		wg.Go(func() { stop(newDeliverer(c, h).run(running)) })
		wg.Go(func() { _ = c.catchPanic(func() error { c.maintainRoles(running); return nil }) })
		ready := c.ready.Changed()
		wg.Go(func() {
			_ = c.catchPanic(func() error { c.registerCommands(running, ready, h.Commands()); return nil })
		})
		err = (&session{Client: c, handler: h}).run(running)
	}
	stop(err)
	wg.Wait()
	if ctx.Err() == nil {
		return context.Cause(running)
	}
	return nil
}

// prepare loads the application and the servers to serve, which every event needs.
func (c *Client) prepare(ctx context.Context) error {
	err := c.retry(ctx, func() error {
		app, err := c.application(ctx)
		if r := refusalIn(err); r != nil {
			return fatalError("Discord does not say who this bot is (" + r.message + "): check POSTERN_DISCORD_URL and DISCORD_BOT_TOKEN")
		} else if err != nil {
			c.recordAttempt(err)
			return err
		}
		if !app.readsContent() {
			return errIntent
		}
		return nil
	})
	if err != nil || c.secondary {
		return err
	}
	return c.loadGuilds(ctx)
}

// guildsRecord names the remembered servers in a warning, with the remedy for their loss.
const guildsRecord = "the servers to serve; set POSTERN_GUILDS"

// loadGuilds reads which servers to serve when none is configured. If that
// record is lost, only a bot's sole server is taken: of several, any could be a stranger's.
func (c *Client) loadGuilds(ctx context.Context) error {
	ids, ok := loadRecord(ctx, c, guildsRecord, func() ([]chat.ID, error) { return c.store.Guilds(ctx, nil) })
	if !ok {
		var joined []struct {
			ID chat.ID `json:"id"`
		}
		if err := c.retry(ctx, func() error { return c.rest.do(ctx, listGuilds.Request(), &joined) }); err != nil && !isRefusal(err) {
			return err
		}
		if len(joined) == 1 {
			ids = []chat.ID{joined[0].ID}
		}
	}
	c.guilds.remember(ids, ok)
	return nil
}

// Directory returns this bot's id, roles and owners. It is never nil.
func (c *Client) Directory() *chat.Directory { return &c.guilds.snapshot().Directory }

func (c *Client) self() chat.ID { return c.Directory().Self }

type warning struct{ text, about string }

// warnOnce logs a lasting condition once for each subject, such as a channel.
func (c *Client) warnOnce(text, key, about string, args ...any) {
	if c.warned.add(warning{text, about}, struct{}{}) {
		c.log.Warn(text, append([]any{key, about}, args...)...)
	}
}

func isFatal(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok
}

// recordAttempt records how an attempt to connect ended.
func (c *Client) recordAttempt(err error) {
	if c.secondary {
		c.connectErr.Store(&err)
		c.changed.Notify()
	}
}

// connectError returns why a secondary bot cannot connect, or nil.
func (c *Client) connectError() error {
	return *cmp.Or(c.connectErr.Load(), new(error))
}
