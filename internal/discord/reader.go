package discord

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/chat"
)

// slowAfter is how long a request may go unanswered before its gap is in trouble.
const slowAfter = 5 * time.Second

// A reader takes one step to close a gap: a lookup, a page of messages or a list of archived
// threads. It runs in a goroutine of its own, and changes catch-up's state only through report.
type reader struct {
	*catchUp
	gap     *gap
	span    span // As it was when the reader began.
	version int
}

// run makes a panic count as a failure, so that the gap stays and is tried again.
func (r *reader) run(ctx context.Context) {
	var apply func()
	err := r.panics.Catch("discord", func() (err error) {
		switch {
		case !r.span.sized:
			apply, err = r.lookUp(ctx)
		case r.span.archive:
			apply, err = r.listArchives(ctx)
		default:
			apply, err = r.readMessages(ctx)
		}
		return err
	})
	r.report(ctx, func() error {
		if r.gap.reading = false; err != nil {
			r.failed(r.gap, err)
		} else {
			r.gap.failures = 0
			apply()
		}
		return nil
	})
}

// report has the deliverer's goroutine call apply.
func (r *reader) report(ctx context.Context, apply func() error) {
	if ctx.Err() != nil {
		return
	}
	select {
	case r.reports <- apply:
	case <-ctx.Done():
	}
}

// watch makes a request, and reports trouble if it takes too long.
func (r *reader) watch(ctx context.Context, request func() error) error {
	slow := time.AfterFunc(slowAfter, func() {
		r.report(ctx, func() error { r.gap.trouble = "Discord is slow to answer"; return nil })
	})
	defer slow.Stop()
	return request()
}

// lookUp fetches a channel that the socket has not described, such as an archived thread.
func (r *reader) lookUp(ctx context.Context) (apply func(), _ error) {
	var ch channel
	if err := r.watch(ctx, func() (err error) { ch, err = r.fetchChannel(ctx, r.span.ID); return err }); err != nil {
		return nil, err
	}
	r.guilds.putChannels(ch.Guild, ch)
	info := r.complete(ch.info())
	info.known = true // Even if its parent's name is refused: there is no more to learn.
	if ch.Type == channelDirect {
		info.Channel = r.channelOf(ch.ID, 0).Channel
	}
	return func() {
		g := r.gap
		if g.channelInfo = info; g.version != r.version {
			return
		}
		g.sized, g.until = true, info.last
		if g.archive {
			g.until = g.after + 1
		} else if g.liveFrom != 0 {
			g.until = min(g.until, g.liveFrom-1)
		}
		if !info.Direct() && !r.guilds.allows(info.Guild) || g.guessed && !r.worthReading(info) {
			g.giveUp()
		}
		g.guessed = false
	}, nil
}

// readMessages reads the gap's next page. If more follow, it also searches the newest page for orders, once.
func (r *reader) readMessages(ctx context.Context) (apply func(), _ error) {
	s := r.span
	got, err := r.readAndObey(ctx, "after", s.after)
	if err != nil {
		return nil, err
	}
	next := s.until
	if got.size == maxPage && got.newest > s.after {
		next = min(got.newest, s.until)
	} else if got.size == 0 && s.until == s.last && s.last != s.ID {
		r.warnOnce("missed messages were deleted, or the bot lacks Read Message History", "channel", s.ID.String(), "name", s.Name)
	}
	if next < s.until && !s.peeked {
		if err := r.pace.Wait(ctx); err != nil {
			return nil, err
		}
		if _, err := r.readAndObey(ctx, "before", s.until+1); err != nil {
			return nil, err
		}
	}
	var missed []chat.Message
	for _, m := range got.messages {
		if err := r.addMemberInTurn(ctx, m); err != nil {
			return nil, err
		}
		if out, ok := r.translateMissed(m); ok {
			missed = append(missed, out)
		}
	}
	asked := slices.ContainsFunc(missed, func(m chat.Message) bool { return r.urgencyOf(m) > chat.Chatter })
	return func() {
		g := r.gap
		g.after, g.missed, g.peeked = next, append(g.missed, missed...), g.peeked || g.version == r.version
		if asked {
			r.want(s.Channel)
		}
	}, nil
}

// readAndObey reads a page of the gap, and sends its HALTs and RESUMEs ahead of all else.
func (r *reader) readAndObey(ctx context.Context, direction string, from chat.ID) (got page, err error) {
	err = r.watch(ctx, func() (err error) {
		got, err = r.readPage(ctx, ListMessages.Request(r.span.ID).withQuery("limit", maxPage).withQuery(direction, from))
		return err
	})
	got.messages = slices.DeleteFunc(got.messages, func(m *message) bool { return m.ID <= r.span.after || m.ID > r.span.until })
	for _, m := range got.messages {
		if err := r.sendAhead(ctx, m); err != nil {
			return got, err
		}
	}
	return got, err
}

// sendAhead delivers a HALT at once, and a RESUME as soon as the first look is over.
func (r *reader) sendAhead(ctx context.Context, m *message) error {
	out, _ := r.translateMissed(m)
	urgency := r.urgencyOf(out)
	if urgency == chat.DoubtfulHalt {
		if err := r.watch(ctx, func() error { return r.addMember(ctx, m, r.span.Guild) }); err != nil {
			return err
		}
		out, _ = r.translateMissed(m)
		urgency = r.urgencyOf(out)
	}
	switch urgency {
	case chat.HaltOrder:
		r.report(ctx, func() error { return r.receive(ctx, out) })
	case chat.ResumeOrder:
		r.report(ctx, func() error { r.gap.missed = append(r.gap.missed, out); return nil })
	default:
	}
	return nil
}

// addMemberInTurn is addMember, but a lookup that needs a request waits for those of the other readers.
func (r *reader) addMemberInTurn(ctx context.Context, m *message) error {
	guild := r.span.Guild
	if _, cached := r.members.get(memberKey{guild, m.Author.ID}); cached || m.Author.Bot {
		return r.addMember(ctx, m, guild)
	}
	unlock, err := r.lookups.lock(ctx, guild)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.watch(ctx, func() error { return r.addMember(ctx, m, guild) }); err != nil {
		return fmt.Errorf("read who wrote there: %w", err)
	}
	return nil
}

// translateMissed reports false after a panic, which loses only that message.
func (r *reader) translateMissed(m *message) (out chat.Message, ok bool) {
	_ = r.catchPanic(func() error {
		out = r.translate(m, r.span.Channel)
		out.Missed, ok = true, true
		return nil
	})
	return out, ok
}
