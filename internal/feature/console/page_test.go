package console_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"postern/internal/app"
	"postern/internal/web/webtest"
)

func evaluate[T any](p webtest.Tab, expression string) T {
	p.T.Helper()
	value, err := chromedp.Run(p.Ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	must(p.T, err)
	return value
}

func TestAHandOffIsDrawnLiveWithItsBudgetAndReasons(t *testing.T) {
	g := start(t, team, "AGENT_HEAR_FAILURES=false") // The refused hand-off is to stay the newest message.
	p := g.open(t)
	p.See(".profile .name", "Bob", "Kimmy", "Stella")
	p.Find("#chains .empty")
	p.Find("#runs .empty")

	g.say("general", "@Stella ask Bob")
	p.See(".turn .state", "replied", "replied", "replied")
	p.See(".turn .who", "you → Stella", "Stella → Bob", "Bob → Stella")
	p.See(".chain :is(h3, .pill, .budget .small)", "@Stella ask Bob", "finished", "2 turns between agents")
	// Each arrow runs from the middle of one lane to the middle of another.
	arrows := evaluate[string](p, `[...document.querySelectorAll(".arrow")].map(arrow => {
		const under = x => [...document.querySelectorAll(".actors .avatar")].find(a => (r => Math.abs(r.x + r.width / 2 - x) < 2)(a.getBoundingClientRect()))?.title;
		const ends = (r => [under(r.left), under(r.right)])(arrow.getBoundingClientRect());
		return (arrow.matches(".back") ? ends.reverse() : ends).join(">");
	}).join(" ")`)
	if arrows != "you>Stella Stella>Bob Bob>Stella" {
		t.Errorf("the arrows run %s", arrows)
	}

	g.say("general", "@Stella ask Kimmy")
	p.See(".decision.bad", "Kimmy not woken: it hears no bots or agents (DISCORD_ALLOW_BOTS, from profiles/kimmy/.env)")
	p.See(".message:nth-child(2) .decision", "Stella woken: it was addressed", "Bob, Kimmy not woken: someone else was addressed")
}

func TestAHeldChainSaysWhyAndUnfolds(t *testing.T) {
	g := start(t, team, "LOOP_STALE_TURNS=0", "LOOP_MAX_TURNS=8")
	g.say("general", "@Stella ping")
	p := g.open(t)
	p.See(".chain :is(.pill, .alert code, .budget .small)", "held", "LOOP_MAX_TURNS", "8 turns between agents")
	p.See(".gap", "Show 4 earlier turns")
	p.Click(".gap button")
	p.See(".turn:is(:first-child, :nth-child(10)) .who", "you → Stella", "Stella → Bob")

	p.Click(".chain .halt")
	p.See(".chain .pill", "halted")
	p.See("#halts b", "Halted: #general")
	p.See(".gap")
}

func TestHaltAndResumeInEachScope(t *testing.T) {
	g := start(t, team)
	p := g.open(t)
	wantHalt := func(scope string) {
		t.Helper()
		if halts := g.status().Halts; len(halts) != 1 || halts[0].Scope != scope || halts[0].By != "the console" {
			t.Errorf("the halts are %+v, want one of the scope %s", halts, scope)
		}
	}

	g.say("general", "@Bob @Kimmy work")
	p.See(".profile .pill", "working", "working", "up")
	p.Click(`.profile [name="profile/bob"]`)
	p.See("#result", "Halted Bob; 1 turn stopped.")
	p.See(".profile .pill", "halted", "working", "up")
	wantHalt("profile")
	p.Click(".profile .resume")
	p.See("#halts li")

	p.Do(chromedp.SendKeys(chromedp.CSS("#channel"), "#r"))
	p.Click("#halt-channel button")
	p.See("#halts b", "Halted: #research")
	wantHalt("channel")
	p.Click("#halts .resume")
	p.See("#result", "Resumed #research. Nothing is replayed.")
	p.See("#halts li")

	p.Click("#halt-all")
	p.See("#gateway-state", "Halted")
	p.See(".turn .detail", "halted by the console", "halted by the console")
	wantHalt("all")
	p.Click("#halts .resume")
	p.See("#gateway-state", "Routing")
	p.See(".profile .pill", "up", "up", "up")
}

func TestASecondTapLandsOnTheSameButton(t *testing.T) {
	g := start(t, team)
	p := g.open(t)
	p.Do(chromedp.EmulateViewport(320, 900))
	p.Find(`[name="profile/kimmy"]`)
	// The clock stands, so that the second tap is soon after the first at any speed.
	at := evaluate[[]float64](p, `(() => {
		const [now, realFetch] = [Date.now(), fetch];
		Date.now = () => now;
		window.polls = 0;
		window.fetch = (...args) => (polls++, realFetch(...args));
		const { x, y } = document.querySelector('[name="profile/kimmy"]').getBoundingClientRect();
		return [x + 10, y + 10];
	})()`)
	for range 2 {
		evaluate[bool](p, `document.getElementById("result").textContent = "", true`)
		p.Do(chromedp.MouseClickXY(at[0], at[1]))
		p.See("#result", "Halted Kimmy; 0 turns stopped.")
		p.Await(fmt.Sprint("polls > ", evaluate[int](p, "polls")+2), "String(polls)")
	}
}

func TestATapIsRefusedIfAnotherButtonHasJustMovedUnderIt(t *testing.T) {
	g := start(t, team)
	p := g.open(t)
	p.Do(chromedp.EmulateViewport(320, 900))
	// Time does not pass, so that the tap is soon after the change at any speed.
	const aim = `(() => {
		performance.now = () => 1e12;
		const { x, y } = document.querySelector('[name="profile/kimmy"]').getBoundingClientRect();
		return [x + 10, y + 10];
	})()`
	at := evaluate[[]float64](p, aim)
	// The new line is as high as a profile's row, and so puts Bob where Kimmy was.
	evaluate[bool](p, `(() => {
		const height = document.querySelector(".profile:nth-child(2)").offsetHeight + document.getElementById("no-needs").offsetHeight;
		return document.styleSheets[0].insertRule("#halts li { box-sizing: border-box; margin: 0 !important; height: " + height + "px }") === 0;
	})()`)
	g.say("research", "HALT")
	p.Find("#halts li")
	p.Await(fmt.Sprintf(`document.elementFromPoint(%f, %f).name === "profile/bob"`, at[0], at[1]), `"Bob is elsewhere"`)
	p.Do(chromedp.MouseClickXY(at[0], at[1]))
	p.See("#result", "The page changed as you pressed, so nothing was done. Press again.")
	if halts := g.status().Halts; len(halts) != 1 {
		t.Errorf("the halts are %+v, want only that of the channel", halts)
	}
}

func TestAHeldChainThatIsNotDrawnIsMentioned(t *testing.T) {
	g := start(t, team, "LOOP_MAX_TURNS=1")
	c := g.operator()
	for i := range 9 {
		g.discord.Post(g.discord.User("you"), g.discord.AddChannel(g.discord.Guild(), fmt.Sprint("room", i)), "@Stella ping")
		g.until("the hold", func() bool { return c.get("view", "needs.items.#").Int() == int64(i+1) })
	}
	p := g.open(t)
	p.See("#need-count", "9")
	p.See("#chains .more", "Also held, and listed under Needs you: 1 more.")
}

func TestAStoryShowsAllOfAReplyThatWasSplit(t *testing.T) {
	reply := strings.Repeat("Many words. ", 400) + "The end."
	g := start(t, map[string]string{"profiles/bob/.env": "", "profiles/bob/script.txt": reply})
	asked := g.say("general", "@Bob report")
	p := g.open(t)
	p.See(".turn .state", "replied")
	evaluate[string](p, `location.hash = "story?id=`+asked.ID+`"`)
	p.See(".said button", "Show all 4,808 characters")
	tabTo(p, ".said button", "", kb.Enter)
	p.See(".said:focus", reply)
}

func TestRunsAndJobsAreListed(t *testing.T) {
	g := start(t, map[string]string{
		"profiles/bob/.env": "", "profiles/bob/script.txt": "All is well.",
		"profiles/bob/jobs/broken.md":  "---\nschedule: whenever\n---\nCheck.",
		"profiles/bob/jobs/check.md":   "---\nschedule: 0 7 29 2 *\ndeliver: [discord:general]\n---\nCheck.",
		"profiles/bob/jobs/lost.md":    "---\nschedule: manual\ndeliver: [discord:nowhere]\n---\nCheck.",
		"profiles/bob/jobs/shaky.md":   "---\nschedule: manual\nscript: fail.sh\ndeliver: [discord:general]\n---\nCheck.",
		"profiles/bob/scripts/fail.sh": "#!/bin/sh\nexit 6",
	})
	must(t, os.Chmod(filepath.Join(g.options.Home, "profiles/bob/scripts/fail.sh"), 0o700))
	p := g.open(t)
	p.See("#jobs .name", "bob/broken", "bob/check", "bob/lost", "bob/shaky")
	p.See("#jobs .pill", "off", "on", "on", "on")
	p.Find("#jobs .facts span time")
	g.runJob("bob/check")
	g.runJob("bob/lost")
	g.runJob("bob/shaky")
	p.See("#jobs .name", "bob/broken", "bob/lost", "bob/shaky", "bob/check")
	p.See("#jobs .pill", "off", "failed", "warning", "done")
	p.Await(`/broken.md[^]*nowhere[^]*6/.test([...document.querySelectorAll("#jobs .fault")].map(e => e.textContent))`, `document.getElementById("jobs").innerText`)

	g.write("profiles/pipeline/.env", "AGENT_ADAPTER=pipeline\nPIPELINE_COMMAND=false\nPIPELINE_REPOS=octo/site\nPIPELINE_POLL=off")
	p.See(".profile .name", "Bob", "Pipeline")
	g.say("general", "@Pipeline run octo/site mend <b>this</b>")
	p.See("#runs :is(.name, .pill, .excerpt, .facts bdi)", "Run 1", "failed", "mend <b>this</b>", "octo/site", "you")
	p.Await(`[...document.querySelectorAll(".turn.bad .detail")].some(e => e.textContent.startsWith("Run 1: "))`, `document.getElementById("chains").innerText`)
}

func TestALongListUnfoldsAndAHangShowsAtOnce(t *testing.T) {
	files := maps.Clone(team)
	for i := range 32 {
		files[fmt.Sprintf("profiles/bob/jobs/check%d.md", i)] = "---\nschedule: 30 15 29 2 *\ndeliver: [discord:general]\n---\nCheck."
	}
	g := start(t, files, "LOOP_STALE_TURNS=0", "LOOP_MAX_TURNS_PER_HOUR=2")
	g.say("general", "@Stella ping")
	p := g.open(t)
	p.See(".chain .alert", "Held after 4 turns. Bob has used its hourly budget (LOOP_MAX_TURNS_PER_HOUR). Continue is under Needs you.")
	p.See("#jobs .unfold", "Show 22 more")
	p.Click("#jobs .unfold")
	p.Find("#jobs li:nth-child(32)")

	evaluate[bool](p, `window.fetch = () => new Promise(() => {}), true`)
	p.Click("#halt-all")
	p.See("#result", "Halting…")
	p.See("#gateway-state", "No contact")
}

func TestTextStaysTextAndFitsAPhone(t *testing.T) {
	const markup = `<img src=x onerror="throw 1"><b>hi</b>`
	g := start(t, map[string]string{
		"profiles/stella/script.txt": markup, "profiles/stella/.env": "AGENT_NAME='<i>Stella</i>'\nAGENT_ALIASES=star",
		"profiles/bob/.env": "DISCORD_ALLOW_BOTS=<u>" + strings.Repeat("w", 80),
	})
	text := "@star " + markup + strings.Repeat("w", 150)
	g.discord.Post(g.discord.User("you"), g.discord.AddChannel(g.discord.Guild(), "<s>"+strings.Repeat("w", 90)), text)
	p := g.open(t)
	p.Do(chromedp.EmulateViewport(320, 640))
	p.See(".excerpt", text, markup, text)
	p.See(".who .name", "<i>Stella</i>")
	p.See(".profile .pill", "up", "down")
	p.See(":is(#problems li, .need .pill)", "down") // The file's fault is shown once.
	p.See("main :is(img, i, s, u, b)")
	p.InEachFont(func(font string) {
		p.WantFit(font, "html")
		if !evaluate[bool](p, `scrollTo(0, 1e6), document.elementFromPoint(280, 28).id === "halt-all"`) {
			t.Errorf("in %s, HALT is out of reach at the end of the page", font)
		}
	})

	p.Click("#halt-all")
	p.Find("#halts .resume")
	p.InEachFont(func(font string) { p.WantFit(font, "html") })
}

func TestASpentLinkOpensOnlyWhereItWasSpent(t *testing.T) {
	g := start(t, nil)
	link := g.link("")
	enter(t, link)
	p := enter(t, link)
	p.Find("#agents .empty")
	p.Click("#sign-out")
	p.Find("main > code")

	p = webtest.Visit(t, link)
	p.See("#problem", "This link has been used, has expired, or was not copied whole.\n")
	p.Do(chromedp.EmulateViewport(320, 640))
	p.InEachFont(func(font string) { p.WantFit(font, "html") })
	p.WantAccessible()
}

func TestItWorksUnderAProxysPrefixAndSaysWhenContactIsLost(t *testing.T) {
	g := start(t, team)
	proxy := httptest.NewServer(http.StripPrefix("/postern", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if link, err := app.ConsoleLink(r.In.Context(), g.options, "", false); err == nil {
				to, _ := url.Parse(link.URL)
				r.Out.URL.Scheme, r.Out.URL.Host = to.Scheme, to.Host
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}))
	t.Cleanup(proxy.Close)
	p := enter(t, g.link(proxy.URL+"/postern"))
	p.Click("#halt-all")
	p.See("#gateway-state", "Halted")

	g.stop()
	p.See("#gateway-state", "No contact")
	p.Await(`getComputedStyle(document.querySelector("main")).filter === "grayscale(1)"`, `"live colours"`)
	p.Click("#halts .resume")
	p.See("#result.failed", "The resume is not confirmed: The request failed with status 502.")

	g.serve(app.Run)
	p.See("#gateway-state", "Halted") // The sign-in has lasted.
}

func TestAHiddenPageAsksForNothing(t *testing.T) {
	p := enter(t, start(t, team).link(""))
	// With timers that do not wait, a page that polled would do so many times.
	counts := evaluate[[]int](p, `(async () => {
		const [realFetch, realTimeout] = [fetch, setTimeout];
		let requests = 0, hidden = true;
		window.fetch = (...args) => (requests++, realFetch(...args));
		window.setTimeout = (fn) => realTimeout(fn);
		Object.defineProperty(document, "hidden", {get: () => hidden});
		const after = async () => {
			dispatchEvent(new Event("visibilitychange"));
			for (let i = 0; i < 10; i++) await realFetch("login");
			return requests;
		};
		return [await after(), (hidden = false, await after())];
	})()`)
	if counts[0] != 0 || counts[1] == 0 {
		t.Errorf("it made %d requests while hidden and %d when shown again", counts[0], counts[1])
	}
}

func TestTheSandboxHasAConsole(t *testing.T) {
	g := &gateway{t: t, options: newHome(t)}
	g.write("profiles/bob/.env", "AGENT_ADAPTER=script")
	g.write("profiles/bob/script.txt", "Hello.")
	g.write("profiles/bob/jobs/check.md", "---\nschedule: 0 7 29 2 *\ndeliver: [discord:general]\n---\nCheck.")
	g.write("profiles/otto/.env", "AGENT_ADAPTER=exec\nAGENT_COMMAND=no-such-program")
	g.serve(func(ctx context.Context, o app.Options) error { return app.Sandbox(ctx, o, "127.0.0.1:0", io.Discard) })
	p := g.open(t)
	p.See("#kind", "sandbox")
	p.See("#jobs .facts bdi", "0 7 29 2 *", "the sandbox runs it only when asked")
	p.See(".need :is(.advice code, a)", fmt.Sprintf("postern doctor --home %q", g.options.Home), "Read its chains")
	p.Do(chromedp.EmulateViewport(320, 640))
	p.Await(`document.elementFromPoint(30, 28).id === "kind"`, `"the word sandbox is out of sight"`)
	p.Click("#halt-all")
	p.See("#result", "In the sandbox only: Halted everything; 0 turns stopped.")
}
