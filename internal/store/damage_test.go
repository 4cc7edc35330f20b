package store

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
)

// repair commits the repair that err must offer.
func (d *database) repair(err error, row string) record.Change {
	d.t.Helper()
	damaged, ok := errors.AsType[*record.DamagedError](err)
	if !ok || damaged.Row != row {
		d.t.Fatalf("the error is %v, want %s reported as damaged", err, row)
	}
	d.commit(damaged.Repair)
	return damaged.Repair
}

func TestADamagedChainIsRepairedAsStopped(t *testing.T) {
	for _, damage := range []string{"starter = '{'", "members = '7'", "halted_by = ''", "state = 'ajar'", "breaker = x'ff00'"} {
		d, c := open(t), everything()
		c.Chains[0].Breaker.Observe("Look at the deploy, please.")
		d.commit(c)
		d.exec("UPDATE chains SET " + damage)
		d.repair(errorOf(d.Chain(t.Context(), "chain")), "chain chain")
		got := value(d.Chain(t.Context(), "chain"))
		wantEqual(t, damage, []any{got.State, got.Origin, got.Trips}, []any{record.ChainStopped, chat.ID(10), 2})
		wantEqual(t, "the breaker", value(got.Breaker.MarshalBinary()), value(new(breaker.Chain).MarshalBinary()))
	}
}

func TestADamagedOpenTurnIsRepairedAsFailed(t *testing.T) {
	d, ctx := open(t), t.Context()
	for name, read := range map[string]func() error{
		"Turn":        func() error { return errorOf(d.Turn(ctx, "turn")) },
		"TurnsOf":     func() error { return errorOf(d.TurnsOf(ctx, 10)) },
		"LatestTurns": func() error { return errorOf(d.LatestTurns(ctx, "chain", 5)) },
		"Unfinished":  func() error { return errorOf(d.Unfinished(ctx)) },
	} {
		for _, damage := range []string{
			"channel = '['", "woken_by = '1'", `merged = '["x"]'`, "askers = '{}'", "activity = ''", "manner = 'odd'", "state = 'odd'",
		} {
			d.commit(everything())
			d.exec("UPDATE turns SET " + damage)
			_ = read() // A read repairs nothing.
			d.repair(read(), "turn turn")
			must(t, read())
			got := value(d.Turn(ctx, "turn"))
			wantEqual(t, name+" after "+damage, []any{got.State, got.Profile, got.Chain}, []any{record.Failed, "bob", "chain"})
		}
	}
}

func TestADamagedFinishedTurnKeepsItsOutcome(t *testing.T) {
	for _, damage := range []string{"state = 'replied', open = 0, askers = '{'", "state = 'replied', drafted = 7"} {
		d := open(t)
		d.commit(everything())
		d.exec("UPDATE turns SET " + damage)
		d.repair(errorOf(d.Turn(t.Context(), "turn")), "turn turn")
		wantEqual(t, damage, value(d.Turn(t.Context(), "turn")).State, record.Replied)
		wantEqual(t, "open turns", value(d.Unfinished(t.Context())).Turns, nil)
	}
}

func TestADamagedPostIsSettled(t *testing.T) {
	for _, damage := range []string{"post = '{'", "post = '{}'", "state = 'odd'", "state = 'settled'"} {
		d := open(t)
		d.commit(everything())
		d.exec("UPDATE outbox SET " + damage)
		repair := d.repair(errorOf(d.Unfinished(t.Context())), "post post")
		wantEqual(t, damage, repair.Posts, []record.Post{{Post: chat.Post{Key: "post"}, Turn: "turn", State: record.Settled}})
		wantEqual(t, "the outbox", value(d.Unfinished(t.Context())).Posts, nil)
	}
}

func TestADamagedHaltStaysInForce(t *testing.T) {
	for _, scope := range []record.Scope{{Kind: record.Everything}, {Kind: record.OneProfile, Profile: "bob"}, {Kind: record.OneChannel, Channel: general}} {
		d, halts := open(t), []record.Halt{{Scope: scope, Label: "this", At: 9}}
		d.commit(record.Change{Halts: halts})
		d.exec("UPDATE halts SET kind = 'odd'")
		d.repair(errorOf(d.Unfinished(t.Context())), "halt of this")
		wantEqual(t, "halts", value(d.Halts(t.Context())), halts)
	}
}

func TestAMessageLosesOnlyItsDamagedPart(t *testing.T) {
	m := said(1, strings.Repeat("long ", 2000))
	m.Chain = "chain"
	for name, read := range map[string]func(context.Context, *database) error{
		"Message":        func(ctx context.Context, d *database) error { return errorOf(d.Message(ctx, 1)) },
		"History":        func(ctx context.Context, d *database) error { return errorOf(d.History(ctx, general, 5)) },
		"Transcript":     func(ctx context.Context, d *database) error { return errorOf(d.Transcript(ctx, "chain", 5)) },
		"LatestMessages": func(ctx context.Context, d *database) error { return errorOf(d.LatestMessages(ctx, 5)) },
	} {
		d := open(t)
		d.commit(received(m))
		d.exec(`UPDATE messages SET extras = '{"forwarded": "kept?", "mentions": 1}'`)
		d.repair(read(t.Context(), d), "message 1")
		must(t, read(t.Context(), d))
		wantEqual(t, "after "+name, value(d.Message(t.Context(), 1)), m)
	}
}

func TestDamagedDecisionsDoNotSpreadToNewMessages(t *testing.T) {
	d := open(t)
	d.commit(received(said(1, "one")))
	d.exec("UPDATE verdicts SET decisions = '[{'")
	d.repair(errorOf(d.Message(t.Context(), 1)), "message 1")
	wantEqual(t, "decisions", value(d.Message(t.Context(), 1)).Decisions, nil)
	d.commit(received(said(2, "two")))
	wantEqual(t, "a new message", value(d.Message(t.Context(), 2)), said(2, "two"))
}

func TestOnlyAWriteThatCanNeverSucceedIsRejected(t *testing.T) {
	d, ctx := open(t), t.Context()
	exec := func(query string) error {
		return d.Transact(ctx, func(c DBTX) error { return errorOf(c.ExecContext(ctx, query)) })
	}
	unencodable := said(1, "hello")
	unencodable.Payload = json.RawMessage("{")
	wantIs(t, d.Commit(ctx, received(unencodable)), record.ErrRejected)
	wantIs(t, exec("INSERT INTO guilds VALUES (1), (1)"), record.ErrRejected)
	wantIs(t, exec("INSERT INTO guilds VALUES ('text')"), record.ErrRejected)
	wantIs(t, exec("INSERT INTO guilds VALUES (length(zeroblob(2e9)))"), record.ErrRejected)

	d.exec("CREATE TRIGGER broken BEFORE INSERT ON guilds BEGIN SELECT raise(FAIL, 'disk is full'); END")
	err := exec("INSERT INTO guilds VALUES (1)")
	wantError(t, err, "disk is full")
	wantEqual(t, "permanent", record.Permanent(err), false)
}

func TestALookupWithNoRowIsNotFound(t *testing.T) {
	d, ctx := open(t), t.Context()
	for _, err := range []error{errorOf(d.Chain(ctx, "none")), errorOf(d.Turn(ctx, "none")), errorOf(d.Slot(ctx, "none"))} {
		wantIs(t, err, record.ErrNotFound)
	}
}

func TestAPanicInATransactionLeavesTheStoreUsable(t *testing.T) {
	d := open(t)
	func() {
		defer func() { wantEqual(t, "recovered", recover(), any("bug")) }()
		_ = d.Transact(t.Context(), func(c DBTX) error {
			value(c.ExecContext(t.Context(), "INSERT INTO guilds VALUES (1)"))
			panic("bug")
		})
	}()
	d.commit(received(said(1, "hello")))
	wantEqual(t, "guilds", d.column("SELECT count(*) FROM guilds"), "0")
}
