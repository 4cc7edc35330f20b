package store

import (
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

const day = 24 * time.Hour

// exchange returns a message of some age with its chain and turn, all called name.
func exchange(name string, age time.Duration, state record.TurnState) record.Change {
	at := time.Now().Add(-age)
	m := said(chat.IDAt(at), name)
	m.Chain, m.Decisions[0].Profile = name, name
	return record.Change{
		Received: []record.Message{m},
		Chains:   []record.Chain{{ID: name, Updated: at}},
		Turns:    []record.Turn{{ID: name, Chain: name, Profile: "bob", Message: m.ID, State: state, Started: at, Updated: at}},
		Links:    []record.Link{{Channel: general, Bot: m.ID, Chain: name, At: at}},
	}
}

func (d *database) prune(keep time.Duration) int64 {
	return value(d.Prune(d.t.Context(), time.Now().Add(-keep)))
}

func TestPruningKeepsWhatIsRecentOrUnfinished(t *testing.T) {
	d := open(t)
	d.commit(exchange("held", 41*day, record.Held))
	d.commit(exchange("forgotten", 40*day, record.Replied))
	d.commit(exchange("recent", 29*day, record.Replied))
	d.history(5) // A copy in memory must not outlive the record.
	wantEqual(t, "pruned", d.prune(30*day), 3)
	wantEqual(t, "history", d.history(5), []string{"held", "recent"})
	wantEqual(t, "turns", d.column("SELECT id FROM turns ORDER BY id"), "held recent")
	wantEqual(t, "chains", d.column("SELECT id FROM chains ORDER BY id"), "held recent")
	wantEqual(t, "links", d.column("SELECT chain FROM links"), "recent")
	wantEqual(t, "pruned again", d.prune(30*day), 0)
}

func TestPruningKeepsTheMessagesMergedIntoAnOpenTurn(t *testing.T) {
	d := open(t)
	first, merged := exchange("first", 4*day, record.Running), exchange("merged", 3*day, record.Merged)
	first.Turns[0].Merged = []chat.ID{merged.Received[0].ID}
	for _, c := range []record.Change{
		exchange("damaged", 6*day, record.Waiting), exchange("alone", 5*day, record.Waiting), first, merged, exchange("over", 2*day, record.Replied),
	} {
		d.commit(c)
	}
	d.exec("UPDATE turns SET merged = '[' WHERE id = 'damaged'")
	d.prune(day)
	wantEqual(t, "history", d.history(5), []string{"damaged", "alone", "first", "merged"})
	wantEqual(t, "message", value(d.Message(t.Context(), merged.Received[0].ID)), merged.Received[0])
}

func TestPrunedTextLeavesTheDisk(t *testing.T) {
	const count = 1234 // More than one transaction's worth.
	d, first := open(t), chat.IDAt(time.Now().Add(-2*day))
	var old []record.Message
	for i := range chat.ID(count) {
		old = append(old, said(first+i, "a private matter"))
	}
	d.commit(received(old...))
	wantEqual(t, "on disk before", d.onDisk("private"), true)
	wantEqual(t, "pruned", d.prune(day), count)
	wantEqual(t, "on disk after", d.onDisk("private"), false)
	wantEqual(t, "cursor", value(d.Cursors(t.Context()))[general], first+count-1)
}

func TestAShortRetentionDoesNotRefillTheHourlyBudget(t *testing.T) {
	d := open(t)
	d.commit(exchange("counted", 10*time.Minute, record.Replied))
	d.prune(time.Minute)
	wantEqual(t, "history", d.history(5), nil)
	wantEqual(t, "turns this hour", value(d.CountedTurns(t.Context(), "bob", time.Now().Add(-time.Hour))), 1)
}

func TestPruningKeepsTheSlotsOfAnOpenTurn(t *testing.T) {
	d := open(t)
	d.commit(exchange("open", 2*day, record.Running))
	d.commit(exchange("over", 3*day, record.Replied))
	d.commit(record.Change{Slots: []record.Slot{{Name: "open", Message: 1}, {Name: "open/remark/0", Message: 2}, {Name: "over/remark/0", Message: 3}}})
	d.column("UPDATE slots SET updated = 0 RETURNING name")
	d.prune(day)
	wantEqual(t, "slots", d.column("SELECT name FROM slots ORDER BY name"), "open open/remark/0")
}

func TestASlotOfNoTurnOutlivesTheRetentionUnlessItIsForOneNotice(t *testing.T) {
	d := open(t)
	d.commit(record.Change{Slots: []record.Slot{{Name: "board/7", Message: 1}, {Name: "status", Message: 2}, {Name: work.OnceSlot + "digest/2030-01-01/7", Message: 3}}})
	d.exec("UPDATE slots SET updated = 0")
	d.prune(day)
	wantEqual(t, "slots", d.column("SELECT name FROM slots ORDER BY name"), "board/7 status")
}

func ago(age time.Duration) chat.ID { return chat.IDAt(time.Now().Add(-age)) }

func TestDecisionsGoWithTheirLastMessage(t *testing.T) {
	d := open(t)
	held, again := exchange("held", 41*day, record.Held), exchange("shared", 29*day, record.Replied)
	for _, c := range []record.Change{held, exchange("forgotten", 40*day, record.Replied), again, exchange("shared", 39*day, record.Replied)} {
		d.commit(c)
	}
	d.prune(30 * day)
	wantEqual(t, "verdicts", d.column("SELECT decisions ->> '$[0].profile' FROM verdicts ORDER BY 1"), "held shared")
	for _, m := range []record.Message{held.Received[0], again.Received[0]} {
		wantEqual(t, "message", value(d.Message(t.Context(), m.ID)), m)
	}
}

func TestIdleConversationsArePrunedButResetsAndDirectOnesStay(t *testing.T) {
	d, old := open(t), ago(40*day)
	must(t, d.RecordDirect(t.Context(), 1, 9))
	d.commit(record.Change{Conversations: []record.Conversation{
		{Profile: "idle", Channel: general, Seen: old}, {Profile: "recent", Channel: general, Seen: ago(day)},
		{Profile: "reset", Channel: general, Seen: old, Since: old}, {Profile: "direct", Channel: 9, Seen: old},
	}})
	for _, conversation := range []string{"idle", "recent"} {
		must(t, d.SetAgentSession(t.Context(), "bob", conversation, "session"))
	}
	d.exec("UPDATE route_sessions SET used = 1 WHERE conversation = 'idle'")
	d.prune(30 * day)
	wantEqual(t, "conversations", d.column("SELECT profile FROM conversations ORDER BY 1"), "direct recent reset")
	wantEqual(t, "sessions", d.column("SELECT conversation FROM route_sessions"), "recent")
}

func TestPrunedCursorsMakeCatchUpNeitherRepeatNorSkip(t *testing.T) {
	const active, lagging, retired, direct chat.ID = 1, 2, 3, 14
	d, ctx, start := open(t), t.Context(), ago(100*day)
	for bot, heard := range map[chat.ID]chat.ID{active: ago(0), lagging: ago(5 * day), retired: ago(90 * day)} {
		value(d.Floor(ctx, bot, start))
		must(t, d.RecordHeard(ctx, bot, heard))
	}
	must(t, d.RecordDirect(ctx, active, direct))
	newest := map[chat.ID]chat.ID{11: ago(20 * day), 12: ago(3 * day), 13: ago(time.Minute), direct: ago(50 * day)}
	for channel, id := range newest {
		m := said(id, "hello")
		m.Channel.ID = channel
		d.commit(received(m))
	}
	laggingFloor := value(d.Floor(ctx, lagging, start))
	d.prune(day)
	wantEqual(t, "cursors", d.column("SELECT channel FROM cursors ORDER BY 1"), "12 13 14")
	wantEqual(t, "the lagging bot's floor", value(d.Floor(ctx, lagging, start)), laggingFloor)
	wantEqual(t, "the retired bot's floor", value(d.Floor(ctx, retired, start)), newest[11])
}
