package discord

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"postern/internal/chat"
	"postern/internal/record"
)

const (
	// firstLook is the longest that all work waits for catch-up. What is read
	// by then is delivered in the order written, whatever its channel.
	firstLook = 1500 * time.Millisecond
	// catchUpRate, in requests a second, stays under the share of lowPriority
	// routes, so that there is room for reactions as well as for replies.
	catchUpRate  = 18
	catchUpBurst = 20
	// maxReaders bounds the gaps that are read at once, apart from those in trouble.
	maxReaders = 32
	// A gap is in trouble after troubleFailures in a row, which take about three seconds.
	troubleFailures = 6
	// recordHeardEvery is how often a bot calls Store.RecordHeard.
	recordHeardEvery = time.Minute
)

// catchUp keeps a bot's gaps, and closes each by itself. A survey finds them, and readers fetch
// their pages in goroutines of their own. All else runs in the deliverer's goroutine.
type catchUp struct {
	*Client
	handler Handler
	receive func(context.Context, chat.Message) error

	gaps      map[record.Gap]*gap
	search    *search   // Set while archived threads may still have missed messages.
	lookUntil time.Time // The end of the first look. Zero outside it.

	dirty   bool // advance has something to do.
	timer   *time.Timer
	pace    *rate.Limiter
	readers sync.WaitGroup
	reports chan func() error // What readers have found, as functions for the deliverer to call.
	lookups locks[chat.ID]    // By server. It keeps chatter's authors from queueing ahead of a HALT's.

	published map[chat.ID]chat.Gap   // As the handler knows them.
	stored    map[record.Gap]chat.ID // As the store has them. Nil until the first survey.
}

func newCatchUp(c *Client, h Handler, receive func(context.Context, chat.Message) error) *catchUp {
	timer := time.NewTimer(forever)
	timer.Stop()
	return &catchUp{
		Client: c, handler: h, receive: receive, gaps: map[record.Gap]*gap{},
		timer: timer, pace: rate.NewLimiter(catchUpRate, catchUpBurst), reports: make(chan func() error),
	}
}

// looking reports whether the first look is under way.
func (c *catchUp) looking() bool { return !c.lookUntil.IsZero() }

// messagesOf returns the gap in a channel's messages, or nil.
func (c *catchUp) messagesOf(channel chat.ID) *gap { return c.gaps[record.Gap{Channel: channel}] }

// advance delivers what has been read, starts the reads that are due, and tells the handler and the store.
func (c *catchUp) advance(ctx context.Context) error {
	if c.looking() && (!time.Now().Before(c.lookUntil) || !c.any((*gap).awaited)) {
		c.lookUntil = time.Time{}
	}
	if !c.looking() {
		if err := c.deliverRead(ctx); err != nil {
			return err
		}
		c.endSearch()
	}
	c.startReaders(ctx)
	err := c.publish(ctx)
	c.dirty = false
	return err
}

func (c *catchUp) any(match func(*gap) bool) bool {
	for _, g := range c.gaps {
		if match(g) {
			return true
		}
	}
	return false
}

// deliverRead passes on the missed messages in the order written, and then
// those that they held up. It closes the gaps that have been read.
func (c *catchUp) deliverRead(ctx context.Context) error {
	var missed, held []chat.Message
	for key, g := range c.gaps {
		missed, g.missed, g.delivered = append(missed, g.missed...), nil, g.after
		if g.read() && !g.reading {
			if delete(c.gaps, key); g.trouble != "" {
				c.log.Info("a channel that could not be read is no longer behind", "channel", g.ID, "name", g.Name)
			}
		} else if !g.passesLive() {
			continue
		}
		for _, m := range g.held {
			m.Channel = g.Channel // It may have been looked up since.
			held = append(held, m)
		}
		g.held = nil
	}
	slices.SortFunc(missed, func(a, b chat.Message) int { return cmp.Compare(a.ID, b.ID) })
	for _, m := range append(missed, held...) {
		if err := c.receive(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// pass delivers a message from the socket, unless it must wait for its channel's gap to close.
func (c *catchUp) pass(ctx context.Context, queued *queuedMessage) error {
	m, located := queued.Message, queued.located
	if !located {
		info := c.complete(c.guilds.lookUp(m.Channel))
		m.Channel, located = info.Channel, info.known
	}
	if c.openFor(m, located) {
		if err := c.publish(ctx); err != nil {
			return err
		}
	}
	g, parent := c.messagesOf(m.Channel.ID), c.messagesOf(m.Channel.Parent)
	if g == nil && parent == nil {
		return c.receive(ctx, m)
	}
	urgency := c.urgencyOf(m)
	if urgency > chat.Chatter {
		c.want(m.Channel)
	}
	if g == nil {
		return c.receive(ctx, m)
	} else if g.passesLive() {
		m.Channel = g.Channel
		return c.receive(ctx, m)
	}
	if g.hold(m); urgency >= chat.ResumeOrder || m.Deleted {
		return c.receive(ctx, m) // A HALT, a RESUME or a deletion acts now. It comes again from held, which does no harm.
	}
	return nil
}

// want puts a channel, and a thread's parent, first in line.
func (c *catchUp) want(in chat.Channel) {
	for _, id := range []chat.ID{in.ID, in.Parent} {
		if g := c.messagesOf(id); g != nil {
			g.wanted = true
		}
	}
}

// urgencyOf asks the handler. After a panic the message keeps its place in line.
func (c *catchUp) urgencyOf(m chat.Message) (urgency chat.Urgency) {
	_ = c.catchPanic(func() error { urgency = c.handler.Urgency(m); return nil })
	return urgency
}

// startReaders starts a reader for each gap that is due, as far as the pace allows, and sets the timer.
func (c *catchUp) startReaders(ctx context.Context) {
	for {
		now := time.Now()
		next, wake := c.next(now)
		if next != nil && c.pace.Allow() {
			next.reading = true
			r := &reader{catchUp: c, gap: next, span: next.span, version: next.version}
			c.readers.Go(func() { r.run(ctx) })
			continue
		}
		if next != nil {
			wake = now.Add(time.Second / catchUpRate)
		}
		if !wake.IsZero() {
			c.timer.Reset(wake.Sub(now))
		}
		return
	}
}

// next returns the gap to read now, if any, and when time alone will next give advance something to do.
func (c *catchUp) next(now time.Time) (next *gap, wake time.Time) {
	wake, readers := c.lookUntil, 0
	for _, g := range c.gaps {
		switch {
		case g.reading && g.trouble == "":
			readers++
		case g.reading, g.read(), g.guessed && c.looking():
		case g.due.After(now):
			if wake.IsZero() || g.due.Before(wake) {
				wake = g.due
			}
		case next == nil || g.before(next, c.looking()):
			next = g
		}
	}
	if readers >= maxReaders {
		return nil, wake
	}
	return next, wake
}

// failed puts off the next read of a gap. A refusal ends the gap instead, since Discord will say the same again.
func (c *catchUp) failed(g *gap, err error) {
	switch {
	case isRefusal(err) && (g.archive || g.guessed || refusalIn(err).has(codeUnknownChannel)):
		// Not a warning: channels are deleted, and every private channel refuses.
		c.log.Debug("not looking for missed messages", "channel", g.ID, "error", err)
		g.giveUp()
	case isRefusal(err):
		c.warnOnce("cannot read missed messages", "channel", g.ID.String(), "name", g.Name, "error", err)
		g.giveUp()
	default:
		if g.failures++; g.failures == 1 {
			g.pauses = newBackOff()
		}
		pause := g.pauses.NextBackOff()
		g.due = time.Now().Add(pause)
		c.log.Warn("cannot catch up on a channel; trying again", "channel", g.ID, "name", g.Name, "in", pause.Round(time.Millisecond), "error", err)
		if g.failures >= troubleFailures {
			g.trouble = err.Error()
		}
	}
}

// publish tells the handler of the gaps, and then the store. A new gap is thus stored before any message that moves
// its channel's cursor, and the store forgets a part of a gap only once the handler has stored what was in it.
func (c *catchUp) publish(ctx context.Context) error {
	gaps, put := map[chat.ID]chat.Gap{}, map[record.Gap]chat.ID{}
	for key, g := range c.gaps {
		if !g.archive {
			gaps[g.ID] = chat.Gap{Channel: g.Channel, Until: g.until, Trouble: g.trouble}
		}
		if after, ok := c.stored[key]; !ok || after != g.delivered {
			put[key] = g.delivered
		}
	}
	closed := slices.DeleteFunc(slices.Collect(maps.Keys(c.stored)), func(key record.Gap) bool { return c.gaps[key] != nil })
	c.behind.Store(new(c.warnings()))
	if len(put)+len(closed) == 0 && maps.Equal(gaps, c.published) {
		return nil
	}
	if err := c.handler.SetGaps(ctx, gaps); err != nil {
		return err
	}
	c.published = gaps
	if len(put)+len(closed) > 0 {
		loadRecord(ctx, c.Client, gapsRecord, func() (struct{}, error) { return struct{}{}, c.store.UpdateGaps(ctx, c.self(), put, closed) })
	}
	maps.Copy(c.stored, put)
	for _, key := range closed {
		delete(c.stored, key)
	}
	return ctx.Err()
}

// warnings returns the lines about catch-up in `postern status`.
func (c *catchUp) warnings() (lines []string) {
	behind := 0
	for _, g := range c.gaps {
		switch {
		case g.trouble != "" && g.archive:
			lines = append(lines, "cannot list the archived threads of "+g.Label()+" ("+g.trouble+"), which may have missed messages. Postern keeps trying")
		case g.trouble != "":
			lines = append(lines, chat.Gap{Channel: g.Channel, Trouble: g.trouble}.Warning())
		case !g.archive && !g.guessed:
			behind++
		}
	}
	if slices.Sort(lines); behind > 0 {
		lines = append(lines, fmt.Sprintf("catching up: work waits in each channel or thread that is still to be read, of which there are %d", behind))
	}
	return lines
}
