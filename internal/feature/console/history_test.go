package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"postern/internal/feature/console"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/secret"
)

func operatorOf(t *testing.T, r *harness.Rig) *client {
	t.Helper()
	c := &client{t: t}
	c.Jar, _ = cookiejar.New(nil)
	c.base, c.code, _ = strings.Cut(harness.Call(r, console.AskLink, "").URL, "login#")
	_, c.key = c.want(http.StatusOK, "POST login", "Postern-Key", c.code)
	return c
}

// get returns the part of some data that a gjson path names.
func (c *client) get(route, path string) gjson.Result {
	c.t.Helper()
	_, body := c.want(http.StatusOK, "GET api/"+route)
	return gjson.Get(body, path)
}

// press sends a need's button, and returns the status and the text of the answer.
func (c *client) press(button gjson.Result) string {
	c.t.Helper()
	r, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.base+"api/press", strings.NewReader(button.Raw))
	must(c.t, err)
	r.Header.Set("Postern-Key", c.key)
	response, err := c.Do(r)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response.Status + ": " + strings.TrimSpace(string(body))
}

func TestHistoryIsFilteredAndSearched(t *testing.T) {
	r := spendNight(t)
	research := r.Discord.Channel("research")
	r.Discord.Post(r.You, research, "@Kimmy 100% [sure]?")
	r.Hear("Kimmy", research, "Noted.")
	c := operatorOf(t, r)
	later := url.QueryEscape(time.Now().Add(time.Hour).Format(time.RFC3339))
	for query, want := range map[string]string{
		"agent=otto":                     `["@Otto again","@Otto hello"]`,
		"agent=otto&outcome=finished":    `["@Otto again"]`,
		"outcome=failed":                 `["@Otto hello"]`,
		"outcome=held":                   `["@Stella count again"]`,
		"outcome=asking":                 `["@Kimmy plan"]`,
		"channel=" + research:            `["@Kimmy 100% [sure]?"]`,
		"text=+%C3%A4pfel+":              `["@Stella count the ÄPFEL"]`,
		"text=42+ORDERS":                 `["@Stella count the ÄPFEL"]`,
		"text=%25+[sure]?":               `["@Kimmy 100% [sure]?"]`,
		"text=*":                         ``,
		"agent=bob&until=" + later:       `["@Bob ask"]`,
		"since=" + later:                 ``,
		"until=2020-01-01T00%3A00%3A00Z": ``,
	} {
		assert.Equal(t, query, c.get("history?"+query, "chains.#.text").Raw, want)
	}
	for _, route := range []string{"history?since=monday", "history?channel=x", "history?text=" + strings.Repeat("a", 201), "chain/1", "spending?days=0"} {
		c.want(http.StatusUnprocessableEntity, "GET api/"+route)
	}
}

func TestHistoryPagesReachEveryChainOnce(t *testing.T) {
	r := harness.New(t).Start()
	const n = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 700) "
	r.Exec(n + `INSERT INTO chains (id, origin, starter, members, state, trips, rule, halted_by, updated) SELECT i, i, '{}', '[]', 'open', 0, '', '{}', 9e12 FROM n`)
	r.Exec(n + `INSERT INTO turns (id, chain, profile, channel, opens_thread, message, woken_by, merged, askers, state, detail,
		attempts, started, updated, reply, posted, drafted, activity, manner, direct, open)
		SELECT i, i, iif(i <= 30 OR i IN (500, 501), 'bob', 'stella'), '{}', 0, i, '{}', 'null', 'null', 'replied', '', 1, 1, 9e12, '', 0, 0, 'null', '', 1, 0 FROM n`)
	c := operatorOf(t, r)
	var found []string
	for next, more := "", true; more; more = next != "" {
		page := c.get("history?agent=bob&before="+next, "@this")
		for _, id := range page.Get("chains.#.id").Array() {
			found = append(found, id.Str)
		}
		next = page.Get("next").Str
	}
	assert.Equal(t, "the chains found", len(found), 32)
	assert.Equal(t, "the first and the last", strings.Join(append(found[:3:3], found[31]), " "), "501 500 30 1")
}

func TestAStoryHasEachTurnsCostAndLinksAndNoSecret(t *testing.T) {
	r := harness.New(t)
	r.Add("stella", harness.DollarPrice)
	r.Add("bob", "DISCORD_ALLOW_BOTS=mentions", "AGENT_HEAR_BACK=false")
	r.Agents.Answer("stella", harness.Using(3000, harness.Say("@Bob check", "NO_REPLY")))
	r.Agents.Answer("bob", harness.Using(1000, harness.Say("Fine.")))
	asked := r.Start().Say("@Stella use " + r.Discord.Token())
	reply := r.Hear("Bob", r.General, "Fine.")
	r.Settle()
	steps := operatorOf(t, r).get("chain/"+asked.ID, "steps").Array()
	const facts = "[from,to,asked,reply,cost.text]"
	assert.Equal(t, "the first turn", steps[0].Get(facts).Raw, `["you","Stella","@Stella use `+secret.Mask+`","@Bob check","$3.00"]`)
	assert.Equal(t, "the second turn", steps[1].Get(facts).Raw, `["Stella","Bob","@Bob check","Fine.","unknown"]`)
	assert.Contains(t, steps[0].Get("link").Str, "https://discord.com/channels/", r.General+"/"+asked.ID)
	assert.Contains(t, steps[1].Get("reply_link").Str, r.General+"/"+reply.ID)
}

func TestAStoryIsInTheOrderInWhichTurnsBegan(t *testing.T) {
	r := harness.New(t).Start()
	r.Exec(`INSERT INTO turns (id, chain, profile, channel, opens_thread, message, woken_by, merged, askers, state, detail,
		attempts, started, updated, reply, posted, drafted, activity, manner, direct, open)
		SELECT column1, '1', column1, '{}', 0, 0, '{}', 'null', 'null', 'silent', '', 1, column2, 9e12, '', 0, 0, 'null', '', 1, 0
		FROM (VALUES ('bob', 1), ('stella', 3), ('kimmy', 2))`)
	assert.Equal(t, "the turns", operatorOf(t, r).get("chain/1", "steps.#.to").Raw, `["Bob","Kimmy","Stella"]`)
}

func TestAStoryKeepsTheToolsOfAHaltedTurn(t *testing.T) {
	g := start(t, map[string]string{"profiles/bob/.env": "AGENT_TOOLS=all", "profiles/bob/script.txt": `[call list_schedules {}] [call post_message {"to": "research", "text": "Begun."}] [wait 10m] Done.`})
	c := g.operator()
	asked := g.say("general", "@Bob work")
	g.until("the post", func() bool { return c.get("history?text=Begun", "chains.0").Exists() })
	c.want(http.StatusOK, "POST api/halt/all")
	assert.Equal(t, "the turn", c.get("chain/"+asked.ID, "steps.0.[state,tools]").Raw, `["halted",["list_schedules","post_message"]]`)
}

func TestEachButtonOfANeedWorksOnce(t *testing.T) {
	r := spendNight(t)
	c := operatorOf(t, r)
	button := func(kind string, i int) gjson.Result {
		return c.get("view", fmt.Sprintf(`needs.items.#(kind==%q).buttons.%d`, kind, i))
	}
	allow, yes, renew, proceed := button("approval", 0), button("question", 0), button("limit", 0), button("held_chain", 0)
	for _, b := range []gjson.Result{allow, yes, renew} {
		assert.Contains(t, c.press(b), "200 OK")
		assert.Contains(t, c.press(b), "422")
	}
	assert.Contains(t, c.press(proceed), "422", "nothing is held") // The renewal has continued the chain.
	r.Until("the limit to be reached again", func() bool { return button("limit", 0).Exists() })

	r.Say("@Stella count once more")
	r.Until("a held chain", func() bool { return button("held_chain", 1).Exists() })
	assert.Equal(t, "Stop", c.press(button("held_chain", 1)), "200 OK: Stopped the chain.")
	assert.Equal(t, "a renewal while nothing is held", c.press(button("limit", 0)), "200 OK: The limit has room again.")
	assert.Equal(t, "the limit", c.get("spending", "limits.0.text").Str, "Stella has used $4.00 today, and its limit is $6.00")
	assert.Equal(t, "Stella's turns", len(r.Agents.Turns("stella")), 2)
}

func TestAFailedJobNeedsYouUntilItRunsAgain(t *testing.T) {
	const header = "---\nschedule: manual\ndeliver: [discord:%s]\n---\nCheck."
	g := start(t, map[string]string{"profiles/bob/.env": "", "profiles/bob/script.txt": "All is well.", "profiles/bob/jobs/check.md": fmt.Sprintf(header, "nowhere")})
	c := g.operator()
	g.runJob("bob/check")
	g.until("the failure", func() bool { return c.get("view", "needs.items.0.text").Str == "Job bob/check: failed" })
	again := c.get("view", "needs.items.0.buttons.0")
	g.write("profiles/bob/jobs/check.md", fmt.Sprintf(header, "general"))
	assert.Equal(t, "Run again", c.press(again), "200 OK: Started bob/check.")
	g.until("the job to be done", func() bool { return c.get("view", "[jobs.items.0.state,needs]").Raw == `["done",{}]` })
	assert.Equal(t, "the chain of its report", c.get("history", "chains.0.text").Str, "All is well.")
}

func TestANodeNeedsYouWhileItIsAway(t *testing.T) {
	r := harness.New(t)
	r.TakeNodes()
	node := r.Start().JoinNode("laptop").Start()
	c := operatorOf(t, r)
	assert.Equal(t, "the needs while it is online", c.get("view", "needs").Raw, "{}")
	node.Stop()
	r.AwaitNode("laptop", false)
	assert.Contains(t, c.get("view", `needs.items.#(kind=="node").text`).Str, "Node laptop: away since")
	assert.Contains(t, c.get("view", `needs.items.#(kind=="node").advice`).Str, "postern nodes revoke laptop")
}

func TestAStoryOfLongMessagesHasShortPages(t *testing.T) {
	r := harness.New(t).Start()
	const n = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 15) "
	r.Exec(n+`INSERT INTO messages SELECT i, 1, 'person', 1, 'you', '', ?, NULL, '1', 0, 0 FROM n`, strings.Repeat("a", 30_000))
	r.Exec(n + `INSERT INTO turns (id, chain, profile, channel, opens_thread, message, woken_by, merged, askers, state, detail,
		attempts, started, updated, reply, posted, drafted, activity, manner, direct, open)
		SELECT i, '1', 'bob', '{}', 0, i, '{}', 'null', 'null', 'silent', '', 1, 1, 9e12, '', 0, 0, 'null', '', 1, 0 FROM n`)
	c := operatorOf(t, r)
	assert.Equal(t, "the first page", c.get("chain/1", "[steps.#,next]").Raw, "[11,11]")
	assert.Equal(t, "the second page", c.get("chain/1?skip=11", "[steps.#,next]").Raw, "[4]")
	assert.Equal(t, "a message", c.get("chain/1", "steps.0.asked").Str, strings.Repeat("a", 20_000)+"…")
}
