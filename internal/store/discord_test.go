package store

import (
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

func TestCatchUpNeverReachesBackBeforeTheFirstStart(t *testing.T) {
	d, start := open(t), time.Now().Add(-day)
	first, now := chat.IDAt(start), chat.IDAt(time.Now())
	wantEqual(t, "at the first start", value(d.Floor(t.Context(), 0, first)), first)
	wantEqual(t, "with nothing received", value(d.Floor(t.Context(), 0, now)), first)
	d.commit(received(said(chat.IDAt(start.Add(time.Hour)), "hello")))
	wantEqual(t, "after another bot's message", value(d.Floor(t.Context(), 0, now)), first)
	must(t, d.RecordHeard(t.Context(), 0, now))
	wantEqual(t, "after a message", value(d.Floor(t.Context(), 0, now)), chat.IDAt(start.Add(time.Hour-floorSlack)))
}

func TestOnlyTheFirstServersSeenAreRemembered(t *testing.T) {
	d := open(t)
	wantEqual(t, "before any is seen", value(d.Guilds(t.Context(), nil)), nil)
	wantEqual(t, "first", value(d.Guilds(t.Context(), []chat.ID{1, 2})), []chat.ID{1, 2})
	wantEqual(t, "later", value(d.reopen().Guilds(t.Context(), []chat.ID{3})), []chat.ID{1, 2})
}

func TestOldSessionsAreForgotten(t *testing.T) {
	d, now := open(t), time.UnixMilli(1_700_000_000_000)
	times := []time.Time{now.Add(-3 * day), now.Add(-time.Hour), now}
	for _, at := range times {
		must(t, d.RecordIdentify(t.Context(), 0, at))
	}
	wantEqual(t, "sessions", value(d.Identifies(t.Context(), 0, times[0])), times[1:])
}

func TestAGapOutlastsLaterMessagesAndPruning(t *testing.T) {
	const bot chat.ID = 1
	d, ctx, after := open(t), t.Context(), ago(20*day)
	value(d.Floor(ctx, bot, ago(25*day)))
	gaps := map[record.Gap]chat.ID{{Channel: general}: after, {Channel: general, Archive: true}: after}
	must(t, d.UpdateGaps(ctx, bot, gaps, nil))
	inThread := said(ago(10*day), "hello")
	inThread.Channel.ID = 12
	d.commit(received(inThread, said(ago(0), "later")))
	must(t, d.RecordHeard(ctx, bot, ago(0)))
	d.prune(day)
	wantEqual(t, "gaps", value(d.Gaps(ctx, bot)), gaps)
	wantEqual(t, "the cursor of a thread in the archive", value(d.Cursors(ctx))[12], inThread.ID)
	wantEqual(t, "another bot's gaps", len(value(d.Gaps(ctx, 2))), 0)
	must(t, d.UpdateGaps(ctx, bot, nil, []record.Gap{{Channel: general}}))
	wantEqual(t, "gaps left", len(value(d.Gaps(ctx, bot))), 1)
}
