package gateway_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
	"postern/internal/harness/assert"
)

var streamer = chat.Author{Kind: chat.Bot, ID: 77, Name: "Streamer"}

// withStreamer is withFixture, started, where Bob hears outside bots.
func withStreamer(t *testing.T, test func(t *testing.T, f *fixture)) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_ALLOWED_BOTS=*\nLOOP_STALE_TURNS=0\n")
		f.start()
		test(t, f)
	})
}

func (f *fixture) editAfter(pause time.Duration, m chat.Message, text string) {
	time.Sleep(pause)
	m.Text, m.Edited = text, true
	assert.NoError(f.t, f.Receive(f.t.Context(), m))
}

// turnsBegun lets no time pass.
func (f *fixture) turnsBegun() (n int) {
	synctest.Wait()
	f.locked(func() { n = len(f.prompts) })
	return n
}

func TestABotsPostWakesOnceItsEditsHaveEnded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		pause    time.Duration
		versions []string
	}{
		"a mention that comes by edit": {2 * time.Second, []string{"Generating…", "@Bob please", "@Bob please check"}},
		"a mention in the first post":  {2 * time.Second, []string{"@Bob", "@Bob please", "@Bob please check"}},
		"a slow placeholder":           {time.Minute, []string{"@Bob *Thinking...*", "@Bob please ▌", "@Bob please check"}},
	} {
		t.Run(name, func(t *testing.T) {
			withStreamer(t, func(_ *testing.T, f *fixture) {
				for round := range 5 { // It never comes to be trusted.
					m := f.sayAfter(0, streamer, c.versions[0])
					for _, text := range c.versions[1:] {
						f.editAfter(c.pause, m, text)
					}
					assert.Equal(t, "turns before it has settled", f.turnsBegun(), round)
					f.settle()
					assert.Contains(t, f.lastPrompt(), "new: @Bob please check")
				}
				assert.Equal(t, "turns", f.turnsBegun(), 5)
			})
		})
	}
}

func TestTheWaitForEditsIsBoundedAndDelaysNobodyElse(t *testing.T) {
	withStreamer(t, func(t *testing.T, f *fixture) {
		m := f.sayAfter(0, streamer, "@Bob 0")
		f.sayAfter(time.Second, operator, "@Bob hello")
		assert.Equal(t, "a person's turns", f.turnsBegun(), 1)
		for i := range 200 {
			f.editAfter(2*time.Second, m, fmt.Sprint("@Bob ", i))
		}
		assert.Equal(t, "turns while it goes on editing", f.turnsBegun(), 2)

		f.sayAfter(0, streamer, "@Bob well…")
		time.Sleep(2*time.Minute + time.Second)
		assert.Equal(t, "turns after a placeholder that stays", f.turnsBegun(), 3)
	})
}

func TestABotThatNeverEditsIsSoonNotWaitedFor(t *testing.T) {
	withStreamer(t, func(t *testing.T, f *fixture) {
		for range 3 {
			f.sayAfter(0, streamer, "@Bob the build is red")
			f.settle()
		}
		f.sayAfter(0, streamer, "@Bob the build is green")
		assert.Equal(t, "turns", f.turnsBegun(), 4)
	})
}

func TestAnAnswerInASecondPostEndsThePlaceholdersWait(t *testing.T) {
	withStreamer(t, func(_ *testing.T, f *fixture) {
		f.sayAfter(0, streamer, "@Bob one moment…")
		f.sayAfter(10*time.Second, streamer, "@Bob it is 42")
		f.wantAsked("@Bob it is 42")
	})
}

func TestARestartKeepsTheWaitAndFindsTheEditsThatItMissed(t *testing.T) {
	withStreamer(t, func(_ *testing.T, f *fixture) {
		m := f.sayAfter(0, streamer, "@Bob Generating…")
		f.settle()
		f.stop()
		time.Sleep(10 * time.Minute)
		m.Text = "@Bob it is 42"
		f.earlier = []chat.Message{m}
		f.start()
		f.wantAsked("@Bob it is 42")
		f.start()
		f.wantAsked("@Bob it is 42")
	})
}

func TestASlowRereadUndoesNoLaterEdit(t *testing.T) {
	withStreamer(t, func(t *testing.T, f *fixture) {
		m := f.sayAfter(0, streamer, "@Bob Generating…")
		f.settle()
		f.locked(func() { f.earlier, f.historyLag = []chat.Message{m}, 2*time.Second })
		assert.NoError(t, f.SetLive(t.Context(), false))
		assert.NoError(t, f.SetLive(t.Context(), true))
		f.editAfter(time.Second, m, "@Bob it is 42")
		time.Sleep(10 * time.Minute)
		f.wantAsked("@Bob it is 42")
	})
}

func TestAHaltEndsTheWaitForEdits(t *testing.T) {
	withStreamer(t, func(_ *testing.T, f *fixture) {
		m := f.sayAfter(0, streamer, "@Bob Generating…")
		f.settle()
		f.say("HALT")
		f.say("RESUME")
		f.editAfter(0, m, "@Bob it is 42")
		time.Sleep(10 * time.Minute)
		f.wantAsked()
	})
}
