package store

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// everything returns a change that writes to every table of the core.
func everything() record.Change {
	at, channel := time.UnixMilli(1_700_000_000_000), chat.Channel{ID: general, Guild: 2, Name: "general"}
	m := said(10, "@Bob look")
	m.Chain = "chain"
	return record.Change{
		Received: []record.Message{m},
		Chains:   []record.Chain{{ID: "chain", Origin: m.ID, Starter: m.Author, Members: []string{"bob"}, State: record.ChainHeld, Trips: 2, Updated: at}},
		Turns: []record.Turn{{
			ID: "turn", Chain: "chain", Profile: "bob", Channel: channel, Message: m.ID, By: m.Author, Merged: []chat.ID{11},
			Askers: []string{"asker"}, State: record.Posting, Attempts: 1, Started: at, Updated: at, Reply: "Seen.", Drafted: true,
		}},
		Posts:         []record.Post{{Post: chat.Post{Key: "post", Channel: channel, Text: "Seen."}, Turn: "turn", Last: true, Slot: "turn", State: record.Queued}},
		Slots:         []record.Slot{{Name: "turn", Message: 12}},
		Links:         []record.Link{{Channel: general, Bot: 5, Chain: "chain", At: at}},
		Conversations: []record.Conversation{{Profile: "bob", Channel: general, Seen: 10, Since: 4, WindowStart: 6}},
		Halts:         []record.Halt{{Scope: record.Scope{Kind: record.OneProfile, Profile: "kimmy"}, Label: "Kimmy", By: "Ada", At: 9}},
	}
}

var coreTables = []string{"verdicts", "messages", "cursors", "chains", "turns", "outbox", "slots", "links", "conversations", "halts"}

func (d *database) filledTables() []string {
	return slices.DeleteFunc(slices.Clone(coreTables), func(table string) bool { return d.column("SELECT count(*) FROM "+table) == "0" })
}

func TestTheNextProcessReadsWhatWasCommitted(t *testing.T) {
	d, c, ctx := open(t), everything(), t.Context()
	c.Chains[0].Breaker.Observe("Look at the deploy, please.")
	d.commit(c)
	d = d.reopen()
	wantEqual(t, "unfinished work", value(d.Unfinished(ctx)), record.Change{Turns: c.Turns, Posts: c.Posts, Halts: c.Halts})
	wantEqual(t, "message", value(d.Message(ctx, 10)), c.Received[0])
	wantEqual(t, "chain", value(d.Chain(ctx, "chain")), c.Chains[0])
	wantEqual(t, "slot", value(d.Slot(ctx, "turn")), 12)
	wantEqual(t, "links", value(d.Links(ctx, general, time.UnixMilli(1))), c.Links)
	wantEqual(t, "conversation", value(d.Conversation(ctx, "bob", general)), c.Conversations[0])
	wantEqual(t, "cursors", value(d.Cursors(ctx)), map[chat.ID]chat.ID{general: 10})
}

func TestAChangeIsStoredWholeOrNotAtAll(t *testing.T) {
	d := open(t)
	// FAIL leaves the transaction open, and after ROLLBACK there is none to end.
	for _, failure := range []string{"FAIL", "ROLLBACK"} {
		for _, table := range coreTables {
			d.exec("CREATE TRIGGER broken AFTER INSERT ON " + table + " BEGIN SELECT raise(" + failure + ", 'disk I/O error'); END")
			wantError(t, d.Commit(t.Context(), everything()), "disk I/O error")
			wantEqual(t, "stored after a "+failure+" in "+table, d.filledTables(), []string{})
			d.exec("DROP TRIGGER broken")
		}
	}
	d.commit(everything())
	wantEqual(t, "stored in the end", d.filledTables(), coreTables)
}

func TestAFullDiskLosesNothingAndIsRecoveredFrom(t *testing.T) {
	d, c := open(t), everything()
	d.commit(received(said(1, "before")))
	c.Received[0].Text = strings.Repeat("long ", 10_000)

	d.exec("PRAGMA max_page_count = 1") // SQLite raises this to the present size.
	wantError(t, d.Commit(t.Context(), c), "disk is full")
	wantEqual(t, "history while full", d.history(10), []string{"before"})

	d.exec("PRAGMA max_page_count = 1000000")
	d.commit(c)
	wantEqual(t, "message", value(d.Message(t.Context(), 10)), c.Received[0])
	wantEqual(t, "integrity", d.column("PRAGMA integrity_check"), "ok")
}

func TestALockHeldByAnotherProgramFailsAWriteButNoRead(t *testing.T) {
	t.Parallel()
	d := open(t)
	d.commit(received(said(1, "before")))
	other := openAt(t, d.path)
	other.exec("BEGIN IMMEDIATE")
	wantError(t, d.Commit(t.Context(), received(said(2, "after"))), "locked")
	wantEqual(t, "history while locked", d.history(10), []string{"before"})
	other.exec("ROLLBACK")
	d.commit(received(said(2, "after")))
	wantEqual(t, "history", d.history(10), []string{"before", "after"})
}

func TestOnlyHaltsAndResumesWaitForTheDisk(t *testing.T) {
	const normal, full = "1", "2"
	d, halts := open(t), everything().Halts
	d.exec("CREATE TEMP TABLE levels (level)")
	d.exec("CREATE TEMP TRIGGER spy AFTER INSERT ON messages BEGIN INSERT INTO levels SELECT * FROM pragma_synchronous; END")
	for i, c := range []record.Change{{}, {Halts: halts}, {}, {Resumed: []record.Scope{halts[0].Scope}}, {}} {
		c.Received = []record.Message{said(chat.ID(i+1), "hello")}
		d.commit(c)
	}
	wantEqual(t, "synchronous", strings.Fields(d.column("SELECT level FROM levels")), []string{normal, full, normal, full, normal})
	wantEqual(t, "halts left", d.column("SELECT count(*) FROM halts"), "0")
}

func TestACommitOutlivesItsContext(t *testing.T) {
	d := open(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, d.Commit(ctx, everything()))
	wantEqual(t, "stored", d.filledTables(), coreTables)
}

func TestUnfinishedWorkKeepsItsPlaceInLine(t *testing.T) {
	d := open(t)
	turn := func(id string, state record.TurnState) record.Turn { return record.Turn{ID: id, State: state} }
	post := func(key string, state record.PostState) record.Post {
		return record.Post{Post: chat.Post{Key: key}, State: state}
	}
	d.commit(record.Change{
		Turns: []record.Turn{turn("z", record.Waiting), turn("m", record.Waiting), turn("a", record.Waiting)},
		Posts: []record.Post{post("z", record.Queued), post("m", record.Queued), post("a", record.Queued)},
	})
	d.commit(record.Change{
		Turns: []record.Turn{turn("z", record.Running), turn("m", record.Silent)},
		Posts: []record.Post{post("z", record.Sending), post("m", record.Settled)},
	})
	wantEqual(t, "unfinished work", value(d.Unfinished(t.Context())), record.Change{
		Turns: []record.Turn{turn("z", record.Running), turn("a", record.Waiting)},
		Posts: []record.Post{post("z", record.Sending), post("a", record.Queued)},
	})
}
