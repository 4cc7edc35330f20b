package page_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"postern/internal/sandbox"
)

func TestAPersonSendsCompletesRepliesAndEdits(t *testing.T) {
	p := open(t)
	stella := sandbox.RoleMention(p.Role("Stella"))
	p.Click("#welcome .hint")
	p.send("")
	first := p.stored(p.general, stella+" hello")
	p.See("#messages .mention", "@Stella")

	p.write("@st")
	p.See("#completions b", "@Stella")
	p.send("\tand `@Stella`")
	p.stored(p.general, stella+" and `@Stella`")

	p.choose(first.ID, "Edit")
	p.send(" again")
	p.See("#messages .markdown", "@Stella hello again", "@Stella and @Stella")

	p.Do(chromedp.SendKeys(chromedp.CSS("#person"), "g"))
	p.See("#connection", "")
	p.See("#messages .author", "you", "you")
	p.choose(first.ID, "Reply")
	p.send("me too")
	if m := p.stored(p.general, "me too"); m.Author != "guest" || m.ReplyTo != first.ID {
		t.Errorf("got %+v, want guest's reply to the first message", m)
	}
}

func TestARefusedMessageStaysInTheComposer(t *testing.T) {
	p := open(t)
	p.send("/nothing here")
	p.See("#problem span", `Could not run /nothing: there is no such command. To send it as text, write \/nothing.`)
	p.See("#text", "/nothing here")
	p.Do(chromedp.Reload())
	p.See("#text", "/nothing here")
	p.wantFocus("text")
}

func TestEditsAndDeletionsShow(t *testing.T) {
	p := open(t)
	m := p.Post(p.Bot(), p.general, "draft")
	p.See("#messages .markdown", "draft")
	p.Edit(m.ID, "final")
	p.See("#messages .body > :is(.markdown, .small)", "final", "(edited)")

	p.choose(m.ID, "Reply")
	p.send("thanks")
	reply := p.stored(p.general, "thanks")
	p.See(".reply", "Postern final")
	p.Delete(m.ID)
	p.See("#messages .markdown", "thanks")
	p.See(".reply", "The original message was deleted")

	p.choose(reply.ID, "Delete")
	p.See("#messages .message")
}

func TestAnAttachedFileIsSentAndCanBeDownloaded(t *testing.T) {
	p := open(t)
	path := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(path, []byte("42 orders"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{path}))
	p.See(".chip .label", "notes.txt")
	p.send("")
	p.See(".attachment span", "notes.txt", "9 B")
	p.See(".chip")

	p.Click(".preview summary")
	p.See(".preview pre", "42 orders")

	download := `fetch(document.querySelector(".attachment").href).then(r => r.text())`
	if got, err := chromedp.Run(p.Ctx, chromedp.Poll[string](download)); got != "42 orders" {
		t.Errorf("the link gives %q (%v), want the file", got, err)
	}

	if err := os.Truncate(path, 11_000_000); err != nil {
		t.Fatal(err)
	}
	p.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{path}))
	p.See(".chip .label", "notes.txt")
	p.send("")
	p.See("#problem span", "Could not send the message: notes.txt is over Discord's limit of 10 MiB for a file.")
}

func TestPersonasKeepTheirNamesAndEndTheBotsTyping(t *testing.T) {
	p := open(t)
	var hook struct{ ID, Token string }
	if err := json.Unmarshal(p.asBot("POST", "/channels/"+p.general+"/webhooks", `{"name":"Postern"}`), &hook); err != nil {
		t.Fatal(err)
	}
	p.asBot("POST", "/channels/"+p.general+"/typing", "")
	p.See("#typing", "Postern is typing…")
	for _, name := range []string{"Stella", "Bob", "Bob"} {
		p.asBot("POST", "/webhooks/"+hook.ID+"/"+hook.Token, fmt.Sprintf(`{"content":"hello","username":%q}`, name))
	}
	p.See(".message:not(.continued) .author", "Stella", "Bob")
	p.See("#profiles .tag", "scripted", "idle")

	// Waiting would prove nothing, since typing also ends by itself.
	if got, err := chromedp.Run(p.Ctx, chromedp.Evaluate[string](`document.getElementById("typing").textContent`)); got != "" || err != nil {
		t.Errorf("after the reply the page says %q (%v)", got, err)
	}
}

func TestReactionsAreCountedAndToggled(t *testing.T) {
	p := open(t)
	m := p.Post(p.Bot(), p.general, "hello")
	p.React(p.Bot(), m.ID, "👀")
	p.See(".reaction", "👀 1")
	p.Click(".reaction")
	p.See(".reaction", "👀 2")
	p.choose(m.ID, "👍")
	p.See(`.reaction[aria-pressed="true"]`, "👀 2", "👍 1")
	p.Click(".reaction:last-child")
	p.See(".reaction", "👀 2")
}

func TestThreadsAndForumPostsOpen(t *testing.T) {
	p := open(t)
	m := p.Post(p.Bot(), p.general, "topic")
	p.choose(m.ID, "Start a thread")
	p.Do(chromedp.SendKeys(chromedp.CSS("#thread-name"), "Aside\r"))
	p.See("#title", "Aside")
	p.send("inside")
	p.stored(m.ID, "inside")
	p.See("#messages .markdown", "topic", "inside")

	p.Post(p.Bot(), p.general, "meanwhile")
	p.See("#channels .unread .label", "general")

	p.Click(`#channels a[href="#` + p.Channel("ideas") + `"]`)
	p.See("#new-thread", "New post")
	p.Click("#new-thread")
	p.Do(chromedp.SendKeys(chromedp.CSS("#thread-name"), "Idea\tfirst"))
	p.Click("#thread-create")
	p.See("#messages .markdown", "first")
	p.stored(p.Channel("Idea"), "first")

	p.Click("#new-channel")
	p.Do(chromedp.SendKeys(chromedp.CSS("#thread-name"), "#Night Shift\r"))
	p.See("#title", "#night-shift")
	p.wantFocus("text")
}

// answerer logs the bot in. The function that it returns answers the next
// interaction, whose data must hold a text.
func (p tab) answerer() func(wantInData, callback string) {
	ws, _, err := websocket.Dial(p.Ctx, p.URL()+"/gateway", nil) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() { _ = ws.CloseNow() })
	identify := fmt.Appendf(nil, `{"op":2,"d":{"token":%q,"intents":0,"properties":{}}}`, p.Token())
	if err := ws.Write(p.Ctx, websocket.MessageText, identify); err != nil {
		p.T.Fatal(err)
	}
	if err := p.Wait(p.Ctx, func() bool { return p.Counters().Connected == 1 }); err != nil {
		p.T.Fatal(err)
	}
	return func(wantInData, callback string) {
		p.T.Helper()
		var f struct {
			T string
			D struct {
				ID, Token string
				Data      json.RawMessage
			}
		}
		for f.T != "INTERACTION_CREATE" {
			if err := wsjson.Read(p.Ctx, ws, &f); err != nil {
				p.T.Fatal(err)
			}
		}
		if !strings.Contains(string(f.D.Data), wantInData) {
			p.T.Errorf("got %s, want it to hold %s", f.D.Data, wantInData)
		}
		p.asBot("POST", "/interactions/"+f.D.ID+"/"+f.D.Token+"/callback", callback)
	}
}

func TestSlashCommandsAndButtonsReachTheBot(t *testing.T) {
	p := open(t)
	answer := p.answerer()
	p.asBot("PUT", "/applications/"+p.Bot().ID+"/commands",
		`[{"name":"halt","description":"Stop","options":[{"type":3,"name":"scope","description":"What"},{"type":3,"name":"why","description":"Why"}]}]`)
	p.write("/h")
	p.See("#completions b", "/halt")
	for range 30 {
		p.Post(p.Bot(), p.general, "earlier\nlines")
	}
	p.read(30, "earlier")
	p.send("\tall of them why: too loud")
	p.See("#text", "")
	p.Do(chromedp.ScrollIntoView(chromedp.CSS("#messages .message:first-child")))
	answer(`{"name":"scope","type":3,"value":"all of them"},{"name":"why","type":3,"value":"too loud"}`, `{"type":4,"data":{"content":"Halted","flags":64,
		"components":[{"type":1,"components":[{"type":2,"style":1,"label":"Resume","custom_id":"go"}]}]}}`)
	p.See(".ephemeral .markdown", "Halted")
	p.Await(`document.querySelector(".ephemeral").getBoundingClientRect().bottom < innerHeight`, `"the answer is out of view"`)

	p.Click(".buttons button")
	answer(`"custom_id":"go"`, `{"type":7,"data":{"content":"Resumed","components":[]}}`)
	p.See(".ephemeral .markdown", "Resumed")
	p.See(".buttons button")
	p.wantFocus("text")
}

func TestTheAnswerToAButtonQuotesItsMessage(t *testing.T) {
	p := open(t)
	answer := p.answerer()
	p.asBot("POST", "/channels/"+p.general+"/messages",
		`{"content":"Ready?","components":[{"type":1,"components":[{"type":2,"style":1,"label":"Go","custom_id":"go"}]}]}`)
	p.Click(".buttons button")
	answer(`"custom_id":"go"`, `{"type":4,"data":{"content":"Going","flags":64}}`)
	p.See(".ephemeral .reply", "Postern Ready?")
}

func TestMarkdownIsRendered(t *testing.T) {
	p := open(t)
	for _, tt := range []struct{ text, selector, want string }{
		{"**bold _both_**", "strong em", "both"},
		{"__under__ ~~gone~~", "u + s", "gone"},
		{"2 * 3 * 4 and snake_case_name", ".lines:not(:has(*))", "2 * 3 * 4 and snake_case_name"},
		{`\*plain\*`, ".lines:not(:has(*))", "*plain*"},
		{"`**code**`", "code", "**code**"},
		{"```go\n# x\n> y\n```", "pre code", "# x\n> y\n"},
		{"# Title", "h3", "Title"},
		{"-# aside", ".subtext", "aside"},
		{"> quoted\nnot", "blockquote", "quoted"},
		{"- a\n  1. b", "ul ol li", "b"},
		{"||secret||", ".spoiler", "secret"},
		{"[docs](https://example.test/a)", `a[href="https://example.test/a"]`, "docs"},
		{"see https://example.test/a_(b).", "a", "https://example.test/a_(b)"},
		{"<#" + p.Channel("research") + ">", "a.mention", "#research"},
	} {
		p.See("#message-"+p.Post(p.Bot(), p.general, tt.text).ID+" .markdown "+tt.selector, tt.want)
	}
}

func TestTextStaysText(t *testing.T) {
	p := open(t)
	const markup = `<img src=x onerror=alert(1)>`
	for _, text := range []string{
		markup, "<script>alert(1)</script>", "&lt;b&gt;",
		"[click](javascript:alert(1))", "[click](<JavaScript:alert(1)>)", "<javascript:alert(1)>", "[click](data:text/html,x)",
	} {
		p.See("#message-"+p.Post(p.Bot(), p.general, text).ID+" .markdown .lines:not(:has(*))", text)
	}
	m := p.Post(p.AddWebhook(p.general, markup), p.general, sandbox.RoleMention(p.AddRole(p.Guild(), markup)), sandbox.WithFile("<b>.html", []byte(markup)))
	p.StartThread(p.Bot(), m.ID, markup)
	p.See("#message-"+m.ID+" :is(.author, .mention, .filename, .thread)", markup, "@"+markup, "<b>.html", "↳ "+markup)
	p.See("#profiles p", "<b>Leads</b>")
	p.See("main :is(img, script), #channels img")
}

func TestAPhoneHasNoSidewaysScrollAndADrawer(t *testing.T) {
	p := open(t)
	p.Do(chromedp.EmulateViewport(320, 640))
	p.InEachFont(func(font string) { p.WantFit(font, "#scroller") })
	long := strings.Repeat("x", 300)
	p.Post(p.Bot(), p.general, long)
	p.See("#messages .markdown", long)
	p.InEachFont(func(font string) { p.WantFit(font, "html, body, header, #scroller, #composer") })
	p.Click("#show-sidebar")
	p.InEachFont(func(font string) { p.WantFit(font, "#sidebar") })
	p.Click(`#channels a[href="#` + p.Channel("research") + `"]`)
	p.See("#title", "#research")
	p.See("#sidebar.open")

	m := p.Post(p.Bot(), p.Channel("research"), "topic")
	p.StartThread(p.Bot(), m.ID, long[:100])
	p.Click("a.thread")
	p.See("#topic a", "in #research")
	p.Await(`document.getElementById("topic").clientWidth > 60`, `"the link to the parent has no room"`)
}
