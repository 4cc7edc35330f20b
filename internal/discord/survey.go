package discord

import (
	"cmp"
	"context"
	"maps"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// gapsRecord names the stored gaps in a warning.
const gapsRecord = "what is still to be read"

// A position is where catch-up starts in a channel with no gap: at its cursor, or else at the bot's floor.
type position struct {
	cursors map[chat.ID]chat.ID
	floor   chat.ID
}

// survey opens a gap wherever messages may have been missed, and begins the first look. It makes no request:
// Discord has told each channel's newest message, and only a channel in which that is new needs to be read.
func (c *catchUp) survey(ctx context.Context) error {
	pos, err := c.loadPosition(ctx)
	if err != nil {
		return err
	}
	busy, _ := loadRecord(ctx, c.Client, "where there is work", func() ([]chat.Channel, error) { return c.handler.Busy(ctx) })
	c.search = &search{position: pos, began: chat.IDAt(c.rest.now()), seen: map[chat.ID]bool{}, busy: map[chat.ID]bool{}}
	for _, in := range busy {
		c.search.busy[in.ID], c.search.busy[in.Parent] = true, true
	}
	if c.stored == nil {
		c.reopenStored(ctx)
	}
	channels := c.guilds.channels()
	for _, info := range channels {
		c.consider(c.complete(info))
	}
	c.openUnlisted(ctx, busy)
	c.openArchives(channels)
	for _, g := range c.gaps {
		g.wanted = g.wanted || !g.archive && (c.search.busy[g.ID] || c.watches(g.Channel))
	}

	c.lookUntil, c.dirty = time.Now().Add(c.lookLimit), true
	c.log.Info("looking for missed messages", "places", len(c.gaps))
	return c.publish(ctx)
}

// loadPosition reads the position from the store, and does without a record that
// is lost. A floor that is lost, or that a wrong clock put in the future, gives
// way to the newest cursor or the start of this process, whichever is earlier.
func (c *catchUp) loadPosition(ctx context.Context) (pos position, err error) {
	now := c.rest.now()
	first := min(chat.IDAt(c.app.Load().fetchedAt), chat.IDAt(now))
	// This call stores the servers that were adopted since the start.
	loadRecord(ctx, c.Client, guildsRecord, func() ([]chat.ID, error) { return c.store.Guilds(ctx, c.guilds.adopted()) })
	floor, ok := loadRecord(ctx, c.Client, "how far the bot has heard", func() (chat.ID, error) { return c.store.Floor(ctx, c.self(), first) })
	pos.cursors, _ = loadRecord(ctx, c.Client, "how far each channel was read", func() (map[chat.ID]chat.ID, error) { return c.store.Cursors(ctx) })
	if pos.floor = floor; !ok || floor.Time().After(now.Add(time.Minute)) {
		var newest chat.ID
		for _, cursor := range pos.cursors {
			newest = max(newest, cursor)
		}
		pos.floor = min(first, cmp.Or(newest, first))
	}
	return pos, ctx.Err()
}

// reopenStored takes up the gaps that the last process left.
func (c *catchUp) reopenStored(ctx context.Context) {
	stored, _ := loadRecord(ctx, c.Client, gapsRecord, func() (map[record.Gap]chat.ID, error) { return c.store.Gaps(ctx, c.self()) })
	c.stored = map[record.Gap]chat.ID{}
	maps.Copy(c.stored, stored)
	for key, after := range stored {
		s := span{channelInfo: channelInfo{Channel: chat.Channel{ID: key.Channel}}, archive: key.Archive, after: after}
		c.open(s).guessed = key.Archive
	}
}

func (c *catchUp) open(s span) *gap {
	g := &gap{span: s, delivered: s.after, active: max(s.after, s.until)}
	c.gaps[s.key()], c.dirty = g, true
	return g
}

// startOf returns where reading begins in a channel that has no gap. The floor
// has moved on since an earlier survey, but not for an archive that is still to be listed.
func (c *catchUp) startOf(in chat.Channel) chat.ID {
	floor := c.search.floor
	if archive := c.gaps[record.Gap{Channel: in.Parent, Archive: true}]; archive != nil {
		floor = min(floor, archive.delivered)
	}
	return cmp.Or(c.search.cursors[in.ID], floor)
}

// consider opens or extends the gap of a channel whose newest message is known.
func (c *catchUp) consider(info channelInfo) {
	c.search.seen[info.ID] = true
	g, start := c.messagesOf(info.ID), c.startOf(info.Channel)
	switch {
	case g == nil && (!info.holdsMessages() || info.last <= start || !c.worthReading(info)):
		return
	case g == nil:
		g = c.open(span{after: start, channelInfo: info})
	case g.sized && info.last <= start: // Its newer messages came through the socket.
		return
	case !g.sized:
		g.until = 0
	}
	if info.known || !g.known {
		g.channelInfo = info
	}
	g.extend(info.last)
	g.sized, g.guessed = g.known, false
	g.version++
}

// worthReading reports whether a profile or an operator has a use for a channel. One of which only the id is known may be such.
func (c *catchUp) worthReading(info channelInfo) (worth bool) {
	worth = true // In case of a panic.
	_ = c.catchPanic(func() error {
		worth = !info.known || c.search != nil && c.search.busy[info.ID] || c.watches(info.Channel) || c.handler.Serves(info.Channel)
		return nil
	})
	return worth
}

// openUnlisted opens the gaps whose size takes a request to learn, since the socket lists neither archived threads nor
// direct conversations. A direct conversation that began while the bot was offline cannot be found at all.
func (c *catchUp) openUnlisted(ctx context.Context, busy []chat.Channel) {
	directs, _ := loadRecord(ctx, c.Client, "direct conversations", func() ([]chat.ID, error) { return c.store.Directs(ctx, c.self()) })
	for _, id := range directs {
		c.directs.put(id, true)
	}
	for _, id := range c.directs.keys() {
		c.openByID(c.channelOf(id, 0))
	}
	for _, in := range busy {
		if in.Parent != 0 && c.guilds.allows(in.Guild) {
			c.openByID(channelInfo{Channel: in, known: true})
		}
	}
	for _, g := range c.gaps {
		if !g.archive {
			c.openByID(g.channelInfo)
		}
	}
}

// openByID has a channel looked up, unless the survey has seen it. It returns the gap if that is new.
func (c *catchUp) openByID(info channelInfo) (opened *gap) {
	if c.search.seen[info.ID] {
		return nil
	}
	c.search.seen[info.ID] = true
	g := c.messagesOf(info.ID)
	if g == nil {
		g = c.open(span{channelInfo: info, after: c.startOf(info.Channel)})
		opened = g
	} else if info.known {
		g.channelInfo = info
	}
	g.sized, g.peeked, g.until, g.liveFrom = false, false, c.search.began, 0
	g.version++
	return opened
}

// openFor opens a gap ahead of a message from the socket, if the message has reopened a thread
// that the search has not reached, or if its channel must be looked up. It reports whether it did.
func (c *catchUp) openFor(m chat.Message, located bool) bool {
	if m.Deleted || c.messagesOf(m.Channel.ID) != nil {
		return false
	}
	s := span{channelInfo: channelInfo{Channel: m.Channel, known: located}, after: m.ID - 1, until: m.ID - 1, sized: located}
	if m.Edited {
		s.after = chat.IDAt(c.rest.now())
	} else if c.search != nil && c.search.missed(m.Channel) {
		if c.search.seen[s.ID] = true; c.worthReading(s.channelInfo) {
			s.after = min(s.after, c.startOf(m.Channel))
		}
	}
	if located && s.after >= s.until {
		return false
	}
	c.open(s).wanted = true
	return true
}
