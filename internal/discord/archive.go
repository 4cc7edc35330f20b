package discord

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

const (
	// A thread archives by itself once it has been idle for a time between these two.
	shortestArchive = time.Hour
	longestArchive  = 7 * day
	// Of the channels with the latest activity, earlyArchives have their archives listed in
	// the first look, and recentArchives after any absence, in case a thread was closed by hand.
	earlyArchives  = 8
	recentArchives = 25
	// maxGuesses bounds the known threads that are looked up because they are no longer active.
	maxGuesses = 50
)

// A search is the part of a survey that finds missed messages in archived threads. It lasts until their lists have been read.
type search struct {
	position
	began chat.ID
	seen  map[chat.ID]bool // The channels that have been checked for missed messages.
	busy  map[chat.ID]bool // The channels that had work, and their parents.
}

// missed reports whether a channel may be a thread that was archived when the search began, and has not been checked.
func (s *search) missed(in chat.Channel) bool {
	return in.Guild != 0 && (in.Parent != 0 || in.Name == "") && in.ID < s.began && !s.seen[in.ID]
}

// openArchives chooses the archives to list. After an absence in which no thread
// can have archived by itself, those are only a few: see recentArchives.
func (c *catchUp) openArchives(channels []channelInfo) {
	parents := slices.DeleteFunc(channels, func(info channelInfo) bool { return !info.holdsThreads() })
	slices.SortFunc(parents, func(a, b channelInfo) int { return cmp.Compare(b.last, a.last) })
	long := c.search.began.Time().Sub(c.search.floor.Time()) >= shortestArchive
	listed := 0
	for _, info := range parents {
		g := c.gaps[record.Gap{Channel: info.ID, Archive: true}]
		// A new thread leaves a message in its channel, and a forum's newest message is its newest post.
		if g == nil && (!long && listed >= recentArchives && info.last <= c.startOf(info.Channel) || !c.worthReading(info)) {
			continue
		}
		if g == nil {
			g = c.open(span{channelInfo: info, archive: true, after: c.search.floor})
		}
		g.channelInfo, g.sized, g.until, g.active = info, true, max(c.search.began, g.after+1), info.last
		g.guessed = listed >= earlyArchives
		g.version++
		listed++
	}
	if listed < len(parents) {
		c.guessThreads()
	}
}

// guessThreads has the latest of the known threads looked up that are no longer active.
func (c *catchUp) guessThreads() {
	cursors, oldest := c.search.cursors, chat.IDAt(c.search.floor.Time().Add(-longestArchive))
	gone := slices.DeleteFunc(slices.Collect(maps.Keys(cursors)), func(id chat.ID) bool {
		hidden := func(guild chat.ID) bool { return c.guilds.hides(chat.Channel{ID: id, Guild: guild}) }
		return c.search.seen[id] || cursors[id] < oldest || slices.ContainsFunc(c.guilds.snapshot().served, hidden)
	})
	slices.SortFunc(gone, func(a, b chat.ID) int { return cmp.Compare(cursors[b], cursors[a]) })
	for _, id := range gone[:min(len(gone), maxGuesses)] {
		if g := c.openByID(channelInfo{Channel: chat.Channel{ID: id}}); g != nil {
			g.guessed = true
		}
	}
}

// endSearch ends the search once every archive has been listed. A thread that was
// reopened meanwhile was in no list, so it looks over the active threads once more.
func (c *catchUp) endSearch() {
	if c.search == nil || c.any(func(g *gap) bool { return g.archive }) {
		return
	}
	for _, info := range c.guilds.channels() {
		if c.search.missed(info.Channel) {
			c.consider(c.complete(info))
		}
	}
	c.search = nil
}

// listArchives reads a channel's lists of archived threads.
func (r *reader) listArchives(ctx context.Context) (apply func(), _ error) {
	// Public threads come most recently archived first.
	since := r.span.after.Time().Add(-time.Minute)
	threads, err := r.listArchive(ctx, ListPublicArchive, func(oldest channel) (string, bool) {
		return oldest.Thread.ArchivedAt.Format(time.RFC3339Nano), oldest.Thread.ArchivedAt.After(since)
	})
	if err != nil {
		return nil, err
	}
	if r.span.kind == channelText {
		if err := r.pace.Wait(ctx); err != nil {
			return nil, err
		}
		// Joined private threads come in order of creation, so every page must be read.
		private, err := r.listArchive(ctx, listPrivateArchive, func(oldest channel) (string, bool) { return oldest.ID.String(), true })
		if err != nil && !isRefusal(err) {
			return nil, err
		}
		threads = append(threads, private...)
	}
	return func() {
		if r.gap.version != r.version {
			return // A new survey has begun, and the lists may have grown.
		}
		for _, thread := range threads {
			if info := thread.info(); !r.search.seen[info.ID] {
				info.Guild, info.ParentName = r.span.Guild, r.span.Name
				r.consider(info)
			}
		}
		r.gap.until = r.gap.after
	}, nil
}

// listArchive pages through one list of archived threads. Given the last thread
// of a page, next returns where the following page starts and whether to read it.
func (r *reader) listArchive(ctx context.Context, list *Route, next func(channel) (string, bool)) (threads []channel, _ error) {
	first := list.Request(r.span.ID).withQuery("limit", maxPage)
	for req := first; ; {
		var page struct {
			Threads []channel `json:"threads"`
			More    bool      `json:"has_more"`
		}
		if err := r.watch(ctx, func() error { return r.doUnlessRefused(ctx, req, &page) }); err != nil {
			return threads, err
		}
		if threads = append(threads, page.Threads...); !page.More || len(page.Threads) == 0 {
			return threads, nil
		}
		before, needed := next(page.Threads[len(page.Threads)-1])
		if !needed || before == req.Query.Get("before") {
			return threads, nil
		}
		if err := r.pace.Wait(ctx); err != nil {
			return threads, err
		}
		req = first.withQuery("before", before)
	}
}
