package usage_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/usage"
	"postern/internal/harness"
	"postern/internal/rpc"
	"postern/internal/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

func ask(t testing.TB, r *harness.Rig, since, by string) (report usage.Report) {
	t.Helper()
	err := r.As(r.Actor("bob", r.You), func(to rpc.Caller) (err error) {
		report, err = usage.Ask.Call(t.Context(), to, usage.Request{Since: since, By: by})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// fill adds n rows of a tenth of a cent, one a second up to now and four to a chain.
func fill(r *harness.Rig, n int) {
	r.Exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
		INSERT INTO ledger (id, at, profile, route, model, chain, turn, kind, fresh, cached, output, cost, source, estimated)
		SELECT i, ? - i * 1000, 'bob', 'bob', '**@everyone** ' || (i % 40), 'c' || (i / 4), '', 'turn', 3, 2, 1, 1000, 'table', 0 FROM n`, n, time.Now().UnixMilli())
}

func TestACostThatIsNotKnownIsNeverZero(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "AGENT_MAX_TOKENS_PER_DAY=10000")
	r.Start().Stop()
	r.Exec(`INSERT INTO ledger (id, at, profile, route, model, chain, turn, kind, fresh, cached, output, cost, source, estimated) VALUES
		('1', ?1, 'stella', 'stella', 'big', '', '', 'turn', 1000, 2000, 300, 1500000, 'reported', 0),
		('2', ?1, 'stella', 'bob', 'big', '', '', 'job', 10, 0, 0, 250000, 'setting', 1),
		('3', ?1, 'bob', 'bob', '', '', '', 'turn', 7, 0, 1, NULL, 'unknown', 0),
		('4', ?1, 'gone', 'gone', 'big', '', '', 'run', 500, 0, 5, NULL, 'subscription', 0),
		('6', ?1, 'kimmy', 'kimmy', '', '', '', 'turn', 0, 0, 0, NULL, 'unknown', 0),
		('5', 1000, 'kimmy', 'kimmy', 'big', '', '', 'turn', 1, 0, 0, 9000000, 'table', 0)`, time.Now().UnixMilli())
	report := ask(t, r.Start(), "", "")
	wantParts(t, report.String(), "Today, since 00:00 UTC: at least $1.75.", "Stella about $1.75 1,010 2,000 300 reported, AGENT_PRICE (estimated)",
		"Bob unknown 7 0 1", "gone subscription 500 0 5", "Stella 3,300 of 10,000 tokens (33%)", "Kimmy unknown - - - no report", "not in the total (bob, kimmy)", "AGENT_PRICE=")
	encoded, _ := json.Marshal(report)
	wantParts(t, string(encoded[:44]), `{"total_usd":1.75,"total_micro_usd":1750000,`)
	wantParts(t, string(encoded), `"label":"Bob","usd":null,"micro_usd":null`, `"kinds":["job","turn"],"profiles":["stella"],"routes":["bob","stella"]`)
	wantParts(t, ask(t, r, "all", "day").String(), "In all: at least $10.75.", "1970-01-01 $9.00 1 0 0 price table")
	wantParts(t, r.Slash(r.You, "usage", nil), "**Bob**: unknown -# 7 fresh", "**Daily limits**")
	wantParts(t, r.Status(), "Today (UTC): 3,823 tokens, and $1.75 in known costs.")
}

func TestAChainKeepsItsCostAfterItsOriginIsDeleted(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Say("Done."))
	asked := r.Start().Say("@Stella go")
	r.Hear("Stella", r.General, "Done.")
	r.Settle()
	r.Exec("UPDATE ledger SET cost = 20000, source = 'table'")
	wantParts(t, ask(t, r, "1h", "chain").String(), "$0.02", r.You.Name+" https://discord.com/channels/", "/"+r.General+"/"+asked.ID)

	r.SetAndReload("stella", "DISCORD_ALLOWED_USERS="+r.You.ID+","+r.Guest.ID)
	wantParts(t, r.Slash(r.Guest, "usage", sandbox.Args{"by": "chain"}), "Started by")
	r.Exec(`UPDATE turns SET channel = '{"id":"5"}'`)
	if answer := r.Slash(r.Guest, "usage", sandbox.Args{"by": "chain"}); strings.Contains(answer, "Started by") || !strings.Contains(answer, "$0.02") {
		t.Errorf("a guest should see the cost of a chain elsewhere, and not its origin:\n%s", answer)
	}
	r.Exec("DELETE FROM chains")
	wantParts(t, ask(t, r, "1h", "chain").String(), "$0.02", "(not kept)")
}

func TestALongLedgerAddsUpAndFitsOneMessage(t *testing.T) {
	r := harness.NewParallel(t).Start()
	fill(r, 5000)
	for _, by := range []string{"profile", "Models", "chain", "day", "route", "kind"} {
		if report := ask(t, r, "all", by); report.TotalUSD != 5 || report.Total.Rows != 5000 {
			t.Errorf("by %s, %d rows cost $%v; want 5000 and $5", by, report.Total.Rows, report.TotalUSD)
		}
		answer := r.Slash(r.You, "usage", sandbox.Args{"since": "7d", "by": by})
		if len(answer) > chat.MaxText || strings.Contains(answer, "@everyone") {
			t.Errorf("by %s, the answer is too long or not escaped:\n%s", by, answer)
		}
	}
	wantParts(t, ask(t, r, "all", "chain").String(), "1,200 more $4.80")
	wantParts(t, r.Slash(r.You, "usage", sandbox.Args{"since": "all", "by": "chain"}), "And 1,235 more: $4.94")
}

func BenchmarkAReportOn200000Rows(b *testing.B) {
	r := harness.New(b).Start()
	fill(r, 200_000)
	for _, by := range []string{"profile", "chain", "day"} {
		b.Run(fmt.Sprint("by ", by), func(b *testing.B) {
			for b.Loop() {
				ask(b, r, "all", by)
			}
		})
	}
}
