package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"postern/internal/chat"
	"postern/internal/panics"
)

const (
	// catchUpBuffer is about how many messages catch-up holds at once: with
	// many channels behind, their pages get shorter, down to minPage.
	catchUpBuffer = 4000
	minPage       = 5
	// catchUpRequests is how many channels catch-up reads at once.
	catchUpRequests = 4
	// recordHeardEvery is how often a bot calls Store.RecordHeard.
	recordHeardEvery = time.Minute
)

// A position is where catch-up starts: at a channel's cursor, or else at the bot's floor.
type position struct {
	cursors map[chat.ID]chat.ID
	floor   chat.ID
	directs []chat.ID
}

func (m position) of(channel chat.ID) chat.ID { return cmp.Or(m.cursors[channel], m.floor) }

// A backlog is the messages of one channel that are newer than its cursor.
type backlog struct {
	channelInfo
	page  []*message // Read and not yet delivered, oldest first.
	after chat.ID    // Where the next page starts.
	more  bool
}

// catchUp delivers every message beyond the cursors, in the order written.
func (d *deliverer) catchUp(ctx context.Context) error {
	pos, err := d.loadPosition(ctx)
	if err != nil {
		return err
	}
	backlogs, ceiling, err := d.findBacklogs(ctx, pos)
	if err != nil || len(backlogs) == 0 {
		return err
	}
	d.log.Info("reading missed messages", "channels", len(backlogs))
	size := min(max(catchUpBuffer/len(backlogs), minPage), maxPage)
	if err := inParallel(backlogs, func(b *backlog) error { return d.refill(ctx, b, size, ceiling) }); err != nil {
		return err
	}
	for {
		backlogs = slices.DeleteFunc(backlogs, func(b backlog) bool { return len(b.page) == 0 })
		if len(backlogs) == 0 {
			return nil
		}
		slices.SortFunc(backlogs, func(a, b backlog) int { return cmp.Compare(a.page[0].ID, b.page[0].ID) })
		b := &backlogs[0]
		if err := d.catchPanic(func() error { return d.deliverMissed(ctx, b.page[0], b.Channel) }); err != nil {
			return err
		}
		b.page = b.page[1:]
		if err := d.refill(ctx, b, size, ceiling); err != nil {
			return err
		}
	}
}

// loadPosition reads the position from the store, and does without a record that
// is lost. A floor that is lost, or that a wrong clock put in the future, gives
// way to the newest cursor or the start of this process, whichever is earlier.
func (d *deliverer) loadPosition(ctx context.Context) (pos position, err error) {
	now := d.rest.now()
	first := min(chat.IDAt(d.app.Load().fetchedAt), chat.IDAt(now))
	// This call stores the servers that were adopted since the start.
	loadRecord(ctx, d.Client, guildsRecord, func() ([]chat.ID, error) { return d.store.Guilds(ctx, d.guilds.adopted()) })
	pos.directs, _ = loadRecord(ctx, d.Client, "direct conversations", func() ([]chat.ID, error) { return d.store.Directs(ctx, d.self()) })
	floor, ok := loadRecord(ctx, d.Client, "how far the bot has heard", func() (chat.ID, error) { return d.store.Floor(ctx, d.self(), first) })
	pos.cursors, _ = loadRecord(ctx, d.Client, "how far each channel was read", func() (map[chat.ID]chat.ID, error) { return d.store.Cursors(ctx) })
	if pos.floor = floor; !ok || floor.Time().After(now.Add(time.Minute)) {
		var newest chat.ID
		for _, cursor := range pos.cursors {
			newest = max(newest, cursor)
		}
		pos.floor = min(first, cmp.Or(newest, first))
	}
	return pos, ctx.Err()
}

// findBacklogs returns the channels with missed messages, and the id of the newest. Any later
// message is on its way through the socket, and reading it now would put it out of order.
func (d *deliverer) findBacklogs(ctx context.Context, pos position) (backlogs []backlog, ceiling chat.ID, err error) {
	before := d.guilds.channels()
	archived, err := d.archivedSince(ctx, before, pos)
	if err != nil {
		return nil, 0, err
	}
	directs, err := d.directChannels(ctx, pos.directs)
	if err != nil {
		return nil, 0, err
	}
	// Listing the channels both before and after the archives
	// finds a thread that was archived or reopened meanwhile.
	for _, info := range slices.Concat(before, archived, directs, d.guilds.channels()) {
		if !info.holdsMessages() || info.last <= pos.of(info.ID) {
			continue
		}
		ceiling = max(ceiling, info.last)
		if !slices.ContainsFunc(backlogs, func(b backlog) bool { return b.ID == info.ID }) {
			backlogs = append(backlogs, backlog{channelInfo: info, after: pos.of(info.ID), more: true})
		}
	}
	return backlogs, ceiling, nil
}

// archivedSince returns the archived threads that have messages beyond their cursors.
func (d *deliverer) archivedSince(ctx context.Context, channels []channelInfo, pos position) ([]channelInfo, error) {
	var archives []archive
	for _, info := range channels {
		if info.holdsThreads() {
			archives = append(archives, archive{parent: info})
		}
	}
	err := inParallel(archives, func(a *archive) error {
		// Go back to this bot's floor, since another bot may have advanced the cursors.
		err := d.readArchive(ctx, a, pos, pos.floor.Time().Add(-time.Minute))
		if isRefusal(err) {
			// Not a warning: every private channel of a server refuses.
			d.log.Debug("not looking for missed messages in archived threads", "channel", a.parent.ID, "error", err)
			return nil
		}
		return err
	})
	var threads []channelInfo
	for _, a := range archives {
		threads = append(threads, a.behind...)
	}
	return threads, err
}

// An archive holds those archived threads of one channel that have missed messages.
type archive struct {
	parent channelInfo
	behind []channelInfo
}

func (d *deliverer) readArchive(ctx context.Context, a *archive, pos position, since time.Time) error {
	// Public threads come most recently archived first.
	err := d.listArchive(ctx, a, pos, ListPublicArchive, func(oldest channel) (string, bool) {
		return oldest.Thread.ArchivedAt.Format(time.RFC3339Nano), oldest.Thread.ArchivedAt.After(since)
	})
	if err != nil || a.parent.kind != channelText {
		return err
	}
	// Joined private threads come in order of creation, so every page must be read.
	return d.listArchive(ctx, a, pos, listPrivateArchive, func(oldest channel) (string, bool) { return oldest.ID.String(), true })
}

// listArchive pages through one list of archived threads. Given the last thread
// of a page, next returns where the following page starts and whether to read it.
func (d *deliverer) listArchive(ctx context.Context, a *archive, pos position, list *Route, next func(channel) (string, bool)) error {
	first := list.Request(a.parent.ID).withQuery("limit", maxPage)
	for req := first; ; {
		var page struct {
			Threads []channel `json:"threads"`
			More    bool      `json:"has_more"`
		}
		if err := d.retry(ctx, func() error { return d.doUnlessRefused(ctx, req, &page) }); err != nil {
			return err
		}
		for _, thread := range page.Threads {
			if info := thread.info(); info.last > pos.of(info.ID) {
				info.Guild, info.ParentName = a.parent.Guild, a.parent.Name
				a.behind = append(a.behind, info)
			}
		}
		if !page.More || len(page.Threads) == 0 {
			return nil
		}
		before, needed := next(page.Threads[len(page.Threads)-1])
		if !needed || before == req.Query.Get("before") {
			return nil
		}
		req = first.withQuery("before", before)
	}
}

// refill reads the backlog's next page, if the current page has been delivered.
func (d *deliverer) refill(ctx context.Context, b *backlog, size int, ceiling chat.ID) (err error) {
	if !b.known {
		if b.Channel, err = d.locate(ctx, b.Channel); err != nil {
			return err
		}
		b.known = true
	}
	for len(b.page) == 0 && b.more {
		var got page
		err := d.retry(ctx, func() (err error) {
			got, err = d.readPage(ctx, ListMessages.Request(b.ID).withQuery("limit", size).withQuery("after", b.after))
			return err
		})
		switch {
		case isRefusal(err):
			d.warnOnce("cannot read missed messages", "channel", b.ID.String(), "name", b.Name, "error", err)
		case err != nil:
			return err
		case got.size == 0 && b.last > b.after && b.last != b.ID:
			d.warnOnce("missed messages were deleted, or the bot lacks Read Message History", "channel", b.ID.String(), "name", b.Name)
		}
		b.more = got.size == size && got.newest > b.after && got.newest < ceiling
		b.after = got.newest
		b.page = slices.DeleteFunc(got.messages, func(m *message) bool { return m.ID > ceiling })
	}
	return nil
}

func (d *deliverer) deliverMissed(ctx context.Context, m *message, in chat.Channel) error {
	if err := d.retry(ctx, func() error { return d.addMember(ctx, m, in.Guild) }); err != nil {
		return err
	}
	out := d.translate(m, in)
	out.Missed = true
	return d.receive(ctx, out)
}

// inParallel calls f on each element, a few at a time, and returns the first error or panic.
func inParallel[T any](all []T, f func(*T) error) error {
	var group errgroup.Group
	group.SetLimit(catchUpRequests)
	for i := range all {
		group.Go(func() error { return panics.Catch(func() error { return f(&all[i]) }) })
	}
	return group.Wait()
}
