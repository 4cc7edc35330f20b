package discord

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func (r *rig) sendFails(p chat.Post, want error) {
	r.t.Helper()
	if _, err := r.client.Send(r.t.Context(), p); !errors.Is(err, want) {
		r.t.Fatalf("got %v, want %v", err, want)
	}
}

func TestAPostIsReplacedWholeAndThenRemoved(t *testing.T) {
	t.Parallel()
	for name, voice := range voices {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.StartThread(r.you, r.general, "aside")
			p := voice(r, "first")
			p.Channel = r.thread("aside", "general")
			p.Buttons, p.Files = []chat.Button{{Label: "Go", Name: "go"}}, []chat.File{{Name: "a.txt", Data: []byte("a")}}
			first := r.send(p)

			p.Replaces, p.Text = id(first.ID), "@everyone "+r.you.Mention()
			p.Buttons, p.Files = nil, []chat.File{{Name: "b.txt", Data: []byte("b")}}
			m := r.send(p)
			equal(t, "edit", []any{m.ID, m.Content, len(m.Buttons), len(m.Files), m.Files[0].Name, m.Pings.None()},
				[]any{first.ID, strings.Replace(first.Content, "first", p.Text, 1), 0, 1, "b.txt", true})

			r.client.rest.http.CloseIdleConnections()
			r.renew()
			p.Files = nil
			equal(t, "files after a restart", len(r.send(p).Files), 0)

			p.Remove = true
			equal(t, "removed", r.send(p).ID, "")
			r.send(p)
			p.Remove = false
			r.sendFails(p, chat.ErrGone)
		})
	}
}

func TestWhatCanNoLongerBeEditedIsGone(t *testing.T) {
	t.Parallel()
	for name, misconfigure := range map[string]func(*rig, sandbox.Message){
		"its webhook was deleted": func(r *rig, m sandbox.Message) { r.DeleteWebhook(m.AuthorID) },
		"its thread was archived": func(r *rig, m sandbox.Message) { r.Archive(m.ChannelID) },
		"its thread was deleted":  func(r *rig, m sandbox.Message) { r.DeleteChannel(m.ChannelID) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.StartThread(r.you, r.general, "aside")
			p := r.personaPost("first")
			p.Channel = r.thread("aside", "general")
			m := r.send(p)
			misconfigure(r, m)
			p.Replaces = id(m.ID)
			r.sendFails(p, chat.ErrGone)
		})
	}
}

func TestDraftsLeaveRoomForAReplyAndANotice(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Options{Limits: sandbox.Limits{Webhook: sandbox.Limit{Requests: 5, Per: time.Hour}}})
	p := r.personaPost("draft")
	p.Draft = true
	p.Replaces = id(r.send(p).ID)
	for range 3 {
		r.send(p)
	}
	r.sendFails(p, chat.ErrBusy)
	p.Draft = false
	r.send(p)
	r.send(p)
}

func TestADraftDoesNotWaitOutA429(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/webhooks/*/*", "/channels/*/webhooks"} {
		r := newRig(t)
		r.Inject(sandbox.Fault{Method: "POST", Path: path, Answer: sandbox.RateLimited(time.Hour)})
		p := r.personaPost("draft")
		p.Draft = true
		r.sendFails(p, chat.ErrBusy)
		r.sendFails(p, chat.ErrBusy)
		equal(t, "requests", len(r.Requests("POST", path)), 1)
	}
}

func TestDownloadsAreBoundedAndKeepTheirSecrets(t *testing.T) {
	t.Parallel()
	var strays atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer other.Close()
	cdn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "authorization", r.Header.Get("Authorization"), "")
		switch r.URL.Path {
		case "/file":
			_, _ = w.Write([]byte("12345"))
		case "/moved":
			http.Redirect(w, r, other.URL, http.StatusFound)
		case "/broken":
			panic(http.ErrAbortHandler)
		default:
			http.NotFound(w, r)
		}
	}))
	defer cdn.Close()
	c := NewBots(Config{Token: "token", URL: cdn.URL + "/api/v10"}, nil)
	defer c.root.rest.http.CloseIdleConnections()

	data, err := c.Download(t.Context(), chat.Attachment{URL: cdn.URL + "/file"}, 5)
	succeed(t, err)
	equal(t, "data", string(data), "12345")
	for address, want := range map[string]string{
		cdn.URL + "/file":    "too large",
		cdn.URL + "/expired": "expired",
		cdn.URL + "/moved":   "302",
		cdn.URL + "/broken":  "EOF",
		cdn.URL + "/%zz":     "not one of Discord's",
		other.URL + "/file":  "not one of Discord's",
	} {
		_, err := c.Download(t.Context(), chat.Attachment{Name: "a.txt", URL: address + "?hm=signature"}, 4)
		says(t, err, want)
		equal(t, "signature shown", strings.Contains(err.Error(), "signature"), false)
	}
	equal(t, "requests elsewhere", strays.Load(), 0)
}
