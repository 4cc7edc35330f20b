package discord

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/sandbox"
)

const panicReport = "recovered from a bug"

// panicOnText panics in the step that a message's text names.
func panicOnText(step string, m chat.Message) {
	if m.Text == step {
		panic("bug in " + step)
	}
}

func TestAPanicLosesOneMessageAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.core.fault = panicOnText
	r.start()
	r.awaitLive()
	for _, text := range []string{"before", "PreemptHalt", "between", "Receive", "after"} {
		r.Post(r.you, r.general, text)
	}
	equal(t, "from the socket", personTexts(r.settle()), []string{"before", "between", "after"})
	equal(t, "reports", r.logs.count(panicReport), 2)
	equal(t, "dials", r.Counters().Dials, 1)

	r.whileDown(func() {
		r.core.fault = panicOnText
		r.Post(r.you, r.general, "Receive")
		r.Post(r.you, r.general, "missed")
	})
	equal(t, "from history", personTexts(r.core.messages()), []string{"missed"})
	equal(t, "reports", r.logs.count(panicReport), 3)
}

func TestAPanicInTheTapLosesNoMessage(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.client.tap.Store(new(func(Event) { panic("bug in the tap") }))
	r.received(r.Post(r.you, r.general, "hello"))
	equal(t, "reported", r.logs.count(panicReport) > 0, true)
}

func TestAPanicFailsOneCommandAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.core.act = func(a chat.Action) chat.Answer {
		if a.Options["who"] == "bug" {
			panic("bug in a command")
		}
		return chat.Answer{Text: "Halted."}
	}
	r.start()
	r.awaitLive()
	r.awaitCommands()
	m, err := r.Command(t.Context(), r.you, r.general, "halt", sandbox.Args{"who": "bug"})
	succeed(t, err)
	equal(t, m.Content, strings.Contains(m.Content, "hit a bug"), true)
	m, err = r.Command(t.Context(), r.you, r.general, "halt", sandbox.Args{"who": "bob"})
	succeed(t, err)
	equal(t, "the next answer", m.Content, "Halted.")
	equal(t, "reports", r.logs.count(panicReport), 1)
}

// A corruptStore fails every call that reads the tables named.
type corruptStore struct {
	Store
	tables string
}

func unlessCorrupt[T any](s corruptStore, table string, value T, err error) (T, error) {
	if strings.Contains(s.tables, table) {
		return *new(T), record.ErrCorrupt
	}
	return value, err
}

func (s corruptStore) Cursors(ctx context.Context) (map[chat.ID]chat.ID, error) {
	cursors, err := s.Store.Cursors(ctx)
	return unlessCorrupt(s, "cursors", cursors, err)
}

func (s corruptStore) Floor(ctx context.Context, bot, first chat.ID) (chat.ID, error) {
	floor, err := s.Store.Floor(ctx, bot, first)
	return unlessCorrupt(s, "bots", floor, err)
}

func (s corruptStore) Directs(ctx context.Context, bot chat.ID) ([]chat.ID, error) {
	channels, err := s.Store.Directs(ctx, bot)
	return unlessCorrupt(s, "directs", channels, err)
}

func (s corruptStore) Guilds(ctx context.Context, seen []chat.ID) ([]chat.ID, error) {
	guilds, err := s.Store.Guilds(ctx, seen)
	return unlessCorrupt(s, "guilds", guilds, err)
}

func (s corruptStore) Identifies(ctx context.Context, bot chat.ID, since time.Time) ([]time.Time, error) {
	times, err := s.Store.Identifies(ctx, bot, since)
	return unlessCorrupt(s, "identifies", times, err)
}

func TestACorruptTableDoesNotKeepTheBotOffline(t *testing.T) {
	t.Parallel()
	for tables, want := range map[string][]string{
		"cursors":                                {"heard", "missed"},
		"bots":                                   {"missed"},
		"directs":                                {"missed"},
		"guilds":                                 {"missed"},
		"identifies":                             {"missed"},
		"cursors bots directs guilds identifies": nil,
	} {
		t.Run(tables, func(t *testing.T) {
			r := liveRig(t)
			r.received(r.Post(r.you, r.general, "heard"))
			succeed(t, r.stop())
			missed := r.Post(r.you, r.Channel("research"), "missed")
			r.await("a later id", func() bool { return chat.IDAt(time.Now()) > id(missed.ID) })
			r.config.Store = corruptStore{r.memory, tables}
			r.whileDown(func() {})
			equal(t, "messages", personTexts(r.settle()), want)
			equal(t, "reported", r.logs.count("the database is corrupt") > 0, true)
		})
	}
}

// A panickingStore panics when catch-up asks for the cursors.
type panickingStore struct{ Store }

func (panickingStore) Cursors(context.Context) (map[chat.ID]chat.ID, error) { panic("bug in catch-up") }

func TestAPanicInCatchUpDoesNotKeepTheBotOffline(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.config.Store = panickingStore{r.memory}
	r.renew()
	r.start()
	r.awaitLive()
	r.received(r.Post(r.you, r.general, "hello"))
	equal(t, "reported", r.logs.count(panicReport) > 0, true)
}

func TestLosingTheRememberedServersLetsInNoStranger(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.AddGuild("stranger's")
	r.config.Store = corruptStore{r.memory, "guilds"}
	r.whileDown(func() {})
	equal(t, "servers", len(r.client.guilds.snapshot().served), 0)
	r.bots.SetGuilds([]chat.ID{id(r.Guild())})
	r.received(r.Post(r.you, r.general, "heard once it is configured"))
}

func TestTimesFromAClockThatWasAheadHoldNothingUp(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.received(r.Post(r.you, r.general, "heard"))
	r.whileDown(func() {
		nextYear := time.Now().AddDate(1, 0, 0)
		r.memory.identifies = slices.Repeat([]time.Time{nextYear}, 400)
		r.memory.floor = chat.IDAt(nextYear)
		r.Post(r.you, r.Channel("research"), "missed in a channel with no cursor")
	})
	equal(t, "messages", personTexts(r.core.messages()), []string{"missed in a channel with no cursor"})
}

func TestNoCacheKeepsADeletedMessage(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	m := r.Post(r.you, r.general, "first")
	r.Edit(m.ID, "regretted")
	r.client.senders.put(id(m.ID), nil)
	r.client.postedAsBot.put(id(m.ID), struct{}{})
	r.Delete(m.ID)
	r.settle()
	equal(t, "ids", slices.Concat(r.client.senders.keys(), r.client.postedAsBot.keys()), nil)
	revisions := r.client.revisions.keys()
	equal(t, "edits, and their text", []any{len(revisions), strings.Contains(fmt.Sprint(revisions), "regretted")}, []any{1, false})
}
