package discord

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

func historyOf(channel string) string { return "/channels/" + channel + "/messages" }

// restart is whileDown for a Client that cannot catch up: it waits only until it is live.
func (r *rig) restart(f func()) {
	r.t.Helper()
	succeed(r.t, r.stop())
	r.renew()
	r.client.lookLimit = firstLook
	f()
	r.start()
	r.awaitLive()
}

func (r *rig) addChannels(n int) (channels []string) {
	for i := range n {
		channels = append(channels, r.AddChannel(r.Guild(), fmt.Sprint("channel-", i)))
	}
	return channels
}

func TestAChannelThatFailsKeepsItsGapAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sandbox.Fault{
		"500":        {Answer: sandbox.Status(http.StatusInternalServerError)},
		"Cloudflare": {Answer: sandbox.CloudflareBlock()},
		"no answer":  {Hold: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := liveRig(t)
			research := r.Channel("research")
			fault.Path = historyOf(research)
			broken := r.Inject(fault)
			r.restart(func() {
				r.client.lookLimit /= 10 // It must end well before the gap is in trouble, which lets live messages pass.
				r.postMany(2, research, r.general)
			})
			live := r.Post(r.you, research, "live")
			equal(t, "while it fails", personTexts(r.settle()), []string{"1"})

			r.received(live)
			r.await("a warning", func() bool { return strings.Contains(fmt.Sprint(r.bots.Warnings()), "missed in #research") })
			r.whileDown(broken.Clear)
			equal(t, "after a restart", personTexts(r.core.messages()), []string{"0", "live"})
			equal(t, "warnings", len(r.bots.Warnings()), 0)
		})
	}
}

func TestLiveMessagesWaitBehindTheirOwnGapAndOverflowNothing(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	research := r.Channel("research")
	slow := r.Inject(sandbox.Fault{Path: historyOf(research), Hold: true})
	r.restart(func() { r.Post(r.you, research, "missed") })
	want := append([]string{"missed"}, r.postMany(queueSize+50, research)...)
	r.settle()
	slow.Clear()
	r.awaitCaughtUp()
	got := personTexts(r.settle())
	equal(t, "messages", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	equal(t, "surveys", r.logs.count("looking for missed messages\""), 2)
}

func TestAHaltIsFoundAheadOfABacklogAndOfBusierChannels(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	succeed(t, r.stop())
	r.renew()
	r.core.working = []chat.Channel{r.channel("general")}
	r.postMany(5*maxPage, r.general)
	halt := r.Post(r.you, r.general, "HALT all")
	r.postMany(200, r.addChannels(200)...)
	r.start()
	r.received(halt)
	equal(t, "the first message", r.core.messages()[0].Text, "HALT all")
	equal(t, "channels still behind", len(r.core.behind()) > 100, true)
	equal(t, "most channels are unread", len(r.Requests("GET", historyOf("*"))) < 100, true)
}

func TestAPersonWhoAsksIsReadNext(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	channels := r.addChannels(400)
	r.restart(func() { r.postMany(len(channels), channels...) })
	r.received(r.Post(r.you, channels[0], "@Bob"))
	equal(t, "channels still behind", len(r.core.behind()) > 100, true)
}

func TestARestartAsksOnlyAboutWhatMayHaveBeenMissed(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	channels := r.addChannels(100)
	closed := r.StartThread(r.you, channels[0], "closed by hand")
	r.postMany(1+len(channels), append([]string{closed}, channels...)...)
	r.settle()
	r.whileDown(func() {
		r.core.ignored = []chat.ID{id(channels[1])}
		r.Hide(channels[2], r.Bot())
		r.postMany(4, channels[1], channels[2], channels[3], closed)
		r.Archive(closed)
	})
	equal(t, "messages", personTexts(r.core.messages()), []string{"2", "3"})
	equal(t, "reads of history", len(r.Requests("GET", historyOf("*"))), 2)
	equal(t, "403s", r.Counters().Forbidden, 0)
	if lists := len(r.Requests("GET", "/channels/*/threads/archived/public")); lists > recentArchives+3 {
		t.Errorf("listed %d archives", lists)
	}
}

func TestAfterALongAbsenceEveryArchiveIsListed(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	quiet := r.AddChannel(r.Guild(), "quiet")
	thread := r.StartThread(r.you, quiet, "idle")
	r.postMany(recentArchives, r.addChannels(recentArchives)...)
	r.settle()
	r.whileDown(func() {
		r.memory.floor = chat.IDAt(time.Now().Add(-2 * shortestArchive))
		r.Post(r.you, thread, "buried")
		r.Archive(thread)
	})
	equal(t, "messages", personTexts(r.core.messages()), []string{"buried"})
}

func TestAThreadThatReopensBeforeItsArchiveIsListedLosesNothing(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	thread := r.StartThread(r.you, r.general, "aside")
	r.Inject(sandbox.Fault{Path: "/channels/*/threads/archived/public", Answer: sandbox.Status(http.StatusInternalServerError)})
	r.restart(func() {
		r.Post(r.you, thread, "missed")
		r.Archive(thread)
	})
	r.received(r.Post(r.you, thread, "live"))
	equal(t, "messages", personTexts(r.core.messages()), []string{"missed", "live"})
}

func TestAChannelThatCannotBeLookedUpHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.LoseEvents("THREAD_CREATE", 1)
	thread := r.StartThread(r.you, r.general, "unannounced")
	broken := r.Inject(sandbox.Fault{Path: "/channels/" + thread, Answer: sandbox.Status(http.StatusInternalServerError)})
	m := r.Post(r.you, thread, "waits")
	equal(t, "meanwhile", personTexts(r.settle()), nil)
	broken.Clear()
	equal(t, "its channel", r.received(m).Channel, r.thread("unannounced", "general"))
}

// A buggyTransport panics at the first read of history.
type buggyTransport struct {
	*http.Transport
	struck atomic.Bool
}

func (b *buggyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.HasSuffix(req.URL.Path, "/messages") && !b.struck.Swap(true) {
		panic("bug in a reader")
	}
	return b.Transport.RoundTrip(req)
}

func TestAPanicInCatchUpSkipsNothing(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.whileDown(func() {
		r.client.rest.http.Transport = &buggyTransport{Transport: r.client.rest.http.Transport.(*http.Transport)}
		r.Post(r.you, r.general, "HALT all")
		r.Post(r.you, r.Channel("research"), "missed")
	})
	equal(t, "messages", personTexts(r.core.messages()), []string{"HALT all", "missed"})
	equal(t, "reports", r.logs.count(panicReport), 1)
}

func TestAnOutageOfAFewSecondsEndsInAResume(t *testing.T) {
	t.Parallel()
	for _, stage := range []sandbox.Stage{sandbox.AtHello, sandbox.AtResume} {
		t.Run(fmt.Sprint("sockets that drop at stage ", stage), func(t *testing.T) {
			t.Parallel()
			r := liveRig(t)
			for range maxResumes + 1 {
				r.InterruptNext(stage, sandbox.Drop())
			}
			r.Interrupt(sandbox.Drop())
			r.await("the resume", func() bool { return r.logs.count("resumed the session") == 1 })
			equal(t, "identifies", r.Counters().Identifies, 1)
		})
	}
	t.Run("dials that fail", func(t *testing.T) {
		t.Parallel()
		r := newRig(t)
		network := &downTransport{Transport: r.client.rest.http.Transport.(*http.Transport)}
		r.client.rest.http.Transport = network
		r.start()
		r.awaitLive()
		network.failures.Store(maxResumes + 1)
		r.Interrupt(sandbox.Drop())
		r.await("the resume", func() bool { return r.logs.count("resumed the session") == 1 })
		equal(t, "identifies", r.Counters().Identifies, 1)
	})
}

// A downTransport fails some dials of the gateway.
type downTransport struct {
	*http.Transport
	failures atomic.Int64
}

func (d *downTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Upgrade") != "" && d.failures.Add(-1) >= 0 {
		return nil, http.ErrServerClosed
	}
	return d.Transport.RoundTrip(req)
}
