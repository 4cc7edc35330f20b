package console_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/secret"
)

type view struct {
	Status   struct{ Ready bool }
	Failures []string
	Jobs     struct{ Items []struct{ Name string } }
	Messages []struct{ Text string }
	Chains   []struct {
		Text, State string
		Left        int
		Cut         bool
		Turns       []struct{ State string }
	}
}

// await returns the first view that is as wanted.
func (g *gateway) await(c *client, what string, done func(view) bool) (v view) {
	g.t.Helper()
	g.until(what, func() bool {
		_, body := c.want(http.StatusOK, "GET api/view")
		v = view{}
		must(g.t, json.Unmarshal([]byte(body), &v))
		return done(v)
	})
	return v
}

// exec runs SQL on the gateway's database.
func (g *gateway) exec(query string) {
	g.t.Helper()
	db, err := sql.Open("sqlite3", filepath.Join(g.options.Home, "postern.db"))
	must(g.t, err)
	defer db.Close()
	_, err = db.Exec(query)
	must(g.t, err)
}

func held(v view) bool { return len(v.Chains) > 0 && v.Chains[0].State == "held" }

func TestAViewIsSentAgainOnlyWhenItChanges(t *testing.T) {
	c := start(t, team).operator()
	header, _ := c.want(http.StatusOK, "GET api/view")
	c.want(http.StatusNotModified, "GET api/view", "If-None-Match", header.Get("ETag"))
	c.want(http.StatusOK, "POST api/halt/all")
	c.want(http.StatusOK, "GET api/view", "If-None-Match", header.Get("ETag"))
}

func TestAViewIsBoundedAndKeepsOldChainsThatAreOpen(t *testing.T) {
	g := start(t, team, "LOOP_STALE_TURNS=0", "LOOP_MAX_TURNS=45")
	c := g.operator()
	g.say("research", "@Kimmy think")
	g.say("general", "@Stella ping")
	g.await(c, "a held chain", func(v view) bool { return len(v.Chains) == 2 && v.Chains[1].State == "held" })
	for i := range 12 {
		g.say("general", fmt.Sprint("@Stella report ", i))
		g.await(c, "the report", func(v view) bool {
			return v.Messages[0].Text == "Here is the report." && strings.HasSuffix(v.Messages[1].Text, fmt.Sprint(i))
		})
	}
	v := g.await(c, "a view", func(view) bool { return true })
	if len(v.Chains) != 10 || len(v.Messages) != 20 {
		t.Fatalf("got %d chains and %d messages, want 2 open and 8 recent ones, and 20", len(v.Chains), len(v.Messages))
	}
	running, loop, latest := v.Chains[0], v.Chains[1], v.Chains[2]
	if running.Text != "@Kimmy think" || latest.Text != "@Stella report 11" {
		t.Errorf("the order is %q, %q, %q", running.Text, loop.Text, latest.Text)
	}
	if len(loop.Turns) != 40 || !loop.Cut || loop.Left != 0 || loop.Turns[39].State != "held" {
		t.Errorf("got %+v, want the last 40 turns and no budget", loop)
	}
}

func TestSecretsAreMaskedAndDeletedTextIsGone(t *testing.T) {
	g := start(t, team)
	c := g.operator()
	padding := strings.Repeat("x", 220) // The excerpt would end within the token.
	m := g.say("general", padding+" "+g.discord.Token())
	v := g.await(c, "the message", func(v view) bool { return len(v.Messages) == 1 })
	if got := v.Messages[0].Text; got != padding+" "+secret.Mask {
		t.Errorf("got %s", got)
	}
	g.discord.Delete(m.ID)
	g.await(c, "the text to go", func(v view) bool { return v.Messages[0].Text == "" })
}

func TestHaltWorksWhileHistoryCannotBeRead(t *testing.T) {
	g := start(t, team)
	c := g.operator()
	g.say("general", "hello")
	g.await(c, "the message", func(v view) bool { return len(v.Messages) == 1 })
	g.exec("ALTER TABLE verdicts RENAME TO elsewhere")
	v := g.await(c, "a failure", func(v view) bool { return len(v.Failures) > 0 })
	if !strings.HasPrefix(v.Failures[0], "Cannot show the decisions: read database") {
		t.Errorf("got %q", v.Failures)
	}
	if _, body := c.want(http.StatusOK, "POST api/halt/all"); !strings.HasPrefix(body, "Halted everything") {
		t.Errorf("got %s", body)
	}
}

// BenchmarkView asks for a full page: 8 chains of 30 turns, with 200,000 older messages and turns stored.
func BenchmarkView(b *testing.B) {
	g := start(b, team, "LOOP_STALE_TURNS=0", "LOOP_MAX_TURNS_PER_HOUR=1000")
	const old = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000) "
	g.exec(old + `INSERT INTO messages SELECT i, 1, 'person', 1, 'you', '', 'hello', NULL, i, 0, 0 FROM n`)
	g.exec(old + `INSERT INTO turns (id, chain, profile, channel, opens_thread, message, woken_by, merged, askers, state, detail,
		attempts, started, updated, reply, posted, drafted, activity, manner, direct, open)
		SELECT i, i, 'bob', '{}', 0, i, '{}', 'null', 'null', 'replied', '', 1, 1, 1, '', 0, 0, 'null', '', 1, 0 FROM n`)
	c := g.operator()
	for i := range 8 {
		text := fmt.Sprint("@Stella ping ", i)
		g.say("general", text)
		g.await(c, "a held chain", func(v view) bool { return held(v) && v.Chains[0].Text == text })
	}
	header, body := c.want(http.StatusOK, "GET api/view")
	for b.Loop() {
		c.want(http.StatusNotModified, "GET api/view", "If-None-Match", header.Get("ETag"))
	}
	b.ReportMetric(float64(len(body)), "B/view")
}

func TestTheJobsOfARenamedProfileAreListedOnce(t *testing.T) {
	g := start(t, map[string]string{
		"profiles/bob/.env": "", "profiles/bob/script.txt": "Fine.", "profiles/bob/jobs/check.md": "---\nschedule: manual\n---\nCheck.",
	})
	c := g.operator()
	lists := func(name string) func(view) bool {
		return func(v view) bool { return len(v.Jobs.Items) == 1 && v.Jobs.Items[0].Name == name }
	}
	g.await(c, "the job", lists("bob/check"))
	must(t, os.Rename(filepath.Join(g.options.Home, "profiles/bob"), filepath.Join(g.options.Home, "profiles/rob")))
	g.await(c, "the job under its new name only", lists("rob/check"))
}
