package page_test

import (
	"context"
	"errors"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"postern/internal/sandbox/page"
	"postern/internal/web/webtest"
)

// A fakeDesk has one mail, and a job that runs until ended is set and is refused after that.
type fakeDesk struct {
	ended atomic.Bool
	runs  atomic.Int32
}

func (*fakeDesk) Mail() []page.Letter { return []page.Letter{{Subject: "Prices", Text: "Coffee"}} }

func (d *fakeDesk) Jobs(context.Context) ([]page.Job, []string, error) {
	job := page.Job{Name: "check", State: "running", Running: true}
	if d.ended.Load() {
		job = page.Job{Name: "check", Schedule: "daily", State: "warning", Detail: "exit status 6", Next: time.Date(2030, 1, 1, 15, 30, 0, 0, time.UTC)}
	}
	return []page.Job{job}, nil, nil
}

func (d *fakeDesk) Run(context.Context, string) error {
	d.runs.Add(1)
	return errors.New("Bob is halted")
}

func TestTheDeskKeepsWhatIsOpenAndSendsNoRunTwice(t *testing.T) {
	var desk fakeDesk
	server := httptest.NewServer(page.Handler(page.Options{Desk: &desk}))
	t.Cleanup(server.Close)
	p := webtest.Visit(t, server.URL+"/mail")
	p.Click("summary")
	desk.ended.Store(true)
	p.See(".job p", "daily · warning", "Outside the sandbox it would run on Tuesday 1 January at 15:30 (UTC+00:00).", "exit status 6")
	p.See("details[open] pre", "Coffee")

	p.Click(".job button")
	p.Find("[role=alert]")
	p.See("[role=alert]", "Bob is halted")
	p.Do(chromedp.Reload())
	p.See("[role=alert]")
	if runs := desk.runs.Load(); runs != 1 {
		t.Errorf("the job was asked for %d times", runs)
	}
}
