// Package webtest drives pages in headless Chromium.
package webtest

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Patience is how long a tab lives. It is only ever spent in full by a failure.
const Patience = time.Minute

// browser is the Chromium that a package's tests share, or nil if none is installed.
var browser context.Context

// Main starts Chromium, if it is installed, and runs the tests.
func Main(m *testing.M) { WithBrowser(func() { m.Run() }) }

// WithBrowser is like Main, for a package that has more to prepare before it runs its tests.
func WithBrowser(runTests func()) {
	if path, err := exec.LookPath("chromium"); err == nil {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1280, 800))
		allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
		browser, _ = chromedp.NewContext(allocator)
		if err := chromedp.Do(browser); err != nil {
			log.Fatal("start chromium: ", err)
		}
		defer stop()
	}
	runTests()
}

// A Tab is an open page. A method that cannot do its job fails the test.
type Tab struct {
	T   *testing.T
	Ctx context.Context
}

// Visit opens a tab until the test ends. An uncaught exception fails the test.
func Visit(t *testing.T, url string) Tab {
	t.Helper()
	if browser == nil && os.Getenv("CI") != "" {
		t.Fatal("chromium is not on PATH")
	} else if browser == nil {
		t.Skip("install chromium to test the page")
	}
	ctx, closeTab := chromedp.NewContext(browser)
	ctx, cancel := context.WithTimeout(ctx, Patience)
	p := Tab{t, ctx}
	p.Do()
	console, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range console {
			if err == nil && message.Type == chromedp.ConsoleException {
				t.Error("uncaught:", message.Text)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); cancel(); <-drained })
	p.Do(chromedp.Navigate(url))
	return p
}

// Do takes steps in order.
func (p Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.T.Helper()
	if err := chromedp.Do(p.Ctx, steps...); err != nil {
		p.T.Fatal(err)
	}
}

// Find waits until an element is visible. Unlike See, it outlasts a navigation.
func (p Tab) Find(selector string) { p.T.Helper(); p.Do(chromedp.WaitVisible(chromedp.CSS(selector))) }

// Click waits for an element and clicks it.
func (p Tab) Click(selector string) { p.T.Helper(); p.Do(chromedp.Click(chromedp.CSS(selector))) }

// See waits until the elements that match hold exactly these texts.
func (p Tab) See(selector string, want ...string) {
	p.T.Helper()
	texts := fmt.Sprintf(`JSON.stringify([...document.querySelectorAll(%q)].map(e => e.matches("textarea") ? e.value : e.textContent))`, selector)
	wanted, _ := json.Marshal(append([]string{}, want...))
	p.Await(fmt.Sprintf("%s === JSON.stringify(%s)", texts, wanted), texts)
}

// Await waits until an expression is true, and otherwise reports what another gives.
func (p Tab) Await(condition, evidence string) {
	p.T.Helper()
	if _, err := chromedp.Run(p.Ctx, chromedp.Poll[bool](condition, chromedp.WithPollingTimeout(Patience/2))); err != nil {
		got, _ := chromedp.Run(p.Ctx, chromedp.Evaluate[string](evidence))
		p.T.Fatalf("want %s\ngot %s\n%v", condition, got, err)
	}
}
