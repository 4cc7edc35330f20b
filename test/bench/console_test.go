//go:build bench

package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/internal/chat"
	"postern/internal/harness/assert"
)

const (
	storedMessages = 200_000
	storedPeriod   = 25 * 24 * time.Hour
	// longChain is how many messages the newest chain has. The others have four.
	longChain   = 100
	pageSamples = 50
)

var fiftyMillis = target{"under 50 ms", func(ms float64) bool { return ms < 50 }}

// BenchmarkConsole prints the console's table of docs/performance.md.
func BenchmarkConsole(b *testing.B) {
	useBinary(b)
	s := startPostern(b, 3)
	newest := s.storeChains()
	get := s.signIn()
	day := time.Now().Add(-storedPeriod / 2).UTC()

	fmt.Printf("\n| Page, with 200,000 messages stored | Median | Worst | Target | Result |\n|---|---|---|---|---|\n")
	for _, page := range []struct{ name, path, proof string }{
		{"Now, with Needs you", "view", "needs.items"},
		{"History", "history", "chains.24"},
		{"History of a day, for an agent and a channel", "history?agent=bob&channel=" + s.General +
			"&since=" + day.Format(time.RFC3339) + "&until=" + day.AddDate(0, 0, 1).Format(time.RFC3339), "chains.24"},
		{"History, searched", "history?text=DEPLOY", "chains.24"},
		{"History, one step of a search that finds nothing", "history?text=elephant", "next"},
		{"A chain's story, 50 turns", "chain/" + newest.String(), "steps.49.cost.usd"},
		{"Spending, 90 days", "spending?days=90", "dearest.9"},
	} {
		var times []time.Duration
		for range pageSamples {
			time.Sleep(pause)
			began := time.Now()
			body := get(page.path)
			if times = append(times, time.Since(began)); !gjson.Get(body, page.proof).Exists() {
				b.Fatalf("%s lacks %s: %.500s", page.path, page.proof, body)
			}
		}
		worst := millis(times, 100)
		fmt.Printf("| %s | %.1f ms | %.1f ms | %s | %s |\n", page.name, millis(times, 50), worst, fiftyMillis.text, fiftyMillis.verdict(worst))
	}

	requests, began := 0, time.Now()
	for next := ""; requests == 0 || next != ""; requests++ {
		next = gjson.Get(get("history?text=elephant&before="+next), "next").Str
	}
	fmt.Printf("\nA search of every day that finds nothing takes %d steps, and %.1f s in all.\n", requests, time.Since(began).Seconds())
}

// storeChains fills the database with messages that each have a turn and a row in the ledger. It returns the newest chain.
func (s *subject) storeChains() chat.ID {
	first, last := chat.IDAt(time.Now().Add(-storedPeriod)), chat.IDAt(time.Now())
	gap := (last - first) / storedMessages
	// n has a row for each message: its id, its chain, its time and the profile that it wakes.
	n := fmt.Sprintf(`WITH RECURSIVE counter(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM counter WHERE i + 1 < %d),
		n AS (SELECT i, %[2]d + i * %[3]d AS id, %[2]d + min(i - i %% 4, %[4]d) * %[3]d AS chain, %[5]d + i * %[6]d AS at,
			iif(i %% 2, 'bob', 'stella') AS profile FROM counter) `,
		storedMessages, first, gap, storedMessages-longChain, first.Time().UnixMilli(), storedPeriod.Milliseconds()/storedMessages)
	s.Exec(n+`INSERT INTO messages (id, channel, kind, author, name, profile, text, chain, part_of, verdict)
		SELECT id, ?, 'person', 1, 'you', '', ?, chain, 0, 0 FROM n`, s.General, strings.Repeat(chatter, 4))
	s.Exec(n + `INSERT INTO chains (id, origin, starter, members, state, trips, rule, halted_by, updated)
		SELECT id, id, '{"kind":"person","name":"you"}', '["stella","bob"]', 'open', 0, '', '{}', at FROM n WHERE id = chain`)
	s.Exec(n+`INSERT INTO turns (id, chain, profile, channel, opens_thread, message, woken_by, merged, askers, state, detail,
		attempts, started, updated, reply, posted, drafted, activity, manner, direct, open, tools)
		SELECT i, chain, profile, json_object('id', ?, 'name', 'general'), 0, id, '{"kind":"person","name":"you"}', 'null', 'null',
		iif(i % 100, 'replied', 'failed'), '', 1, at, at, '', id, 0, 'null', '', 1, 0, 'git status' FROM n`, s.General)
	s.Exec(n + `INSERT INTO ledger (id, at, profile, route, model, chain, turn, kind, fresh, cached, output, cost, source, estimated)
		SELECT i, at, profile, profile, 'model', chain, i, 'turn', 1000, 9000, 100, 1 + i % 997, 'table', 0 FROM n`)
	s.Exec(`INSERT INTO ledger_chains SELECT chain, sum(cost), max(at) FROM ledger GROUP BY chain`)
	s.Exec(`INSERT INTO ledger_days SELECT at - at % 86400000, route, count(*), sum(fresh), sum(cached), sum(output), sum(cost), 0, 0, 0
		FROM ledger GROUP BY 1, 2`)
	s.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	return first + (storedMessages-longChain)*gap
}

// signIn returns a function that asks the console for data, as its page does.
func (s *subject) signIn() (get func(path string) string) {
	base, key, _ := strings.Cut(gjson.Get(s.Postern("console", "--json"), "url").Str, "login#")
	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar}
	call := func(method, path string) string {
		request, err := http.NewRequestWithContext(s.b.Context(), method, base+path, nil)
		assert.NoError(s.b, err)
		request.Header.Set("Postern-Key", key)
		response, err := client.Do(request)
		assert.NoError(s.b, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		assert.NoError(s.b, err)
		return string(body)
	}
	key = call(http.MethodPost, "login")
	return func(path string) string { return call(http.MethodGet, "api/"+path) }
}
