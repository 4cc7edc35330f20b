package discord

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/sandbox"
)

// postMany posts n numbered messages, taking the channels in turn.
func (r *rig) postMany(n int, channels ...string) []string {
	var texts []string
	for i := range n {
		texts = append(texts, r.Post(r.you, channels[i%len(channels)], fmt.Sprint(i)).Content)
	}
	return texts
}

func TestTheVeryFirstStartReadsNothingOld(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Post(r.you, r.general, "old", sandbox.At(time.Now().Add(-time.Second)))
	r.start()
	r.awaitLive()
	equal(t, "at the first start", personTexts(r.core.messages()), nil)
	r.whileDown(func() { r.Post(r.you, r.general, "new") })
	equal(t, "at the second", personTexts(r.core.messages()), []string{"new"})
}

func TestCatchUpPagesThroughChannelsInTheOrderWritten(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 2 * maxPage, 5*maxPage + 1} {
		r := liveRig(t)
		r.received(r.Post(r.you, r.general, "heard"))
		var want []string
		r.whileDown(func() {
			want = r.postMany(n, r.general, r.Channel("research"))
			r.Inject(sandbox.Fault{Path: "/channels/*/messages", Times: 2, Answer: sandbox.Status(http.StatusBadGateway)})
		})
		equal(t, "before going live", personTexts(r.core.messages()), want)
		equal(t, "deliveries", len(r.core.messages()), n)
		equal(t, "preemptions at old messages", len(r.core.preemptions()), 0)

		r.whileDown(func() {})
		equal(t, "at the next start", len(r.core.messages()), 0)
	}
}

func TestCatchUpFindsEveryKindOfPlace(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	old, reopened := r.StartThread(r.you, r.general, "old"), r.StartThread(r.you, r.general, "reopened")
	r.Archive(reopened)
	r.settle()
	r.whileDown(func() {
		made := r.StartThread(r.you, r.general, "made")
		closed := r.StartThread(r.you, r.Channel("research"), "closed")
		r.postMany(5, old, reopened, made, closed, r.AddChannel(r.Guild(), "new"))
		r.Archive(old)
		r.Archive(closed)
		r.PostToForum(r.you, r.Channel("ideas"), "open post", "5")
		r.Archive(r.PostToForum(r.you, r.Channel("ideas"), "closed post", "6").ChannelID)
	})
	var got []chat.Channel
	for _, m := range r.core.messages() {
		if m.Author.Kind == chat.Person {
			got = append(got, m.Channel)
		}
	}
	equal(t, "places", got, []chat.Channel{
		r.thread("old", "general"), r.thread("reopened", "general"), r.thread("made", "general"), r.thread("closed", "research"),
		r.channel("new"), r.thread("open post", "ideas"), r.thread("closed post", "ideas"),
	})
}

func TestCatchUpPagesThroughTheArchive(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.whileDown(func() {
		first := r.PostToForum(r.you, r.Channel("ideas"), "first", "buried")
		r.Archive(first.ChannelID)
		for range maxPage + 5 {
			empty := r.StartThread(r.you, r.general, "empty")
			r.memory.advance(chat.Message{ID: id(empty), Channel: chat.Channel{ID: id(empty)}})
			r.Archive(empty)
			if len(r.Threads(r.general)) == 1 {
				r.Post(r.you, empty, "deeper")
				r.Archive(empty)
			}
		}
	})
	equal(t, "messages", personTexts(r.core.messages()), []string{"buried", "deeper"})
}

func TestFetchedMessagesCarryTheirAuthorsRoles(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	staff := r.AddRole(r.Guild(), "staff")
	ann := r.AddPerson("ann", staff)
	live := r.received(r.Post(ann, r.general, "live"))
	equal(t, "roles", live.Author.Roles, []chat.ID{id(staff)})
	r.whileDown(func() {
		r.Post(ann, r.general, "one")
		r.Post(ann, r.general, "two")
		r.Inject(sandbox.Fault{Path: "/guilds/*/members/" + r.you.ID, Answer: sandbox.Refusal(http.StatusNotFound, 10007, "Unknown Member")})
		r.Post(r.you, r.general, "gone")
	})
	got := r.core.messages()
	equal(t, "messages", personTexts(got), []string{"one", "two", "gone"})
	equal(t, "author", got[1].Author, live.Author)
	equal(t, "look-ups", len(r.Requests("GET", "/guilds/*/members/"+ann.ID)), 1)
}

func TestALostSessionIsCaughtUpOnBeforeWhatFollows(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.ForgetSessions()
	r.Post(r.you, r.general, "missed")
	held := r.Inject(sandbox.Fault{Path: "/channels/*/messages", Hold: true})
	r.Interrupt(sandbox.Drop())
	r.await("catch-up", func() bool { return held.Hits() > 0 })
	r.Post(r.you, r.Channel("research"), "HALT")
	r.await("a preemption that waits for nothing", func() bool { return len(r.core.preemptions()) == 1 })
	equal(t, "live", r.core.isLive(), false)
	held.Clear()
	r.awaitLive()
	equal(t, "messages", personTexts(r.core.messages()), []string{"missed", "HALT"})
}

func TestAnUnreadableChannelHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for denied, warnings := range map[sandbox.Permission]int{sandbox.ViewChannel: 0, sandbox.ReadHistory: 1} {
		r := liveRig(t)
		r.whileDown(func() {
			r.postMany(2, r.Channel("research"), r.general)
			r.Deny(r.Channel("research"), denied)
		})
		equal(t, "messages", personTexts(r.core.messages()), []string{"1"})
		equal(t, "warnings", r.logs.count("lacks Read Message History"), warnings)
	}
}

func TestWhatOverflowsTheQueueIsReadFromHistory(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	r.core.busy.Lock()
	release := sync.OnceFunc(r.core.busy.Unlock)
	defer release()
	want := r.postMany(queueSize+200, r.general, r.Channel("research"))
	r.await("a preemption at every message", func() bool { return len(r.core.preemptions()) == len(want) })
	release()
	if got := personTexts(r.settle()); !slices.Equal(got, want) {
		t.Errorf("got %d of %d messages, or in another order", len(got), len(want))
	}
	r.awaitLive()
}

func TestNoMixOfFaultsLosesOrReordersAMessage(t *testing.T) {
	t.Parallel()
	r := liveRig(t, sandbox.Options{ReplayLimit: 8})
	channels := []string{r.general, r.Channel("research")}
	var heard []chat.Message
	faults := []func(){
		func() { r.Interrupt(sandbox.Drop()) },
		func() { r.Interrupt(sandbox.Reconnect()) },
		func() { r.Interrupt(sandbox.CloseWith(4009)) },
		func() {
			r.Inject(sandbox.Fault{Method: "GET", Times: 1, Answer: sandbox.Status(http.StatusBadGateway)})
		},
		func() { channels = append(channels, r.StartThread(r.you, r.general, "aside")) },
		func() {
			if len(channels) > 2 {
				r.Archive(channels[len(channels)-1])
			}
		},
		func() {
			succeed(t, r.stop())
			heard = append(heard, r.core.messages()...)
			r.renew()
			r.start()
		},
	}
	var want []string
	dice := rand.New(rand.NewPCG(1, 2))
	for i := range 400 {
		if dice.IntN(10) == 0 {
			faults[dice.IntN(len(faults))]()
		}
		m := r.Post(r.you, channels[dice.IntN(len(channels))], fmt.Sprint(i))
		want = append(want, m.Content)
		if dice.IntN(20) == 0 {
			r.received(m)
		}
	}
	equal(t, "messages", personTexts(append(heard, r.settle()...)), want)
}

func TestOnlyAllowedServersAreHeard(t *testing.T) {
	t.Parallel()
	r := liveRig(t)
	other := r.AddGuild("other")
	there := r.AddChannel(other, "there")
	m := r.Post(r.you, there, "stranger")
	equal(t, "when the bot joins", personTexts(r.settle()), nil)
	r.whileDown(func() {})
	equal(t, "after a restart", personTexts(r.settle()), nil)

	r.bots.SetGuilds([]chat.ID{id(r.Guild()), id(other)})
	equal(t, "server", r.received(m).Channel.Guild, id(other))
}

func TestHistoryComesOldestFirstOverSeveralPages(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	texts := r.postMany(160, r.general)
	got, err := r.client.History(t.Context(), r.channel("general"), id(r.Messages(r.general)[150].ID), 120)
	succeed(t, err)
	equal(t, "history", personTexts(got), texts[30:150])
}
