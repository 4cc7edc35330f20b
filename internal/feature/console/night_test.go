package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"postern/internal/feature/console"
	"postern/internal/harness"
	"postern/internal/web/webtest"
)

// spendNight leaves one need of each kind that has a button: Bob asks for permission, Kimmy has
// a question, Stella's limit holds a chain, and Otto has failed before a turn of unknown cost.
func spendNight(t *testing.T) *harness.Rig {
	r := harness.New(t)
	r.AddACP("bob")
	r.Set("kimmy", "AGENT_ADAPTER=script", "AGENT_TOOLS=all")
	r.Write("profiles/kimmy/script.txt", `when plan => [call ask_person {"question": "Ship on <b>Friday</b>?", "options": ["Yes", "No"]}] I have asked.`+"\nNoted.")
	r.Add("stella", harness.DollarPrice, "AGENT_MAX_COST_PER_DAY=2")
	r.Agents.Answer("stella", harness.Reporting(`{"prompt_tokens": 2000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 500}}`, harness.Say("42 orders.")))
	r.Add("otto")
	r.Agents.Answer("otto", harness.Refuse(http.StatusBadRequest))
	r.Start()
	exchange := func(text, author, answer string) {
		r.Say(text)
		r.Hear(author, r.General, answer)
	}
	exchange("@Otto hello", "Postern", "400")
	r.Agents.Answer("otto", harness.Using(1000, func(harness.Turn) string { return "Hello." }))
	exchange("@Otto again", "Otto", "Hello.")
	exchange("@Stella count the ÄPFEL", "Stella", "42 orders.")
	exchange("@Stella count again", "Postern", "Held")
	exchange("@Kimmy plan", "Kimmy", "I have asked.")
	exchange("@Bob ask", "Postern", "asks for permission")
	return r
}

func openConsole(t *testing.T, r *harness.Rig) webtest.Tab {
	t.Helper()
	return enter(t, harness.Call(r, console.AskLink, "").URL)
}

// tabTo presses Tab until an element with a text has the focus, and then types keys.
func tabTo(p webtest.Tab, selector, text, keys string) {
	p.T.Helper()
	arrived := fmt.Sprintf(`document.activeElement.matches(%q) && document.activeElement.textContent.includes(%q)`, selector, text)
	for presses := 0; !evaluate[bool](p, arrived); presses++ {
		if presses == 100 {
			p.T.Fatalf("Tab does not reach %s %q", selector, text)
		}
		p.Do(chromedp.KeyEvent(kb.Tab))
	}
	p.Do(chromedp.KeyEvent(keys))
}

func TestTheMorningAfterByKeyboardAlone(t *testing.T) {
	r := spendNight(t)
	p := openConsole(t, r)
	p.See(".need .pill", "approval", "question", "limit", "held", "failure")
	p.See(".need:nth-child(2) :is(.quote, button)", "Ship on <b>Friday</b>?", "Yes", "No", "Answer")
	p.See(".need:nth-child(4) .quote", "The agent is at a limit on spending.")
	p.See(".chain:has(h3[title='@Kimmy plan']) .pill", "asking")
	p.See(".message .excerpt[title*=Friday]", "❓ @you Ship on <b>Friday</b>?")

	tabTo(p, ".need button", "Never", kb.Enter)
	r.Hear("Bob", r.General, "I was told never.")
	r.Hear("Postern", r.General, "**Never**, by the console")
	tabTo(p, ".need textarea", "", "Monday"+kb.Tab+kb.Enter)
	r.Hear("Kimmy", r.General, "Noted.")
	tabTo(p, ".need button", "Continue", kb.Enter)
	r.Hear("Postern", r.General, "Continuing.")
	p.See(".need .pill", "limit", "failure") // The continued turn has spent the renewal.
	tabTo(p, ".need button", "Dismiss", kb.Enter)
	p.See(".need .pill", "limit")

	tabTo(p, "#views a", "History", kb.Enter)
	p.Find("#history .entry")
	tabTo(p, "[name=text]", "", "friday"+kb.Enter)
	p.See("#history .entry h3", "@Kimmy plan")
	tabTo(p, ".entry a", "", kb.Enter)
	p.See(".step code", "ask_person")
	p.See(".step:last-child :is(h4, .said)", "the console → Kimmy", "Noted.")

	tabTo(p, "#views a", "Spending", kb.Enter)
	p.See(".figures > :first-child dd", "at least $4.00")
	p.See(".part > .padded > .scrolls tbody :is(th, td:nth-child(2))", "Stella", "$4.00", "Otto", "unknown", "Bob", "unknown")
	p.Find(".column .unknown")
	tabTo(p, "#spending [name=agent]", "", "S")
	p.See("figcaption > span", "Stella", "Today's limit: $2")
}

func TestEveryViewPassesAxeAndFitsAPhone(t *testing.T) {
	p := openConsole(t, spendNight(t))
	p.Do(chromedp.EmulateViewport(320, 640))
	for _, view := range []struct{ link, shown string }{
		{`[href="#now"]`, ".need"}, {`[href="#history"]`, "#history .entry"}, {"#history .entry:nth-child(2) a", ".step"}, {`[href="#spending"]`, ".chart"},
	} {
		p.Click(view.link)
		p.Find(view.shown)
		if shown := evaluate[bool](p, `document.querySelector(".profile").checkVisibility()`); shown != (view.shown == ".need") {
			t.Errorf("beside %s, the profiles show: %t", view.shown, shown)
		}
		evaluate[int](p, `[...document.querySelectorAll("details")].map(d => d.open = true).length`)
		p.InEachFont(func(font string) { p.WantFit(font+" at "+view.shown, "html") })
		p.WantAccessible()
	}
}
