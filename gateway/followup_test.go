package gateway_test

import (
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// withFollowUps returns a rig, not started, that no slow machine takes too long for.
func withFollowUps(t *testing.T) *harness.Rig {
	t.Helper()
	r := harness.NewParallel(t)
	r.Set("", "AGENT_FOLLOW_UP_WITHIN=1m", "DISCORD_ALLOWED_USERS=*")
	return r
}

// sayAfter is say, after a pause, and does not let time pass afterwards.
func (f *fixture) sayAfter(pause time.Duration, by chat.Author, text string) chat.Message {
	time.Sleep(pause)
	m := chat.Message{ID: f.nextID(), Channel: channels[0], Author: by, Text: text}
	f.PreemptHalt(m)
	assert.NoError(f.t, f.Receive(f.t.Context(), m))
	return m
}

// wantAsked settles, and checks the last line of each prompt so far.
func (f *fixture) wantAsked(want ...string) {
	f.t.Helper()
	f.settle()
	var got []string
	f.locked(func() {
		for _, prompt := range f.prompts {
			lines := strings.Split(strings.TrimSpace(prompt), "\n")
			got = append(got, strings.TrimPrefix(lines[len(lines)-1], "new: "))
		}
	})
	assert.Equal(f.t, "what agents were asked", strings.Join(got, " | "), strings.Join(want, " | "))
}

func TestByDefaultAFollowUpComesWithinFiveSeconds(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.start()
		f.sayAfter(0, operator, "@Bob deploy the site")
		f.sayAfter(4*time.Second, operator, "but only to staging")
		f.sayAfter(4*time.Second, operator, "and tell me")
		f.sayAfter(6*time.Second, operator, "lunch, anyone?")
		f.sayAfter(time.Second, operator, "I am hungry")
		f.wantAsked("@Bob deploy the site", "but only to staging", "and tell me")
	})
}

func TestOnlyAMessageForNobodyElseFollowsUp(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		next    func(r *harness.Rig, first sandbox.Message) sandbox.Message
		follows bool
	}{
		"plain": {func(r *harness.Rig, _ sandbox.Message) sandbox.Message { return r.Say("to staging") }, true},
		"a reply to oneself": {func(r *harness.Rig, first sandbox.Message) sandbox.Message {
			return r.Say("to staging", sandbox.ReplyTo(first.ID))
		}, true},
		"after someone else has spoken": {func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			r.Discord.Post(r.Guest, r.General, "hello")
			return r.Say("to staging")
		}, true},
		"after a restart": {func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			r.Stop()
			defer r.Start()
			return r.Say("to staging")
		}, true},
		"another person": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			return r.Discord.Post(r.Guest, r.General, "hi")
		}},
		"another channel": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			return r.Discord.Post(r.You, r.Discord.Channel("research"), "hi")
		}},
		"a mention of a person": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message { return r.Say("look, " + r.Guest.Mention()) }},
		"a reply to a person": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			return r.Say("yes", sandbox.ReplyTo(r.Discord.Post(r.Guest, r.General, "lunch?").ID))
		}},
		"a control word with nothing to do": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message { return r.Say("stop") }},
		"after a message to a person": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			r.Say(r.Guest.Mention() + " lunch?")
			return r.Say("at noon")
		}},
		"under a halt": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			r.Discord.Post(r.Guest, r.General, "HALT")
			return r.Say("to staging")
		}},
		"turned off": {next: func(r *harness.Rig, _ sandbox.Message) sandbox.Message {
			r.SetAndReload("bob", "AGENT_FOLLOW_UP_WITHIN=off")
			return r.Say("to staging")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := withFollowUps(t).Start()
			first := r.Say("@Bob deploy the site")
			r.WantWoken("bob")
			if next := c.next(r, first); c.follows {
				r.WantWoken("bob", "bob")
				assert.Contains(t, r.Agents.Turns("bob")[1].New, "to you", "to staging")
				assert.Contains(t, r.Why(next.ID), "woken: this follows up", "AGENT_FOLLOW_UP_WITHIN")
			} else {
				r.WantWoken("bob")
			}
		})
	}
}

func TestAFollowUpIsNotForWhoeverWouldAnswerOtherwise(t *testing.T) {
	r := withFollowUps(t)
	r.Set("", "POSTERN_DEFAULT_PROFILE=kimmy")
	r.Set("kimmy", "DISCORD_FREE_RESPONSE_CHANNELS=general")
	r.Start()
	for _, text := range []string{"@Bob deploy", "to staging"} {
		r.Say(text)
		r.Settle()
		r.SendDirect(r.You, r.Discord.Bot(), text)
		r.Settle()
	}
	r.WantWoken("bob", "bob", "bob", "bob")
}

func TestAMissedFollowUpGoesByDiscordsTimeAndMerges(t *testing.T) {
	r := withFollowUps(t).Start()
	r.Stop()
	r.Say("@Bob deploy the site")
	r.Say("but only to staging")
	r.Say("lunch?", sandbox.At(time.Now().Add(2*time.Minute)))
	r.Start()
	r.Until("his turn", func() bool { return r.Count("turns WHERE state = 'silent'") == 1 })
	assert.Equal(t, "turns", r.Count("turns WHERE state != 'merged'"), 1)
	assert.Equal(t, "merged turns", r.Count("turns WHERE state = 'merged'"), 1)
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "deploy the site", "only to staging")
}

func TestAFollowUpIsAnsweredInTheThreadThatWasOpened(t *testing.T) {
	r := withFollowUps(t)
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	release := make(chan struct{})
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		<-release
		return map[bool]string{false: "Deployed.", true: "Moved."}[strings.Contains(turn.Prompt, "Deployed.")]
	})
	first := r.Start().Say("@Bob deploy the site")
	r.Until("his turn", func() bool { return len(r.Agents.Woken()) == 1 })
	r.Say("but only to staging")
	r.Sync()
	close(release)
	r.WantLines(first.ID, "Bob: Deployed.", "Bob: Moved.")
	assert.Equal(t, "threads", len(r.Discord.Threads(r.General)), 1)

	r.Discord.Post(r.Guest, first.ID, "HALT")
	halted := r.Say("and tell me")
	r.WantWoken("bob", "bob")
	assert.Contains(t, r.Why(halted.ID), "a HALT was in force")
}

func TestAFollowUpBeginsNoSecondRun(t *testing.T) {
	r := withFollowUps(t)
	r.AddPipeline(harness.GatedRun)
	r.Start().Say("@Pipeline run octo/site fix the cart")
	r.Say("run octo/site and the checkout")
	r.Sync()
	r.AwaitJournal("start 1")
	assert.Equal(t, "turns", r.Count("turns"), 1)
}
