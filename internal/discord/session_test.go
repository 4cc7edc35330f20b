package discord

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"postern/internal/harness/loopback"
	"postern/internal/sandbox"
	"postern/internal/secret"
)

type breakage struct {
	name      string
	interrupt sandbox.Interruption
	resumable bool
}

func breakages() []breakage {
	all := []breakage{
		{"drop", sandbox.Drop(), true},
		{"op 7", sandbox.Reconnect(), true},
		{"op 9 true", sandbox.InvalidSession(true), true},
		{"op 9 false", sandbox.InvalidSession(false), false},
	}
	for _, code := range []int{1001, 1011, 4000, 4001, 4002, 4003, 4005, 4007, 4008, 4009, 4999} {
		all = append(all, breakage{fmt.Sprint(code), sandbox.CloseWith(code), code != 4003 && code != 4007 && code != 4009})
	}
	return all
}

func TestABrokenConnectionLosesNothing(t *testing.T) {
	t.Parallel()
	stages := map[string]func(*rig, sandbox.Interruption){
		"connected": func(r *rig, i sandbox.Interruption) { r.Interrupt(i) },
		"hello":     func(r *rig, i sandbox.Interruption) { r.InterruptNext(sandbox.AtHello, i); r.Interrupt(sandbox.Drop()) },
		"resume": func(r *rig, i sandbox.Interruption) {
			r.InterruptNext(sandbox.AtResume, i)
			r.Interrupt(sandbox.Drop())
		},
	}
	for stage, strike := range stages {
		for _, m := range breakages() {
			t.Run(stage+"/"+m.name, func(t *testing.T) {
				t.Parallel()
				r := liveRig(t)
				r.received(r.Post(r.you, r.general, "before"))
				strike(r, m.interrupt)
				r.received(r.Post(r.you, r.general, "during"))
				r.awaitLive()
				equal(t, "messages", personTexts(r.settle()), []string{"before", "during"})
				equal(t, "resumed", r.Counters().Identifies == 1, m.resumable)
				equal(t, "connected", r.bots.Connected(), true)
			})
		}
	}
}

func TestAFirstHandshakeThatBreaksIsTriedAgain(t *testing.T) {
	t.Parallel()
	// All start together, since those that meet op 9 wait out Discord's pace.
	var rigs []*rig
	for _, stage := range []sandbox.Stage{sandbox.AtHello, sandbox.AtIdentify} {
		for _, m := range breakages()[:5] {
			r := newRig(t)
			r.InterruptNext(stage, m.interrupt)
			r.start()
			rigs = append(rigs, r)
		}
	}
	for _, r := range rigs {
		r.awaitLive()
		equal(t, "dials", r.Counters().Dials, 2)
		equal(t, "resumes", r.Counters().Resumes, 0)
		equal(t, "identifies recorded", len(r.memory.identifies), r.Counters().Identifies)
	}
}

func TestAFatalCloseEndsRunWithItsRemedy(t *testing.T) {
	t.Parallel()
	for code, remedy := range map[int]string{
		4004: "Reset Token", 4010: "a bot of its own", 4011: "a bot of its own",
		4012: "upgrade Postern", 4013: "upgrade Postern", 4014: "turn on Message Content Intent",
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			r := newRig(t)
			r.InterruptNext(sandbox.AtIdentify, sandbox.CloseWith(code))
			r.start()
			err := r.failure()
			says(t, err, remedy)
			equal(t, "more than a sentence", strings.Contains(fmt.Sprint(err), ". "), false)
			equal(t, "dials", r.Counters().Dials, 1)

			r = liveRig(t)
			r.Interrupt(sandbox.CloseWith(code))
			says(t, r.failure(), remedy)
			equal(t, "connected", r.bots.Connected(), false)
		})
	}
}

func TestABadSetUpEndsRunBeforeItDials(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name         string
		misconfigure func(*rig)
		remedy       string
		requests     int
	}{
		{"no token", func(r *rig) { r.config.Token = "" }, "DISCORD_BOT_TOKEN is empty", 0},
		{"token with a prefix", func(r *rig) { r.config.Token = secret.Value("Bot " + r.Token()) }, "and nothing else", 0},
		{"rejected token", func(r *rig) { r.RevokeToken(r.Bot()) }, "Reset Token", 1},
		{"no intent", func(r *rig) { r.SetMessageContent(r.Bot(), false) }, "turn on Message Content Intent", 1},
		{"wrong address", func(r *rig) { r.config.URL += "/nowhere" }, "check POSTERN_DISCORD_URL", 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			tc.misconfigure(r)
			r.renew()
			r.start()
			says(t, r.failure(), tc.remedy)
			equal(t, "dials", r.Counters().Dials, 0)
			equal(t, "requests", r.Counters().Requests, tc.requests)
		})
	}
}

func TestAStartOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Inject(sandbox.Fault{Path: "/applications/@me", Times: 2, Answer: sandbox.Status(http.StatusBadGateway)})
	r.Inject(sandbox.Fault{Path: "/gateway/bot", Times: 2, Answer: sandbox.HangUp()})
	r.start()
	r.awaitLive()
	equal(t, "identifies", r.Counters().Identifies, 1)
}

func TestASilentSocketIsNoticedInOneHeartbeatAndResumed(t *testing.T) {
	t.Parallel()
	r := liveRig(t, sandbox.Options{Heartbeat: 500 * time.Millisecond})
	r.await("heartbeats", func() bool { return r.Counters().Heartbeats >= 2 })
	r.Interrupt(sandbox.Silence())
	before := r.Counters().Heartbeats
	m := r.Post(r.you, r.general, "unheard")
	r.await("the silence to be noticed", func() bool { return r.logs.count(errSilent.Error()) > 0 })
	// One beat may have been on its way, and the next socket may have had its first.
	if beats := r.Counters().Heartbeats - before; beats > 3 {
		t.Errorf("noticed after %d heartbeats", beats)
	}
	r.received(m)
	equal(t, "identifies", r.Counters().Identifies, 1)
}

func TestAHeartbeatIsSentOnRequest(t *testing.T) {
	t.Parallel()
	r := liveRig(t, sandbox.Options{Heartbeat: time.Hour})
	before := r.Counters().Heartbeats
	r.Interrupt(sandbox.RawFrame(`{"op":1,"d":null}`))
	r.await("a heartbeat", func() bool { return r.Counters().Heartbeats > before })
}

func TestFramesThatMakeNoSenseAreSkipped(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	for _, text := range []string{`{`, `[]`, `{"op":99}`, `{"op":10,"d":{}}`, `{"op":0,"t":"NOVELTY","d":1}`, `{"op":0,"t":"MESSAGE_CREATE","d":{"id":"x"}}`} {
		r.Interrupt(sandbox.RawFrame(text))
	}
	equal(t, "messages", len(r.settle()), 0)
	equal(t, "dials", r.Counters().Dials, 1)
}

func TestResumeUsesItsOwnAddressUntilThatFails(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	target, err := url.Parse(r.URL())
	succeed(t, err)
	var query atomic.Value
	detour := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		query.Store(p.In.URL.RawQuery)
		p.SetURL(target)
	}})
	defer detour.Close()

	// The sandbox names one address for both, so READY is said again with another.
	r.Dispatch("READY", fmt.Sprintf(`{"session_id":"other","resume_gateway_url":%q,"guilds":[{"id":%q}]}`,
		"ws"+strings.TrimPrefix(detour.URL, "http")+"/gateway", r.Guild()))
	r.settle()
	r.Interrupt(sandbox.Drop())
	r.received(r.Post(r.you, r.general, "by way of a refused resume"))
	equal(t, "query at the resume address", query.Load(), any("encoding=json&v=10"))
	equal(t, "resumes", r.Counters().Resumes, 1)

	r.Dispatch("READY", fmt.Sprintf(`{"session_id":"other","resume_gateway_url":%q,"guilds":[{"id":%q}]}`, "ws://"+loopback.Reserve(t), r.Guild()))
	r.settle()
	r.Interrupt(sandbox.Drop())
	r.received(r.Post(r.you, r.general, "by way of a dead address"))
	equal(t, "identifies", r.Counters().Identifies, 3)
}
