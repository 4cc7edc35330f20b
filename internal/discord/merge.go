package discord

import (
	"context"
	"slices"
	"sync"
	"time"

	"postern/internal/chat"
)

// catchUpGrace is the longest that work waits for a secondary bot to catch up, in case it missed a HALT.
const catchUpGrace = 5 * time.Second

// A merger passes the messages of all bots to one Handler, each message once.
type merger struct {
	*Bots
	ctx       context.Context // Run's context, which outlasts that of a bot whose token is removed.
	handler   Handler
	delivered *cache[chat.ID, struct{}] // The Handler ignores a repeat that this cache has forgotten.
	running   sync.WaitGroup

	mu    sync.Mutex // Held across calls of the Handler, which must not overlap.
	feeds map[*Client]*feed
	live  bool // As the Handler was last told.
}

// A feed is the Handler that one bot is given. It forwards to the merger.
type feed struct {
	Handler
	merger *merger
	bot    *Client
	stop   context.CancelFunc

	// The merger's lock guards these.
	live     bool
	gaps     map[chat.ID]chat.Gap
	deadline time.Time // The end of catchUpGrace. Zero if none has begun since the bot was live.
}

// Run keeps the bots connected and feeds h, as Client.Run does
// for one bot. Only the root bot can end it with an error.
func (b *Bots) Run(ctx context.Context, h Handler) error {
	ctx, stop := context.WithCancel(ctx)
	m := &merger{Bots: b, ctx: ctx, handler: h, delivered: newCache[chat.ID, struct{}](forever)}
	root := &feed{Handler: h, merger: m, bot: b.root}
	m.feeds = map[*Client]*feed{b.root: root}
	m.running.Go(func() {
		for ctx.Err() == nil {
			changed := b.changed.Changed()
			m.mu.Lock()
			_ = m.reconcile() // It fails only when ctx ends.
			m.mu.Unlock()
			_ = await(ctx, changed)
		}
	})
	defer m.running.Wait()
	defer stop()
	return b.root.Run(ctx, root)
}

// reconcile connects and disconnects bots to match the botSet, and tells the Handler whether
// it is live: when the root bot is live, and no secondary bot is within catchUpGrace.
func (m *merger) reconcile() error {
	bots := m.botSet.Load().bots
	for b, f := range m.feeds {
		if !slices.Contains(bots, b) {
			b.log.Info("disconnecting a bot whose token is no longer in use")
			f.stop()
			delete(m.feeds, b)
		}
	}
	rootLive := m.feeds[m.root].live
	live := rootLive
	for _, b := range bots[1:] {
		// The root bot decides which servers are served, so it connects first.
		if allowed := m.root.guilds.snapshot().allowed; !slices.Equal(b.guilds.snapshot().allowed, allowed) {
			b.guilds.configure(allowed)
		}
		if m.feeds[b] == nil && rootLive {
			m.connect(b)
		}
		if f := m.feeds[b]; f != nil && b.connectError() == nil && time.Now().Before(f.deadline) {
			live = false
		}
	}
	if live == m.live {
		return nil
	}
	m.live = live
	return m.handler.SetLive(m.ctx, live)
}

// connect starts a secondary bot. Work does not wait for a bot that a reload adds.
func (m *merger) connect(b *Client) {
	ctx, stop := context.WithCancel(m.ctx)
	f := &feed{Handler: m.handler, merger: m, bot: b, stop: stop}
	if !m.live {
		f.beginGrace()
	}
	m.feeds[b] = f
	m.running.Go(func() {
		if err := b.Run(ctx, f); err != nil {
			m.refused(b.rest.token, err)
			b.recordAttempt(err)
		}
		_ = f.SetGaps(m.ctx, nil) // No work may wait for a bot that has gone. It fails only when ctx ends.
	})
}

func (f *feed) beginGrace() {
	f.deadline = time.Now().Add(catchUpGrace)
	time.AfterFunc(catchUpGrace, f.merger.changed.Notify)
}

func (f *feed) SetLive(_ context.Context, live bool) error {
	f.merger.mu.Lock()
	defer f.merger.mu.Unlock()
	if f.live = live; live {
		f.deadline = time.Time{}
	}
	return f.merger.reconcile()
}

// SetGaps tells the Handler of the gaps of all bots. Only the bot that has missed a message knows what it said.
func (f *feed) SetGaps(ctx context.Context, gaps map[chat.ID]chat.Gap) error {
	m := f.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	if f.gaps = gaps; len(gaps) > 0 && !f.live && f.bot != m.root && f.deadline.IsZero() {
		f.beginGrace()
		if err := m.reconcile(); err != nil {
			return err
		}
	}
	all := map[chat.ID]chat.Gap{}
	for _, each := range m.feeds {
		for id, gap := range each.gaps {
			gap.Until, gap.Trouble = max(gap.Until, all[id].Until), max(gap.Trouble, all[id].Trouble)
			all[id] = gap
		}
	}
	return m.handler.SetGaps(ctx, all)
}

func (f *feed) Receive(ctx context.Context, msg chat.Message) error {
	m := f.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	// onEdit has dropped the repeats of an edit, and a repeated deletion does no harm.
	first := !msg.Edited && !msg.Deleted
	if _, delivered := m.delivered.get(msg.ID); delivered && first {
		return nil
	}
	err := m.handler.Receive(ctx, msg)
	if err == nil && first {
		m.delivered.put(msg.ID, struct{}{})
	}
	return err
}
