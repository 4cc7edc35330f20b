package page_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"postern/internal/sandbox"
	"postern/internal/sandbox/page"
	"postern/internal/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

// tab is the page, open on a sandbox of its own.
type tab struct {
	*sandbox.Server
	webtest.Tab
	general string
}

// open shows the page on a sandbox with no gateway, where the test plays the bot.
func open(t *testing.T) tab {
	t.Helper()
	server, err := sandbox.Start(sandbox.Options{InteractionDeadline: webtest.Patience, Page: page.Handler(page.Options{
		Hints: []page.Hint{{Text: "@Stella hello", Purpose: "a turn"}},
		Status: func(context.Context) page.Status {
			return page.Status{Profiles: []page.Profile{{Name: "Stella", Description: "<b>Leads</b>", Adapter: "script", State: "idle"}}}
		},
	})})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	server.AddRole(server.Guild(), "Stella")
	p := visit(t, server.URL())
	p.Server, p.general = server, server.Channel("general")
	return p
}

// visit shows #general to the person "you".
func visit(t *testing.T, url string) tab {
	t.Helper()
	p := tab{Tab: webtest.Visit(t, url)}
	p.See("#welcome:not([hidden]) h2", "Welcome to #general")
	return p
}

// write types into the composer.
func (p tab) write(keys string) { p.T.Helper(); p.Do(chromedp.SendKeys(chromedp.CSS("#text"), keys)) }

// send types into the composer and presses Enter. SendKeys would add a line
// break even when the page has cancelled the key, which no keyboard does.
func (p tab) send(keys string) {
	p.T.Helper()
	p.write(keys)
	enter := input.DispatchKeyEventParams{Type: kb.KeyDown, Key: "Enter", Text: "\r"}
	if _, err := chromedp.Call(p.Ctx, input.DispatchKeyEvent, enter); err != nil {
		p.T.Fatal(err)
	}
}

// choose picks an item from the menu of a message.
func (p tab) choose(messageID, item string) {
	p.T.Helper()
	p.Click("#message-" + messageID + " .more")
	p.Do(chromedp.Click(chromedp.Search(`//*[@id="menu"]//button[.="` + item + `"]`)))
}

// read waits until so many messages hold a text.
func (p tab) read(times int, text string) {
	p.T.Helper()
	const texts = `[...document.querySelectorAll("#messages .markdown")].map(e => e.textContent)`
	p.Await(fmt.Sprintf("%s.filter(t => t.includes(%q)).length === %d", texts, text, times), texts+`.join("\n")`)
}

// wantFocus waits until the element with that id has the focus.
func (p tab) wantFocus(id string) {
	p.T.Helper()
	p.Await(fmt.Sprintf("document.activeElement.id === %q", id), "document.activeElement.outerHTML")
}

// stored waits until the sandbox's latest message in a channel has this text.
func (p tab) stored(channelID, content string) (last sandbox.Message) {
	p.T.Helper()
	err := p.Wait(p.Ctx, func() bool {
		for _, m := range p.Messages(channelID) {
			last = m
		}
		return last.Content == content
	})
	if err != nil {
		p.T.Fatalf("the latest message is %q, want %q: %v", last.Content, content, err)
	}
	return last
}

// asBot makes a request of the sandbox's API, and returns the response.
func (p tab) asBot(method, path, body string) []byte {
	p.T.Helper()
	r, _ := http.NewRequestWithContext(p.Ctx, method, p.APIURL()+path, strings.NewReader(body))
	r.Header = http.Header{"Authorization": {"Bot " + p.Token()}, "User-Agent": {"DiscordBot (test, 1)"}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		p.T.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= http.StatusBadRequest {
		p.T.Fatalf("%s %s: %s %s (%v)", method, path, resp.Status, answer, err)
	}
	return answer
}
